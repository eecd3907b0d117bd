"""Finds duplicates: one change that was rebased, amended, reworded, cherry-picked or relanded.

A shared PR number or title only suggests a pair. The lines that the two add decide.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, product
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from snowpr.benchmark import Benchmark
from snowpr.git.command import GitError
from snowpr.records.change import CaseEdits, Change, Origin
from snowpr.records.task import Task
from snowpr.storage.files import decode

_NEARLY_ALL, _HALF, _SOME = 0.8, 0.5, 0.25
# A title or a case that more changes share is a habit of the team, and no sign of one change.
_MOST_SHARING = 16
_TITLE_TAGS = re.compile(r"\[[^\]]*\]|\([^)]*\)|\bbackport\b|\W+")
_FORMATTING = re.compile(r"[\s'\"]+")


@dataclass(frozen=True, eq=False)
class ChangeVersion:
    """A change as one commit has it. `before` and `after` are commits or trees."""

    id: str
    origin: Origin
    cases: CaseEdits
    before: str
    after: str
    is_gone: bool = False
    """Whether no branch or tag holds its commit."""

    @classmethod
    def of_change(cls, change: Change) -> Self:
        return cls(change.id, change.origin, change.cases, change.origin.base, change.origin.commit)

    @classmethod
    def of_task(cls, task: Task, is_gone: bool) -> Self:
        assert task.origin
        trees = task.trees
        return cls(task.id, task.origin, task.case_edits, trees.base, trees.merged, is_gone)

    @cached_property
    def title(self) -> str:
        return _TITLE_TAGS.sub("", self.origin.title.casefold())

    @cached_property
    def touched(self) -> set[str]:
        return {case.name for case in self.cases.touched} or set(self.cases.data)

    @cached_property
    def added(self) -> set[tuple[str, str]]:
        return {(PurePosixPath(case.path).name, case.name) for case in self.cases.added}


class _FileLines(NamedTuple):
    before: set[str]
    added: set[str]


def twins(benchmark: Benchmark, versions: Sequence[ChangeVersion]) -> list[list[ChangeVersion]]:
    """Returns the groups of two or more versions that are one change, each in the order given."""
    comparer = _Comparer(benchmark)
    order = {version: index for index, version in enumerate(versions)}
    pairs = dict.fromkeys(_candidate_pairs(versions))
    similarity = {pair: comparer.similarity(*pair) for pair in pairs}
    groups: dict[ChangeVersion, frozenset[ChangeVersion]] = {}
    # The most similar first, so that each of two similar changes finds its own new commit.
    for pair in sorted(
        filter(similarity.get, similarity), key=similarity.__getitem__, reverse=True
    ):
        ours, theirs = (groups.get(version, frozenset([version])) for version in pair)
        if ours != theirs and not any(comparer.are_stacked(*two) for two in product(ours, theirs)):
            groups |= dict.fromkeys(ours | theirs, ours | theirs)
    return [sorted(group, key=order.__getitem__) for group in dict.fromkeys(groups.values())]


def _candidate_pairs(
    versions: Sequence[ChangeVersion],
) -> Iterator[tuple[ChangeVersion, ChangeVersion]]:
    """Yields the pairs that share a key. Comparing every pair would cost more than mining."""
    sharing: dict[Hashable, list[ChangeVersion]] = defaultdict(list)
    cases_of_gone = {name for version in versions if version.is_gone for name in version.touched}
    for version in versions:
        title, touched = version.title, version.touched
        keys: list[Hashable] = [*version.added, *sorted(touched & cases_of_gone)]
        keys += [("title", title, name) for name in touched]
        keys += [] if version.origin.pr is None else [version.origin.pr]
        for key in keys:
            sharing[key].append(version)
    # To touch the same case is common, and counts only in the search for a new commit.
    groups = (
        (tuple(group), not isinstance(key, str) and len(group) <= _MOST_SHARING)
        for key, group in sharing.items()
    )
    for group, is_telling in dict.fromkeys(groups):
        if is_telling or any(version.is_gone for version in group):
            for first, second in combinations(group, 2):
                counts = is_telling or first.is_gone or second.is_gone
                if counts and first.origin.commit != second.origin.commit:
                    yield first, second


class _Comparer:
    """Compares versions by the lines that they add."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self._files = cache(self._read)
        self._added = cache(self._added_lines)
        self.are_stacked = cache(self._are_stacked)

    def similarity(self, first: ChangeVersion, second: ChangeVersion) -> float:
        """Returns zero for two different changes, and more the surer it is that they are one."""
        share_a_case = bool(first.touched & second.touched)
        signs = sum(
            (
                first.origin.pr is not None and first.origin.pr == second.origin.pr,
                bool(first.title) and first.title == second.title,
                bool(first.added & second.added),
            )
        )
        ours, theirs = self._added(first), self._added(second)
        if not (ours and theirs):
            # Its objects are lost, so only the records can decide.
            return signs if share_a_case and signs > 1 else 0
        shared = len(ours & theirs) / min(len(ours), len(theirs))
        if signs > 1:
            is_same = share_a_case or shared >= _SOME
        else:
            is_same = shared >= (_HALF if share_a_case else _NEARLY_ALL)
        return signs + 4 * len(ours & theirs) / len(ours | theirs) if is_same else 0

    def _are_stacked(self, first: ChangeVersion, second: ChangeVersion) -> bool:
        """Whether one starts from code that has the other already, which makes them two."""
        return self._is_contained_in(first, second) or self._is_contained_in(second, first)

    def _is_contained_in(self, lower: ChangeVersion, upper: ChangeVersion) -> bool:
        present = total = 0
        for path, file in self._files(lower).items():
            if edited := self._files(upper).get(path):
                start = edited.before
            else:
                start = _lines(self._benchmark.history.text(upper.before, path))
            present, total = present + len(file.added & start), total + len(file.added)
        return present > total * _HALF

    def _added_lines(self, version: ChangeVersion) -> set[str]:
        """Returns the added lines without their paths, since a rewrite may move files."""
        return {line for file in self._files(version).values() for line in file.added}

    def _read(self, version: ChangeVersion) -> dict[str, _FileLines]:
        """Reads a version's source and test files, or nothing if they cannot be read."""
        store, role = self._benchmark.store, self._benchmark.layout(None).role
        try:
            edits = store.diff(version.before, version.after)
        except GitError:
            return {}
        edits = [
            edit
            for edit in edits
            if not edit.is_submodule and role(edit.path) in ("source", "test")
        ]
        oids = {entry.oid for edit in edits for entry in edit.entries}
        self._benchmark.history.fetch_blobs(oids)
        if (blobs := store.blobs(oids)).keys() != oids:
            return {}
        files = {}
        for path, *sides in edits:
            before, after = (
                _lines(decode(blobs[entry.oid])) if entry else set() for entry in sides
            )
            files[path] = _FileLines(before, after - before)
        return files


def _lines(text: str) -> set[str]:
    """Returns the lines without what a formatter changes, or those that only close a block."""
    lines = (_FORMATTING.sub("", line) for line in text.split("\n"))
    return {line for line in lines if any(map(str.isalnum, line))}
