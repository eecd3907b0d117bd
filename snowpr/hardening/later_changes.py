"""Finds the later changes whose cases may bear on a task, from the mined records alone."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from snowpr.benchmark import Benchmark
from snowpr.records.change import Change, Origin
from snowpr.records.task import Task

MOST_CHANGES = 20
"""How many later changes are read for one task."""

_REFERENCE = re.compile(r"(?:#|/pull/|/issues/|/merge_requests/)(\d+)\b|\b([\da-f]{7})[\da-f]*\b")


class LaterChanges:
    """The changes that add or edit cases, by the files that they edit and by what they cite."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._by_key = defaultdict[str, list[Change]](list)
        self._sources = dict[str, tuple[str, ...]]()
        for change in sorted(changes, key=_date):
            self._sources[change.id] = change.source
            if change.cases.touched and not change.history_drop:
                for key in {*change.source, *change.cases.files, *_cited(change.origin)}:
                    self._by_key[key].append(change)

    @classmethod
    def of(cls, benchmark: Benchmark) -> "LaterChanges":
        return cls(benchmark.changes.all() if benchmark.has_repository else ())

    def near(self, task: Task) -> list[Change]:
        """Returns those that cite the task, then those in its source files, then in its tests."""
        if not (origin := task.origin):
            return []
        sources = [path for member in task.members for path in self._sources.get(member, ())]
        found = dict[str, Change]()
        for keys in (_names(origin), sources, task.case_edits.files):
            later = (change for key in keys for change in self._after(key, origin.merged_at))
            for change in sorted(later, key=lambda change: (_date(change), change.id)):
                if change.id not in task.members:
                    found.setdefault(change.id, change)
        return [*found.values()][:MOST_CHANGES]

    def _after(self, key: str, date: datetime) -> list[Change]:
        changes = self._by_key.get(key, [])
        return changes[(start := bisect_right(changes, date, key=_date)) : start + MOST_CHANGES]


def cites(later: Origin, earlier: Origin) -> bool:
    """Whether a change's message names another's PR, commit or issue."""
    return not _cited(later).isdisjoint(_names(earlier))


def _cited(origin: Origin) -> set[str]:
    text = "\n".join([origin.title, origin.text, *(issue.text for issue in origin.issues)])
    return {f"#{number or commit}" for number, commit in _REFERENCE.findall(text)}


def _names(origin: Origin) -> set[str]:
    numbers = (origin.pr, *(issue.number for issue in origin.issues))
    return {f"#{name}" for name in (*numbers, origin.commit[:7]) if name}


def _date(change: Change) -> datetime:
    return change.origin.merged_at
