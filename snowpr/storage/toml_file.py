"""Reads TOML that people write, and gives each error with its line number."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import ValidationError

from snowpr.errors import InputError
from snowpr.records.base import Record
from snowpr.storage.files import first_validation_error

R = TypeVar("R", bound=Record)
KeyPath = Sequence[str | int]

_MAX_CHARACTERS = 100_000
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")


@dataclass(frozen=True)
class TomlFile:
    """The name and text of a TOML file."""

    name: str
    text: str

    def read(self) -> dict[str, Any]:
        if len(self.text) > _MAX_CHARACTERS:
            message = f"{self.name} is over the limit of {_MAX_CHARACTERS:,} characters."
            raise InputError(message, "Shorten it.")
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            position = _POSITION.search(str(error))
            line = position[1] if position and position[1] else self.text.rstrip().count("\n") + 1
            message = f"{self.name}, line {line}: this is no TOML. {_POSITION.sub('', str(error))}."
            raise InputError(message, "Correct it there.") from error

    def record(self, kind: type[R], value: object, key_path: KeyPath = ()) -> R:
        """Validates `value`, which stands at `key_path` in the file, as a record."""
        try:
            return kind.model_validate(value)
        except ValidationError as error:
            # A misspelt key also makes the right one missing.
            fault = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
            problem = first_validation_error(error)
            if fault["type"] == "extra_forbidden":
                nearest = get_close_matches(key := str(fault["loc"][-1]), kind.model_fields, 1, 0)
                problem = f"`{key}` is no key. The nearest is `{nearest[0]}`"
            raise self.fault((*key_path, *fault["loc"]), problem) from error

    def fault(self, key_path: KeyPath, problem: str) -> InputError:
        """Returns an error that names the line of the key at `key_path`."""
        message = f"{self.name}, line {self._line(key_path)}: {problem.rstrip('.')}."
        return InputError(message, "Correct it there.")

    def _line(self, key_path: KeyPath) -> int:
        """Finds a key's line by bisection, as the shortest start of the text that defines it.

        Neither tomllib nor tomlkit keeps the positions of keys.
        """
        lines = self.text.split("\n")

        def parse_start(count: int) -> tuple[int, dict[str, Any]]:
            for end in range(count, 0, -1):
                with suppress(tomllib.TOMLDecodeError):
                    return end, tomllib.loads("\n".join(lines[:end]))
            return 0, {}

        wanted = _depth(parse_start(len(lines))[1], key_path)
        last = bisect_left(
            range(len(lines)), wanted, key=lambda count: _depth(parse_start(count)[1], key_path)
        )
        return parse_start(last - 1)[0] + 1


def _depth(value: object, key_path: KeyPath) -> int:
    """Counts how many keys of the path exist in `value`."""
    if key_path and isinstance(value, dict) and key_path[0] in value:
        return 1 + _depth(value[key_path[0]], key_path[1:])
    return 0
