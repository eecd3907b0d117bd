"""TOML and JSON files, merged by key."""

import json
import tomllib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed import TEST_LIBRARY

Key = tuple[str, ...]
Values = dict[Key, Any]
KeyFilter = Callable[[Key], bool]


@dataclass(frozen=True)
class Toml:
    """A `Format` for TOML, with a filter for each kind of key.

    The value of a key that passes a filter is taken as a whole, even if it is a table.
    """

    is_test: KeyFilter
    is_pin: KeyFilter = lambda key: False
    is_package: KeyFilter = lambda key: False

    def merge(
        self, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        try:
            our_rest, our_tests = self._sides(production)
            their_rest, their_tests = self._sides(tests)
        except (ValueError, RecursionError):
            # A file that cannot be parsed has no test settings, and the tool will refuse it anyway.
            return production
        if our_tests == their_tests:
            return production
        if our_rest == their_rest:
            return tests
        return self._edited(production or b"", our_rest | our_tests, our_rest | their_tests)

    def production(self, is_test: Matcher, content: bytes) -> str:
        values = self._values(content).items()
        return repr([(key, value) for key, value in values if not self.is_test(key)])

    def pinned(self, content: bytes, other: bytes) -> bytes:
        ours = self._values(content)
        pins = {
            key: value
            for key, value in self._values(other).items()
            if self.is_pin(key)
            and ours.get(key) != value
            and (key not in ours or TEST_LIBRARY.search(key[-1]))
        }
        return self._edited(content, ours, ours | pins) if ours and pins else content

    def packages(self, content: bytes) -> set[str]:
        return {key[-1] for key in self._values(content) if self.is_package(key)}

    def _load(self, content: bytes) -> Mapping[str, Any]:
        return tomllib.loads(content.decode("utf-8-sig"))

    def _edited(self, content: bytes, old: Values, new: Values) -> bytes:
        # Editing in place keeps the fix's diff small, but tomlkit misplaces tables in some layouts.
        with suppress(ValueError, TypeError, TOMLKitError):
            document = tomlkit.parse(content.decode("utf-8-sig"))
            for key in old.keys() - new.keys():
                _remove(document, key)
            for key, value in new.items():
                if old.get(key) != value:
                    _put(document, key, value)
            if self._values(edited := tomlkit.dumps(document).encode()) == new:
                return edited
        return tomlkit.dumps(_nested(new)).encode()

    def _values(self, content: bytes) -> Values:
        try:
            return dict(self._leaves(self._load(content)))
        except (ValueError, RecursionError):
            return {}

    def _sides(self, content: bytes | None) -> tuple[Values, Values]:
        rest: Values = {}
        tests: Values = {}
        for key, value in self._leaves(self._load(content) if content else {}):
            (tests if self.is_test(key) else rest)[key] = value
        return rest, tests

    def _leaves(self, table: Mapping[str, Any], prefix: Key = ()) -> Iterator[tuple[Key, Any]]:
        for name, value in table.items():
            key = (*prefix, name)
            is_whole = self.is_test(key) or self.is_pin(key) or self.is_package(key)
            if isinstance(value, dict) and not is_whole:
                yield from self._leaves(value, key)
            else:
                yield key, value


class Json(Toml):
    def _load(self, content: bytes) -> Mapping[str, Any]:
        if not isinstance(document := json.loads(content), dict):
            raise ValueError("It is not a JSON object.")
        return document

    def _edited(self, content: bytes, old: Values, new: Values) -> bytes:
        # Order matters in a package's `exports`.
        ordered = {key: new[key] for key in (*self._values(content), *new) if key in new}
        return json.dumps(_nested(ordered), indent=2).encode() + b"\n"


def _nested(values: Values) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in values.items():
        _put(table, key, value)
    return table


def _remove(table: MutableMapping[str, Any], key: Key) -> None:
    if len(key) > 1:
        _remove(table[key[0]], key[1:])
    if key[0] in table and (len(key) == 1 or not table[key[0]]):
        del table[key[0]]


def _put(table: MutableMapping[str, Any], key: Key, value: object) -> None:
    if len(key) > 1 and isinstance(table.get(key[0]), MutableMapping):
        _put(table[key[0]], key[1:], value)
        return
    for name in reversed(key[1:]):
        value = {name: value}
    table[key[0]] = value
