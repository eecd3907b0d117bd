"""Merges pyproject.toml and setup.cfg, which have both production and test settings."""

import re
from collections.abc import Callable
from functools import partial

from snowpr.runners.mixed.tables import Key, Toml
from snowpr.runners.pytest.requirements import DEV_GROUP, TEST_GROUP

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


def _is_test(key: Key) -> bool:
    if key[:-1] == _EXTRAS:
        return bool(TEST_GROUP.fullmatch(key[-1]) or DEV_GROUP.fullmatch(key[-1]))
    return key in _TEST_TABLES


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
    "pyproject.toml": partial(Toml(_is_test).merge, bool),
    "setup.cfg": _merge_ini,
}
