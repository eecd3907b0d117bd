"""TOML that people write, whose faults are given with their line."""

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
from snowpr.storage.files import first_fault

R = TypeVar("R", bound=Record)
Place = Sequence[str | int]

MOST_CHARACTERS = 100_000
_AT = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")


@dataclass(frozen=True)
class Located:
    name: str
    text: str

    def read(self) -> dict[str, Any]:
        if len(self.text) > MOST_CHARACTERS:
            message = f"{self.name} is over the limit of {MOST_CHARACTERS:,} characters."
            raise InputError(message, "Shorten it.")
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            at = _AT.search(str(error))
            line = at[1] if at and at[1] else self.text.rstrip().count("\n") + 1
            message = f"{self.name}, line {line}: this is no TOML. {_AT.sub('', str(error))}."
            raise InputError(message, "Correct it there.") from error

    def record(self, kind: type[R], value: object, place: Place = ()) -> R:
        try:
            return kind.model_validate(value)
        except ValidationError as error:
            # A misspelt key also makes the right one missing.
            fault = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
            said = first_fault(error)
            if fault["type"] == "extra_forbidden":
                near = get_close_matches(key := str(fault["loc"][-1]), kind.model_fields, 1, 0)
                said = f"`{key}` is no key. The nearest is `{near[0]}`"
            raise self.fault((*place, *fault["loc"]), said) from error

    def fault(self, place: Place, said: str) -> InputError:
        message = f"{self.name}, line {self._line(place)}: {said.rstrip('.')}."
        return InputError(message, "Correct it there.")

    def _line(self, place: Place) -> int:
        """tomllib keeps no positions, so this finds the shortest start of the text that has it."""
        lines = self.text.split("\n")

        def start(count: int) -> tuple[int, dict[str, Any]]:
            for end in range(count, 0, -1):
                with suppress(tomllib.TOMLDecodeError):
                    return end, tomllib.loads("\n".join(lines[:end]))
            return 0, {}

        wanted = _depth(start(len(lines))[1], place)
        last = bisect_left(range(len(lines)), wanted, key=lambda n: _depth(start(n)[1], place))
        return start(last - 1)[0] + 1


def _depth(value: object, place: Place) -> int:
    if place and isinstance(value, dict) and place[0] in value:
        return 1 + _depth(value[place[0]], place[1:])
    return 0
