"""Python."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath

import tree_sitter_python
from tree_sitter import Node

from snowpr.home.data import Data
from snowpr.languages import Kind
from snowpr.languages.python.definition import PythonDefinition
from snowpr.languages.python.settings import pytest_settings
from snowpr.languages.syntax import Grammar, captures, matches_at, text_of
from snowpr.records.base import Record

_SOURCE_FOLDERS = ("src", "lib")


class Conventions(Record):
    suffixes: tuple[str, ...]
    tests: tuple[str, ...]
    case_functions: tuple[str, ...]
    case_classes: tuple[str, ...]
    implicit: tuple[str, ...]


class Python:
    name = "python"

    def __init__(self, data: Data, read: Callable[[str], str]) -> None:
        """`read` gives the text of a file in the project, whose settings can add conventions."""
        conventions = data.record("mining/python/language.toml", Conventions)
        settings = pytest_settings(read)
        self.suffixes = conventions.suffixes
        self.test_paths = conventions.tests + settings.test_paths
        self._functions = conventions.case_functions + settings.functions
        self._classes = conventions.case_classes + settings.classes
        self._implicit = conventions.implicit
        self._grammar = Grammar.load(tree_sitter_python.language(), self.name, data)
        # One change's new file is usually the next one's old file.
        self._parsed = lru_cache(maxsize=32)(self._parse)

    def definitions(self, source: bytes) -> Sequence[PythonDefinition]:
        return self._parsed(source)

    def module(self, path: str) -> str:
        parts = PurePosixPath(path).with_suffix("").parts
        roots = [n for n, part in enumerate(parts[:-1]) if part in _SOURCE_FOLDERS]
        inner = parts[roots[0] + 1 :] if roots else parts
        return ".".join(part for part in inner if part != "__init__")

    def imports(self, path: str, source: bytes) -> set[str]:
        package = self.module(str(PurePosixPath(path).with_name("_"))).split(".")[:-1]
        found = set()
        for node in captures(self._grammar.uses, self._grammar.parse(source)).get("import", []):
            start = text_of(node.child_by_field_name("module_name"))
            if dots := len(start) - len(start.lstrip(".")):
                start = ".".join([*package[: len(package) - dots + 1], start[dots:]]).strip(".")
            for name in node.children_by_field_name("name"):
                found.add(f"{start}.{text_of(name.child_by_field_name('name') or name)}".strip("."))
            found.add(start)
        return found - {""}

    def _parse(self, source: bytes) -> list[PythonDefinition]:
        return list(self._members(self._grammar.parse(source), "", holds_cases=True))

    def _members(self, scope: Node, prefix: str, holds_cases: bool) -> Iterator[PythonDefinition]:
        for node in scope.named_children:
            for found in matches_at(self._grammar.definitions, node):
                if "scope" in found:
                    yield from self._members(node, prefix, holds_cases)
                    continue
                name = text_of(found["name"][0])
                kind = self._kind(found, name, node, holds_cases)
                implicit = name in self._implicit
                definition = PythonDefinition(self._grammar, node, prefix + name, kind, implicit)
                yield definition
                if kind in ("class", "suite") and definition.body:
                    yield from self._members(definition.body, f"{prefix}{name}.", kind == "suite")

    def _kind(self, found: dict[str, list[Node]], name: str, node: Node, holds_cases: bool) -> Kind:
        if "function" in found:
            is_case = holds_cases and _matches(name, self._functions)
            marks = (text_of(child) for child in node.children if child.type == "decorator")
            is_fixture = any(mark.partition("(")[0].endswith("fixture") for mark in marks)
            return "case" if is_case and not is_fixture else "function"
        if "class" in found:
            inner = node.child_by_field_name("definition") or node
            parents = text_of(inner.child_by_field_name("superclasses"))
            # unittest runs a class by its parent, which may be defined in another file.
            inherits = "Test" in parents or (bool(parents) and b"def test" in (node.text or b""))
            return "suite" if inherits or _matches(name, self._classes) else "class"
        return "import" if "import" in found else "value"


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
