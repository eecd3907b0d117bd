"""Reads a sequence of JSON values from a file, each on one line or over many."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from snowpr.errors import InputError

_DEFAULT_DECODER = json.JSONDecoder()
# Files that were joined have a BOM each.
_CONTENT = re.compile(r"[^\s\ufeff]")
_VALUE_ENDS = re.compile(r"[^\S\n]*(?:[\n\ufeff{\[]|\Z)")
_OBJECT_BEFORE_OBJECT = re.compile(r"\{[^\n]*\n+\ufeff?\{")
_LONGEST_QUOTE = 60


def json_values(
    text: str, path: Path, decoder: json.JSONDecoder = _DEFAULT_DECODER
) -> Iterator[tuple[int, object]]:
    """Yields each value with the number of its first line. The error for bad JSON names a line."""
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line, start = line + text.count("\n", start, content.start()), content.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # After a line that was cut short, the decoder fails only in a later one.
            is_cut = _OBJECT_BEFORE_OBJECT.match(text, start)
            offset = start if is_cut else min(error.pos, len(text.rstrip()) - 1)
            raise _invalid(text, offset, path) from error
        except (ValueError, RecursionError) as error:
            raise _invalid(text, start, path) from error
        # A line of a log may begin with what reads as a value, such as a year.
        if not _VALUE_ENDS.match(text, end):
            raise _invalid(text, end, path)
        yield line, value


def _invalid(text: str, offset: int, path: Path) -> InputError:
    start = text.rfind("\n", 0, offset) + 1
    number, column = text.count("\n", 0, start) + 1, offset - start + 1
    quote = text[start : start + _LONGEST_QUOTE].partition("\n")[0].strip()
    return InputError(
        f"{path}, line {number}, is not valid JSON from column {column}. It begins {quote!r}.",
        f"Remove line {number} if it is stray, or mend it if it was cut short.",
    )
