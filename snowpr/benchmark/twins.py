"""Which commits are one change: rebased, amended, reworded, cherry-picked or landed again.

A number or a title only suggests a pair. The lines that they add decide.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from pathlib import PurePosixPath
from typing import NamedTuple

from snowpr.benchmark import Benchmark
from snowpr.git.command import GitError
from snowpr.records.change import CaseEdits, Change, Origin
from snowpr.records.task import Task
from snowpr.storage.files import decode

_NEARLY_ALL, _HALF, _SOME = 0.8, 0.5, 0.25
_TITLE_TAGS = re.compile(r"\[[^\]]*\]|\([^)]*\)|\bbackport\b|\W+")
_LAYOUT = re.compile(r"[\s'\"]+")


@dataclass(frozen=True, eq=False)
class Version:
    """A change as one commit has it. `before` and `after` are commits or trees."""

    id: str
    origin: Origin
    cases: CaseEdits
    before: str
    after: str
    is_gone: bool = False
    """Whether no branch or tag holds its commit."""

    @classmethod
    def of_change(cls, change: Change) -> "Version":
        return cls(change.id, change.origin, change.cases, change.origin.base, change.origin.commit)

    @classmethod
    def of_task(cls, task: Task, is_gone: bool) -> "Version":
        assert task.origin
        trees = task.trees
        return cls(task.id, task.origin, task.case_edits, trees.base, trees.merged, is_gone)

    @property
    def title(self) -> str:
        return _TITLE_TAGS.sub("", self.origin.title.casefold())

    @property
    def touched(self) -> set[str]:
        return {case.name for case in self.cases.touched} or set(self.cases.data)

    @property
    def added(self) -> set[tuple[str, str]]:
        return {(PurePosixPath(case.path).name, case.name) for case in self.cases.added}


class _File(NamedTuple):
    before: set[str]
    added: set[str]


def twins(benchmark: Benchmark, versions: Sequence[Version]) -> list[list[Version]]:
    """The groups of two or more that are one change, each in the order given."""
    content, order = _Content(benchmark), {version: n for n, version in enumerate(versions)}
    likeness = {pair: content.likeness(*pair) for pair in _suggested(versions)}
    groups: dict[Version, frozenset[Version]] = {}
    # The likest first, so that each of two similar changes finds its own new commit.
    for pair in sorted(filter(likeness.get, likeness), key=likeness.__getitem__, reverse=True):
        ours, theirs = (groups.get(version, frozenset([version])) for version in pair)
        if ours != theirs and not any(content.are_stacked(*x) for x in product(ours, theirs)):
            groups |= dict.fromkeys(ours | theirs, ours | theirs)
    return [sorted(group, key=order.__getitem__) for group in dict.fromkeys(groups.values())]


def _suggested(versions: Sequence[Version]) -> Iterator[tuple[Version, Version]]:
    """Comparing every pair would cost more than mining does."""
    sharing: dict[Hashable, list[Version]] = defaultdict(list)
    of_gone = {name for version in versions if version.is_gone for name in version.touched}
    for version in versions:
        title, touched = version.title, version.touched
        keys: list[Hashable] = [*version.added, *sorted(touched & of_gone)]
        keys += [("title", title, name) for name in touched]
        keys += [] if version.origin.pr is None else [version.origin.pr]
        for key in keys:
            sharing[key].append(version)
    for key, found in sharing.items():
        for first, second in combinations(found, 2):
            # To touch the same case is common, and counts only in the search for a new commit.
            counts = first.is_gone or second.is_gone or not isinstance(key, str)
            if counts and first.origin.commit != second.origin.commit:
                yield first, second


class _Content:
    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self._files = cache(self._read)
        self.are_stacked = cache(self._are_stacked)

    def likeness(self, first: Version, second: Version) -> float:
        """Zero for two changes, and the higher the surer for one."""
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
            # Its objects are lost, so the records must do.
            return signs if share_a_case and signs > 1 else 0
        shared = len(ours & theirs) / min(len(ours), len(theirs))
        if signs > 1:
            is_same = share_a_case or shared >= _SOME
        else:
            is_same = shared >= (_HALF if share_a_case else _NEARLY_ALL)
        return signs + 4 * len(ours & theirs) / len(ours | theirs) if is_same else 0

    def _are_stacked(self, first: Version, second: Version) -> bool:
        """Whether one starts from code that has the other already, which makes them two."""
        return self._is_under(first, second) or self._is_under(second, first)

    def _is_under(self, lower: Version, upper: Version) -> bool:
        found = total = 0
        for path, file in self._files(lower).items():
            if edited := self._files(upper).get(path):
                start = edited.before
            else:
                start = _lines(self._benchmark.history.text(upper.before, path))
            found, total = found + len(file.added & start), total + len(file.added)
        return found > total * _HALF

    def _added(self, version: Version) -> set[str]:
        """Without their paths, since a rewrite may move files."""
        return {line for file in self._files(version).values() for line in file.added}

    def _read(self, version: Version) -> dict[str, _File]:
        """Its source and tests, or nothing if they cannot be read."""
        store, role = self._benchmark.store, self._benchmark.layout(None).role
        try:
            edits = store.diff(version.before, version.after)
        except GitError:
            return {}
        edits = [x for x in edits if not x.is_submodule and role(x.path) in ("source", "test")]
        oids = {entry.oid for edit in edits for entry in edit.entries}
        self._benchmark.history.fetch_blobs(oids)
        if (blobs := store.blobs(oids)).keys() != oids:
            return {}
        files = {}
        for path, *sides in edits:
            before, after = (_lines(decode(blobs[x.oid])) if x else set() for x in sides)
            files[path] = _File(before, after - before)
        return files


def _lines(text: str) -> set[str]:
    """Without what a formatter changes, or the lines that only close a block."""
    found = (_LAYOUT.sub("", line) for line in text.split("\n"))
    return {line for line in found if any(map(str.isalnum, line))}
