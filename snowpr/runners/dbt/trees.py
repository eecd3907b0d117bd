"""The two trees of a run. One is the submission's and holds no test. The other has none of it."""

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
    merged: Tree
    base: Tree | None
    project: Project
    """As the merged tree has it."""

    @property
    def source_data(self) -> list[str]:
        """No submission decides what these hold. A new seed is part of the fix."""
        project = self.project
        return [
            path
            for path in self.merged
            if path.endswith(_DATA) and project.kind(path) != "test"
            if project.kind(path) != "seed" or self.base is None or path in self.base
        ]

    @property
    def built_names(self) -> list[str]:
        """Of what the real project builds, and the aliases that it gives."""
        own = [x for x in self.merged if self.project.kind(x) in ("model", "seed", "snapshot")]
        texts = _contents(
            self.merged, [self.project.path(SETTINGS), *(x for x in own if not x.endswith(_DATA))]
        )
        aliases = (x.decode() for _, text in texts for x in _ALIAS.findall(text))
        return sorted({*(PurePosixPath(one).stem for one in own), *aliases})

    @property
    def has_source_seeds(self) -> bool:
        return any(self.project.kind(one) == "seed" for one in self.source_data)

    def is_real(self, given: Tree) -> bool:
        """Whether it differs from the merged tree only in tests, canaries among them."""
        return all(
            self.project.kind(edit.path) == "test" or (not edit.old and edit.path.endswith(YAML))
            for edit in given.store.diff(self.merged.oid, given.oid)
        )

    def building(self, given: Tree) -> str:
        project, store = self.project, given.store
        own = read_project(given.text, project.folder) or project
        entries: dict[str, Entry | None] = {x: self.merged.entries[x] for x in self.source_data}
        for path in given:
            is_hidden = project.kind(path) == "test" and not project.is_support(path, "fixtures")
            if is_hidden or path == project.path(LATER):
                entries[path] = None
        files = {}
        properties = [x for x in given if x.endswith(YAML) and own.kind(x) and x not in entries]
        for path, content in _contents(given, properties):
            rest, tests = documents.split(documents.load(content) or {})
            if tests:
                # A hidden test may stand in another file than the submission chose for its model.
                files[path] = documents.dump({"version": 2} | documents.essence(rest))
        return _with_files(given, store.compose(given.oid, entries), files)

    def testing(self, given: Tree) -> str:
        """The merged tree, with the tests of the given one."""
        project, store = self.project, given.store
        entries: dict[str, Entry | None] = {}
        files = {}
        for edit in store.diff(self.merged.oid, given.oid):
            kind = project.kind(edit.path)
            if kind == "test":
                entries[edit.path] = edit.new
            elif edit.path.endswith(YAML) and (kind or edit.path == project.path(SETTINGS)):
                ours, theirs = (store.read(one) if one else None for one in (edit.old, edit.new))
                if (merged := documents.merge(ours, theirs)) != ours:
                    files[edit.path] = merged or b""
        return _with_files(given, store.compose(self.merged.oid, entries), files)


def unit_tests(given: Tree, paths: Sequence[str]) -> Iterator[tuple[str, documents.Document]]:
    for path, content in _contents(given, [one for one in paths if one.endswith(YAML)]):
        listed = (documents.load(content) or {}).get("unit_tests")
        for one in listed if isinstance(listed, list) else ():
            if isinstance(one, dict):
                yield path, one


def _contents(tree: Tree, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    entries = {x: tree.entries[x] for x in paths if x in tree and tree.entries[x].is_file}
    blobs = tree.store.blobs(one.oid for one in entries.values())
    return ((path, blobs.get(one.oid, b"")) for path, one in entries.items())


def _with_files(given: Tree, tree: str, files: dict[str, bytes]) -> str:
    oids = given.store.write_all(list(files.values())) if files else []
    entries = {path: Entry("100644", oid) for path, oid in zip(files, oids, strict=True)}
    return given.store.compose(tree, entries)
