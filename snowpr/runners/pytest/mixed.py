"""Files that hold both production settings and test settings, merged by section."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from snowpr.runners.pytest.requirements import DEV_GROUP, TEST_GROUP

Key = tuple[str, ...]

_TEST_TABLES: tuple[Key, ...] = (
    ("tool", "pytest"),
    ("tool", "coverage"),
    ("tool", "tox"),
    ("tool", "uv", "dev-dependencies"),
    ("tool", "pdm", "dev-dependencies"),
    ("tool", "poetry", "dev-dependencies"),
    ("tool", "poetry", "group"),
    ("tool", "poetry", "plugins", "pytest11"),
    ("project", "entry-points", "pytest11"),
    ("dependency-groups",),
)
_EXTRAS: Key = ("project", "optional-dependencies")
_SECTION = re.compile(rb"^(?=\[)", re.M)
_TEST_SECTION = re.compile(rb"\[(tool:pytest|pytest|coverage:.*|tox:.*|testenv.*)\]")


def merge(name: str, production: bytes | None, tests: bytes | None) -> bytes | None:
    return MERGERS[name](production, tests)


def _merge_toml(production: bytes | None, tests: bytes | None) -> bytes | None:
    try:
        our_rest, our_tests = _sides(production)
        their_rest, their_tests = _sides(tests)
    except (ValueError, RecursionError):
        # A file that cannot be read holds no test settings, and it stops pytest as it stands.
        return production
    if our_tests == their_tests:
        return production
    if our_rest == their_rest:
        return tests
    # Editing in place keeps the fix's diff small, but tomlkit misplaces tables in some layouts.
    with suppress(ValueError, TypeError, TOMLKitError):
        document = tomlkit.parse((production or b"").decode())
        for key in our_tests.keys() - their_tests.keys():
            _remove(document, key)
        for key, value in their_tests.items():
            if our_tests.get(key) != value:
                _put(document, key, value)
        if _sides(edited := tomlkit.dumps(document).encode()) == (our_rest, their_tests):
            return edited
    plain: dict[str, Any] = {}
    for key, value in (our_rest | their_tests).items():
        _put(plain, key, value)
    return tomlkit.dumps(plain).encode()


def _leaves(table: Mapping[str, Any], prefix: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Test tables count as single values."""
    for name, value in table.items():
        key = (*prefix, name)
        if isinstance(value, dict) and not _is_test(key):
            yield from _leaves(value, key)
        else:
            yield key, value


def _sides(content: bytes | None) -> tuple[dict[Key, Any], dict[Key, Any]]:
    rest: dict[Key, Any] = {}
    tests: dict[Key, Any] = {}
    for key, value in _leaves(tomllib.loads((content or b"").decode())):
        (tests if _is_test(key) else rest)[key] = value
    return rest, tests


def _is_test(key: Key) -> bool:
    if key[:-1] == _EXTRAS:
        return bool(TEST_GROUP.fullmatch(key[-1]) or DEV_GROUP.fullmatch(key[-1]))
    return key in _TEST_TABLES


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


def _merge_ini(production: bytes | None, tests: bytes | None) -> bytes | None:
    (our_rest, our_tests), (their_rest, their_tests) = _sections(production), _sections(tests)
    if our_tests == their_tests:
        return production
    if our_rest == their_rest:
        return tests
    return b"\n\n".join(our_rest + their_tests) + b"\n"


def _sections(content: bytes | None) -> tuple[list[bytes], list[bytes]]:
    sections = [part.rstrip() for part in _SECTION.split(content or b"") if part.strip()]
    return (
        [section for section in sections if not _TEST_SECTION.match(section)],
        [section for section in sections if _TEST_SECTION.match(section)],
    )


MERGERS: dict[str, Callable[[bytes | None, bytes | None], bytes | None]] = {
    "pyproject.toml": _merge_toml,
    "setup.cfg": _merge_ini,
}
