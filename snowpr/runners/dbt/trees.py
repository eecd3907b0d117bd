"""The two trees of a run: the submission without any test, and the tests without the submission."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from snowpr.git.store import Tree
from snowpr.languages.dbt import YAML, documents
from snowpr.languages.dbt.project import SETTINGS, Project, read_project
from snowpr.records.change import Entry
from snowpr.runners.dbt.projects import LATER

_ALIAS = re.compile(rb"""\balias\s*[=:]\s*["']?(\w+)""")
_DATA = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".db", ".sqlite")


@dataclass(frozen=True)
class Trees:
    """Composes both trees from the tree under test and the task's own."""

    merged: Tree
    base: Tree | None
    project: Project
    """The project as the merged tree has it."""

    @property
    def source_data(self) -> list[str]:
        """The data files that no submission may change. A new seed is part of the fix instead."""
        project = self.project
        return [
            path
            for path in self.merged
            if path.endswith(_DATA) and project.kind(path) != "test"
            if project.kind(path) != "seed" or self.base is None or path in self.base
        ]

    @property
    def built_names(self) -> list[str]:
        """The names of what the real project builds, and the aliases that it gives them."""
        project = self.project
        built = [
            path for path in self.merged if project.kind(path) in ("model", "seed", "snapshot")
        ]
        code = [project.path(SETTINGS), *(path for path in built if not path.endswith(_DATA))]
        texts = (text for _, text in _contents(self.merged, code))
        aliases = (alias.decode() for text in texts for alias in _ALIAS.findall(text))
        return sorted({*(PurePosixPath(path).stem for path in built), *aliases})

    @property
    def has_source_seeds(self) -> bool:
        return any(self.project.kind(path) == "seed" for path in self.source_data)

    def is_real(self, tested: Tree) -> bool:
        """Returns whether a tree differs from the merged tree only in tests or canaries."""
        return all(
            self.project.kind(edit.path) == "test" or (not edit.old and edit.path.endswith(YAML))
            for edit in tested.store.diff(self.merged.oid, tested.oid)
        )

    def building(self, tested: Tree) -> str:
        """Returns the tree to build: the task's source data, and none of its tests."""
        project, store = self.project, tested.store
        submitted = read_project(tested.text, project.folder) or project
        entries: dict[str, Entry | None] = {
            path: self.merged.entries[path] for path in self.source_data
        }
        for path in tested:
            is_hidden = project.kind(path) == "test" and not project.is_support(path, "fixtures")
            if is_hidden or path == project.path(LATER):
                entries[path] = None
        files = {}
        properties = [
            path
            for path in tested
            if path.endswith(YAML) and submitted.kind(path) and path not in entries
        ]
        for path, content in _contents(tested, properties):
            rest, tests = documents.split(documents.load(content) or {})
            if tests:
                # The submission may describe a model in another file than the one with its tests.
                files[path] = documents.dump({"version": 2} | documents.without_test_holders(rest))
        return _with_files(tested, store.compose(tested.oid, entries), files)

    def testing(self, tested: Tree) -> str:
        """Returns the merged tree, with the tests of the tree under test."""
        project, store = self.project, tested.store
        entries: dict[str, Entry | None] = {}
        files = {}
        for edit in store.diff(self.merged.oid, tested.oid):
            kind = project.kind(edit.path)
            if kind == "test":
                entries[edit.path] = edit.new
            elif edit.path.endswith(YAML) and (kind or edit.path == project.path(SETTINGS)):
                ours, theirs = (
                    store.read(entry) if entry else None for entry in (edit.old, edit.new)
                )
                if (merged := documents.merge(ours, theirs)) != ours:
                    files[edit.path] = merged or b""
        return _with_files(tested, store.compose(self.merged.oid, entries), files)


def unit_tests(tested: Tree, paths: Sequence[str]) -> Iterator[tuple[str, documents.Document]]:
    for path, content in _contents(tested, [path for path in paths if path.endswith(YAML)]):
        listed = (documents.load(content) or {}).get("unit_tests")
        for test in listed if isinstance(listed, list) else ():
            if isinstance(test, dict):
                yield path, test


def _contents(tree: Tree, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    entries = {
        path: tree.entries[path] for path in paths if path in tree and tree.entries[path].is_file
    }
    blobs = tree.store.blobs(entry.oid for entry in entries.values())
    return ((path, blobs.get(entry.oid, b"")) for path, entry in entries.items())


def _with_files(tested: Tree, tree: str, files: dict[str, bytes]) -> str:
    oids = tested.store.write_all(list(files.values())) if files else []
    entries = {path: Entry("100644", oid) for path, oid in zip(files, oids, strict=True)}
    return tested.store.compose(tree, entries)
