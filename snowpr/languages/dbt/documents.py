"""dbt's YAML files, each of which may hold both settings and tests."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

Document = dict[str, Any]

_MOST_NODES = 2_000_000
_DEEPEST = 100
_TESTS = ("tests", "data_tests")
_OWN_SECTIONS = (*_TESTS, "unit_tests", "test-paths")
_NESTED = ("models", "sources", "seeds", "snapshots", "tables", "columns", "versions")
# An entry with no more than these only says where its tests belong.
_NAMING = ("name", "v")
_INCIDENTAL = ("version",)


@lru_cache(512)
def load(content: bytes) -> Document | None:
    """None if it cannot be read. The result is shared, so it must not be changed."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        if not _is_bounded(yaml.parse(content, loader)):
            return None
        found = yaml.load(content, loader)
    except (yaml.YAMLError, ValueError, TypeError):
        return None
    return {} if found is None else found if isinstance(found, dict) else None


def dump(document: Document) -> bytes:
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text: str = yaml.dump(document, Dumper=dumper, sort_keys=False, allow_unicode=True)
    return text.encode()


def _is_bounded(events: Iterator[Any]) -> bool:
    """A submission's file is read outside the sandbox, and a few aliases can unfold to billions."""
    count = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in events:
        kind = type(event).__name__
        if kind == "AliasEvent":
            count += sizes.get(event.anchor, _MOST_NODES)
        elif kind == "ScalarEvent":
            sizes[event.anchor] = 1 + len(event.value) // 100
            count += sizes[event.anchor]
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            opened.append((event.anchor, count := count + 1))
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            anchor, start = opened.pop()
            sizes[anchor] = 1 + count - start
        if count > _MOST_NODES or len(opened) > _DEEPEST:
            return False
    return True


def split(node: Document) -> tuple[Document, Document]:
    """Its production side and its test side. Each has the shape of the whole."""
    rest: Document = {}
    tests: Document = {}
    for key, value in node.items():
        if key in _OWN_SECTIONS:
            tests |= {key: value} if value else {}
        elif key in _NESTED and _is_entries(value):
            sides = [_split_entry(one) for one in value]
            for whole, parts in zip((rest, tests), zip(*sides, strict=True), strict=True):
                whole |= {key: kept} if (kept := [one for one in parts if one]) else {}
        elif key not in _NESTED or value:
            rest[key] = value
    return rest, tests


def _split_entry(entry: Document) -> tuple[Document, Document]:
    rest, tests = split(entry)
    naming = {key: entry[key] for key in _NAMING if key in entry}
    return rest, tests and naming | tests


def _is_entries(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(one, dict) for one in value)


def _place(entry: Document) -> str:
    return str(entry.get("name", entry.get("v")))


def joined(rest: Document, tests: Document) -> Document:
    whole = dict(rest)
    for key, value in tests.items():
        if key not in _NESTED:
            whole[key] = value
            continue
        waiting = {_place(one): one for one in value}
        own = rest[key] if _is_entries(rest.get(key)) else []
        whole[key] = [joined(one, waiting.pop(_place(one), {})) for one in own]
        whole[key] += waiting.values()
    return whole


def merge(production: bytes | None, tests: bytes | None) -> bytes | None:
    """As `Runner.merge`."""
    ours, theirs = load(production or b""), load(tests or b"")
    if ours is None or theirs is None:
        # It stops dbt as it stands.
        return production
    (our_rest, our_tests), (their_rest, their_tests) = split(ours), split(theirs)
    if our_tests == their_tests:
        return production
    if essence(our_rest) == essence(their_rest):
        return tests
    return dump(joined(our_rest, their_tests))


def essence(rest: Document, ignored: tuple[str, ...] = ()) -> Document:
    """A production side without the entries that are only there to hold tests."""
    kept: Document = {}
    for key, value in rest.items():
        if key in _NESTED and _is_entries(value):
            entries = (essence(one, ignored) for one in value)
            # A source's table exists by being listed, and so does a version.
            is_listing = key in ("tables", "versions")
            value = [one for one in entries if is_listing or one.keys() - {*_NAMING}]
            kept |= {key: value} if value else {}
        elif key not in (*_INCIDENTAL, *ignored):
            kept[key] = value
    return kept


def tests_in(node: Document, place: tuple[str, ...] = ()) -> Iterator[tuple[str, object]]:
    """Each data and unit test, by a name such as `orders.id.unique`."""
    for key, value in node.items():
        for one in value if isinstance(value, list) else ():
            if key in _NESTED and isinstance(one, dict):
                yield from tests_in(one, (*place, str(one["name"])) if "name" in one else place)
            elif key == "unit_tests" and isinstance(one, dict):
                yield unit_name(one), one
            elif key in _TESTS and place:
                yield ".".join((*place, *_generic(one))), one


def unit_name(test: Document) -> str:
    return f"{test.get('model')}.{test.get('name')}"


def _generic(test: object) -> tuple[str, ...]:
    """The column, where the test itself names it, and the kind of test."""
    if not (isinstance(test, dict) and test):
        return (str(test).rpartition(".")[2],)
    kind, given = (test["test_name"], test) if "test_name" in test else next(iter(test.items()))
    given = given if isinstance(given, dict) else {}
    inner = given["arguments"] if isinstance(given.get("arguments"), dict) else {}
    column = (given | inner).get("column_name")
    return (*([str(column)] if column else []), str(kind).rpartition(".")[2])


def text_of(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
