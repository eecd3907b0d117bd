"""Splits Markdown into its prose and its fenced code.

It is laxer than a CommonMark parser, which misses a fence that is indented too far or stands in an
HTML block.
"""

import re
from collections.abc import Iterator

# A fence may open an item of a list, or stand in a quotation.
_OPENING = re.compile(r"(?:[ \t>]|[-*+] |\d{1,9}[.)] )*+(`{3,}+|~{3,}+)[ \t]*+([^\s`]*+)[^`]*+")


def fenced(text: str) -> Iterator[tuple[str, str]]:
    """Yields the language and the code of each fenced block."""
    return ((language, part) for language, part in _parts(text) if language is not None)


def prose(text: str) -> str:
    return "\n".join(part for language, part in _parts(text) if language is None)


def _parts(text: str) -> Iterator[tuple[str | None, str]]:
    language, fence, lines = None, "", list[str]()
    for line in text.split("\n"):
        if language is None and (opening := _OPENING.fullmatch(line)):
            yield None, "\n".join(lines)
            language, fence, lines = opening[2].lower(), opening[1], []
        elif language is not None and line.lstrip(" \t>").startswith(fence):
            yield language, "\n".join(lines)
            language, lines = None, []
        else:
            lines.append(line if language is None else re.sub(r"^ *> ?", "", line))
    yield language, "\n".join(lines)
