"""The rules that judge one change by itself."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from snowpr.git.diffs import line_edits
from snowpr.home.data import Data
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.languages.layout import Layout
from snowpr.records.base import Record
from snowpr.records.change import CaseEdits, Drop, Edit, Entry

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_HEAD_BYTES = 600


class TooLarge(Record):
    files: int
    file_bytes: int


class Sweep(Record):
    files: int
    share: float


class Generated(Record):
    markers: tuple[re.Pattern[str], ...]


class Revert(Record):
    titles: tuple[re.Pattern[str], ...]
    targets: tuple[re.Pattern[str], ...]


class Rules(Record):
    too_large: TooLarge
    sweep: Sweep
    generated: Generated
    revert: Revert

    @classmethod
    def load(cls, data: Data) -> "Rules":
        return data.record("mining/rules.toml", cls)


@dataclass(frozen=True)
class Diff:
    """One change's edits, by role."""

    edits: Sequence[Edit]
    source: Sequence[Edit]
    tests: Sequence[Edit]
    vendored: Sequence[Edit]

    @classmethod
    def of(cls, edits: Sequence[Edit], layout: Layout) -> "Diff":
        # An edit to the mode alone changes no behaviour that a description could ask for.
        real = [one for one in edits if not (one.old and one.new and one.old.oid == one.new.oid)]
        real = [one for one in real if not _is_submodule(one)]
        source, tests, vendored = (
            [edit for edit in real if layout.role(edit.path) == role]
            for role in ("source", "test", "vendored")
        )
        return cls(edits, source, tests, vendored)

    @property
    def blobs(self) -> list[tuple[str, Entry]]:
        entries = ((edit.path, entry) for edit in self.edits for entry in edit.entries)
        return [(path, entry) for path, entry in entries if not entry.is_submodule]


def by_paths(diff: Diff, rules: Rules) -> Drop | None:
    """These need no file's content, and settle most changes."""
    if len(diff.edits) > rules.too_large.files:
        limit = rules.too_large.files
        return Drop(rule="too-large", evidence=f"It edits {len(diff.edits)} files; limit {limit}.")
    if not diff.source and (bumped := [edit for edit in diff.edits if _is_submodule(edit)]):
        evidence = f"Its only code is in the submodule {_paths(bumped)}, which a task cannot hold."
        return Drop(rule="submodule", evidence=evidence)
    if not diff.source and diff.vendored:
        evidence = f"Its only code is generated or vendored: {_paths(diff.vendored)}."
        return Drop(rule="generated-or-vendored", evidence=evidence)
    if not diff.source:
        evidence = f"It changes no source file's content. It touches {_paths(diff.edits)}."
        return Drop(rule="no-source", evidence=evidence)
    if not diff.tests:
        evidence = f"It changes {_paths(diff.source)}, and no test file."
        return Drop(rule="no-tests", evidence=evidence)
    return None


def by_sizes(diff: Diff, sizes: Mapping[str, int], rules: Rules) -> Drop | None:
    limit = rules.too_large.file_bytes
    counted = {edit.path for edit in (*diff.source, *diff.tests)}
    for path, entry in diff.blobs:
        if entry.oid not in sizes:
            return unreadable(path, entry)
        if path in counted and sizes[entry.oid] > limit:
            evidence = f"{path} has {sizes[entry.oid]:,} bytes; limit {limit:,}."
            return Drop(rule="too-large", evidence=evidence)
    return None


def by_content(
    diff: Diff, blobs: Mapping[str, bytes], layout: Layout, rules: Rules
) -> tuple[CaseEdits, Drop | None]:
    for edit in (*diff.source, *diff.tests):
        for entry in edit.entries:
            if entry.oid not in blobs:
                return CaseEdits(), unreadable(edit.path, entry)
            if entry is edit.new and blobs[entry.oid].startswith(_LFS_POINTER):
                evidence = f"{edit.path} is a Git LFS pointer, so git does not hold its content."
                return CaseEdits(), Drop(rule="lfs", evidence=evidence)

    def load(edit: Edit) -> FileEdit:
        old, new = (blobs[entry.oid] if entry else b"" for entry in (edit.old, edit.new))
        return FileEdit(edit.path, old, new, layout.language(edit.path))

    cases = case_edits([load(edit) for edit in diff.tests])
    source = [load(edit) for edit in diff.source]
    if not (cases.touched or cases.data):
        moved = f" It only moves or renames {len(cases.renamed)}." if cases.renamed else ""
        evidence = f"Its edits to {_paths(diff.tests)} add no case and change none.{moved}"
        return cases, Drop(rule="no-case-change", evidence=evidence)
    if all(_is_generated(file.new or file.old, rules) for file in source):
        evidence = f"Its only code is marked as generated: {_paths(diff.source)}."
        return cases, Drop(rule="generated-or-vendored", evidence=evidence)
    if len(diff.edits) > rules.sweep.files and (alike := _alike(source)) >= rules.sweep.share:
        evidence = f"It edits {len(diff.edits)} files, and {alike:.0%} of its source files alike."
        return cases, Drop(rule="sweep", evidence=evidence)
    return cases, None


def unreadable(path: str, entry: Entry) -> Drop:
    evidence = f"git cannot read {path} (object {entry.oid}). `git fsck` says more."
    return Drop(rule="unreadable", evidence=evidence)


def _is_submodule(edit: Edit) -> bool:
    return any(entry.is_submodule for entry in edit.entries)


def _is_generated(content: bytes, rules: Rules) -> bool:
    head = " ".join(content[:_HEAD_BYTES].decode(errors="replace").lower().splitlines()[:5])
    return any(marker.search(head) for marker in rules.generated.markers)


def _alike(files: Sequence[FileEdit]) -> float:
    """The share of files that lose and gain the same words as some other file does."""

    def words_edited(file: FileEdit) -> frozenset[bytes]:
        edits = line_edits(file.old, file.new)
        old, new = (set(re.findall(rb"\w+", b" ".join(s))) for s in (edits.removed, edits.added))
        return frozenset(old ^ new)

    counts = Counter(map(words_edited, files))
    return sum(count for count in counts.values() if count > 1) / len(files)


def _paths(edits: Sequence[Edit]) -> str:
    more = f" and {len(edits) - 4} more" if len(edits) > 4 else ""
    return ", ".join(edit.path for edit in edits[:4]) + more or "no file"
