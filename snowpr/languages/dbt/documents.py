"""dbt's YAML files, each of which may hold both settings and tests."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

Document = dict[str, Any]

_MAX_NODES = 2_000_000
_MAX_DEPTH = 100
_TEST_KEYS = ("tests", "data_tests")
_TEST_SECTIONS = (*_TEST_KEYS, "unit_tests", "test-paths")
_NESTED_KEYS = ("models", "sources", "seeds", "snapshots", "tables", "columns", "versions")
# An entry that has only these keys exists just to say where its tests belong.
_NAME_KEYS = ("name", "v")
_IGNORED_KEYS = ("version",)


@lru_cache(512)
def load(content: bytes) -> Document | None:
    """Parses a YAML file, or returns None if it cannot. The result is cached: do not change it."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        if not _is_bounded(yaml.parse(content, loader)):
            return None
        document = yaml.load(content, loader)
    except (yaml.YAMLError, ValueError, TypeError):
        return None
    return {} if document is None else document if isinstance(document, dict) else None


def dump(document: Document) -> bytes:
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text: str = yaml.dump(document, Dumper=dumper, sort_keys=False, allow_unicode=True)
    return text.encode()


def _is_bounded(events: Iterator[Any]) -> bool:
    """Returns whether a document is small enough to load.

    A submission's file is read outside the sandbox, and a few aliases can expand to billions of
    nodes.
    """
    count = 0
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in events:
        kind = type(event).__name__
        if kind == "AliasEvent":
            count += sizes.get(event.anchor, _MAX_NODES)
        elif kind == "ScalarEvent":
            sizes[event.anchor] = 1 + len(event.value) // 100
            count += sizes[event.anchor]
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            open_nodes.append((event.anchor, count := count + 1))
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            anchor, start = open_nodes.pop()
            sizes[anchor] = 1 + count - start
        if count > _MAX_NODES or len(open_nodes) > _MAX_DEPTH:
            return False
    return True


def split(node: Document) -> tuple[Document, Document]:
    """Returns a document's production side and its test side. Each keeps the document's nesting."""
    production: Document = {}
    tests: Document = {}
    for key, value in node.items():
        if key in _TEST_SECTIONS:
            tests |= {key: value} if value else {}
        elif key in _NESTED_KEYS and _is_entries(value):
            sides = [_split_entry(entry) for entry in value]
            for side, parts in zip((production, tests), zip(*sides, strict=True), strict=True):
                side |= {key: entries} if (entries := list(filter(None, parts))) else {}
        elif key not in _NESTED_KEYS or value:
            production[key] = value
    return production, tests


def _split_entry(entry: Document) -> tuple[Document, Document]:
    production, tests = split(entry)
    identity = {key: entry[key] for key in _NAME_KEYS if key in entry}
    return production, tests and identity | tests


def _is_entries(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _entry_name(entry: Document) -> str:
    return str(entry.get("name", entry.get("v")))


def joined(production: Document, tests: Document) -> Document:
    """Puts a production side and a test side together. It is the inverse of `split`."""
    document = dict(production)
    for key, value in tests.items():
        if key not in _NESTED_KEYS:
            document[key] = value
            continue
        unplaced = {_entry_name(entry): entry for entry in value}
        entries = production[key] if _is_entries(production.get(key)) else []
        document[key] = [joined(entry, unplaced.pop(_entry_name(entry), {})) for entry in entries]
        document[key] += unplaced.values()
    return document


def merge(production: bytes | None, tests: bytes | None) -> bytes | None:
    """Returns the production side of one version of a file with the tests of another."""
    ours, theirs = load(production or b""), load(tests or b"")
    if ours is None or theirs is None:
        # A file that cannot be read stops dbt, whatever its tests are.
        return production
    (our_production, our_tests), (their_production, their_tests) = split(ours), split(theirs)
    if our_tests == their_tests:
        return production
    if without_test_holders(our_production) == without_test_holders(their_production):
        return tests
    return dump(joined(our_production, their_tests))


def without_test_holders(production: Document, ignored: tuple[str, ...] = ()) -> Document:
    """Returns a production side without the entries that are only there to hold tests."""
    result: Document = {}
    for key, value in production.items():
        if key in _NESTED_KEYS and _is_entries(value):
            entries = (without_test_holders(entry, ignored) for entry in value)
            # A source's table exists by being listed, and so does a version.
            is_listing = key in ("tables", "versions")
            value = [entry for entry in entries if is_listing or entry.keys() - {*_NAME_KEYS}]
            result |= {key: value} if value else {}
        elif key not in (*_IGNORED_KEYS, *ignored):
            result[key] = value
    return result


def tests_in(node: Document, place: tuple[str, ...] = ()) -> Iterator[tuple[str, object]]:
    """Yields each data test and unit test, with a name such as `orders.id.unique`."""
    for key, value in node.items():
        for item in value if isinstance(value, list) else ():
            if key in _NESTED_KEYS and isinstance(item, dict):
                yield from tests_in(item, (*place, str(item["name"])) if "name" in item else place)
            elif key == "unit_tests" and isinstance(item, dict):
                yield unit_name(item), item
            elif key in _TEST_KEYS and place:
                yield ".".join((*place, *_generic_test_name(item))), item


def unit_name(test: Document) -> str:
    return f"{test.get('model')}.{test.get('name')}"


def _generic_test_name(test: object) -> tuple[str, ...]:
    """Returns a generic test's column, if the test itself names it, and the kind of test."""
    if not (isinstance(test, dict) and test):
        return (str(test).rpartition(".")[2],)
    kind, settings = (test["test_name"], test) if "test_name" in test else next(iter(test.items()))
    settings = settings if isinstance(settings, dict) else {}
    arguments = settings["arguments"] if isinstance(settings.get("arguments"), dict) else {}
    column = (settings | arguments).get("column_name")
    return (*([str(column)] if column else []), str(kind).rpartition(".")[2])


def text_of(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
