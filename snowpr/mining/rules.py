"""The rules that need only the change itself, from the cheapest to the costliest."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from snowpr.config import Mining
from snowpr.git.diffs import line_edits
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.languages.layout import Layout
from snowpr.mining.diff import MAX_LFS_POINTER_BYTES, Blobs, Diff, UnreadableBlob
from snowpr.records.base import Record
from snowpr.records.change import CaseEdits, Drop, Edit
from snowpr.storage.data import DataFiles
from snowpr.words import listed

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
    words: tuple[str, ...]
    titles: tuple[re.Pattern[str], ...]
    loose_titles: tuple[re.Pattern[str], ...]
    targets: tuple[re.Pattern[str], ...]


class Rules(Record):
    """The schema of mining/rules.toml."""

    too_large: TooLarge
    sweep: Sweep
    generated: Generated
    revert: Revert
    disabled: tuple[str, ...] = ()

    @classmethod
    def load(cls, data: DataFiles, settings: Mining) -> "Rules":
        rules = data.record("mining/rules.toml", cls)
        too_large = TooLarge(
            files=settings.max_files or rules.too_large.files,
            file_bytes=settings.max_file_bytes or rules.too_large.file_bytes,
        )
        return rules.replace(too_large=too_large, disabled=(*rules.disabled, *settings.disable))


def by_count(diff: Diff, rules: Rules) -> Drop | None:
    if (count := len(diff.edits)) > rules.too_large.files:
        evidence = f"It edits {count} files; limit {rules.too_large.files}."
        return Drop(rule="too-large", evidence=evidence)
    return None


def by_paths(diff: Diff) -> Drop | None:
    if not diff.source and (bumped := [edit for edit in diff.edits if edit.is_submodule]):
        evidence = f"Its only code is in the submodule {_paths(bumped)}, which a task cannot hold."
        return Drop(rule="submodule", evidence=evidence)
    if not diff.source and diff.vendored:
        evidence = f"Its only code is generated or vendored: {_paths(diff.vendored)}."
        return Drop(rule="generated-or-vendored", evidence=evidence)
    if not diff.source:
        evidence = f"It changes no production code. It touches {_paths(diff.edits)}."
        return Drop(rule="no-source", evidence=evidence)
    if not diff.tests:
        return Drop(rule="no-tests", evidence=f"It changes {_paths(diff.source)}, and no test.")
    return None


def by_sizes(diff: Diff, sizes: Mapping[str, int], rules: Rules) -> Drop | None:
    limit = rules.too_large.file_bytes
    limited = {edit.path for edit in diff.source_and_tests}
    for path, entry in diff.blobs:
        if entry.oid not in sizes:
            return UnreadableBlob(path, entry).drop
        if path in limited and sizes[entry.oid] > limit:
            evidence = f"{path} has {sizes[entry.oid]:,} bytes; limit {limit:,}."
            return Drop(rule="too-large", evidence=evidence)
    return None


def by_content(
    diff: Diff, blobs: Blobs, layout: Layout, rules: Rules
) -> tuple[Diff, CaseEdits, Drop | None]:
    """Applies the rules that read files, and returns the diff, its cases and any drop.

    In the returned diff, a file with inline tests is only on the sides that were really edited.
    """

    def load(edit: Edit) -> FileEdit:
        old, new = (blobs.read(edit.path, entry) for entry in (edit.old, edit.new))
        return FileEdit(edit.path, old, new, layout.language(edit.path))

    try:
        tests = [load(edit) for edit in diff.tests]
        for edit in diff.inline:
            file, language = load(edit), layout.inline_tests(edit.path)
            assert language
            (old_code, old_tests), (new_code, new_tests) = map(language.sides, (file.old, file.new))
            if old_tests != new_tests:
                tests.append(replace(file, old=old_tests, new=new_tests))
                diff = replace(diff, tests=[*diff.tests, edit])
            if old_code == new_code:
                diff = replace(diff, source=[kept for kept in diff.source if kept is not edit])
        cases = case_edits(tests)
        drop = by_paths(diff) or _lfs(diff, blobs) or _no_case_change(diff, cases)
        drop = drop or _generated(diff, blobs, rules) or _sweep(diff, map(load, diff.source), rules)
    except UnreadableBlob as error:
        return diff, CaseEdits(), error.drop
    return diff, cases, drop


def _lfs(diff: Diff, blobs: Blobs) -> Drop | None:
    for edit in diff.source_and_tests:
        is_small = edit.new and blobs.sizes[edit.new.oid] <= MAX_LFS_POINTER_BYTES
        if is_small and blobs.read(edit.path, edit.new).startswith(_LFS_POINTER):
            evidence = f"{edit.path} is a Git LFS pointer, so git does not hold its content."
            return Drop(rule="lfs", evidence=evidence)
    return None


def _no_case_change(diff: Diff, cases: CaseEdits) -> Drop | None:
    if cases.touched or cases.data:
        return None
    moved = f" It only moves or renames {len(cases.renamed)}." if cases.renamed else ""
    evidence = f"Its edits to {_paths(diff.tests)} add no case and change none.{moved}"
    return Drop(rule="no-case-change", evidence=evidence)


def _generated(diff: Diff, blobs: Blobs, rules: Rules) -> Drop | None:
    for edit in diff.source:
        head = blobs.read(edit.path, edit.entries[-1])[:_HEAD_BYTES].decode(errors="replace")
        first_lines = " ".join(head.lower().splitlines()[:5])
        if not any(marker.search(first_lines) for marker in rules.generated.markers):
            return None
    evidence = f"Its only code is marked as generated: {_paths(diff.source)}."
    return Drop(rule="generated-or-vendored", evidence=evidence)


def _sweep(diff: Diff, source: Iterable[FileEdit], rules: Rules) -> Drop | None:
    """Drops a change that edits many files alike, which means by the same words lost and gained."""
    if len(diff.edits) <= rules.sweep.files or "sweep" in rules.disabled:
        return None

    def words_edited(file: FileEdit) -> frozenset[bytes]:
        edits = line_edits(file.old, file.new)
        old, new = (
            set(re.findall(rb"\w+", b" ".join(lines))) for lines in (edits.removed, edits.added)
        )
        return frozenset(old ^ new)

    counts = Counter(map(words_edited, source))
    alike = sum(count for count in counts.values() if count > 1) / len(diff.source)
    if alike < rules.sweep.share:
        return None
    evidence = f"It edits {len(diff.edits)} files, and {alike:.0%} of its source files alike."
    return Drop(rule="sweep", evidence=evidence)


def _paths(edits: Sequence[Edit]) -> str:
    return listed([edit.path for edit in edits], 4) or "no file"
