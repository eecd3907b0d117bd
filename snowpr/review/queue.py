"""The tasks in the order in which they need a reviewer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock

from snowpr.benchmark import Benchmark
from snowpr.benchmark.shelves import version_of
from snowpr.checks import TEXT_CHECKS
from snowpr.errors import InputError
from snowpr.records.task import State, Task

WAITING = "waiting"
"""Stands for every state in which a reviewer can do something."""
_LAST_WAITING = 4
_LONGEST_DOUBT = 200
_REST: tuple[State, ...] = ("unchecked", "error", "failed", "approved", "rejected")


@dataclass(frozen=True)
class Row:
    id: str
    title: str
    state: State
    urgency: int
    why: str
    area: str = ""
    difficulty: str = ""
    languages: tuple[str, ...] = ()
    lines: int = 0
    new_cases: int = 0

    @property
    def is_waiting(self) -> bool:
        return self.urgency <= _LAST_WAITING


@dataclass(frozen=True)
class Filter:
    state: str = WAITING
    area: str = ""
    language: str = ""
    text: str = ""

    def admits(self, row: Row) -> bool:
        return (
            (row.is_waiting if self.state == WAITING else self.state in ("all", row.state))
            and self.area in ("", row.area)
            and self.language in ("", *row.languages)
            and self.text.casefold() in f"{row.id} {row.title}".casefold()
        )


class Queue:
    """Reads a file again only when it has changed, so that a page need not wait for them all."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark, self._lock = benchmark, Lock()
        self._rows: dict[str, tuple[object, Row]] = {}
        self._mined: tuple[object, int, set[str]] = ((), 0, set())
        self._rejected: tuple[object, set[str]] = ((), set())

    def rows(self) -> list[Row]:
        with self._lock:
            tasks = self._benchmark.tasks
            versions = tasks.versions()
            if versions.keys() != self._rows.keys():
                self._rows = {
                    key: self._rows.get(key) or (versions.get(key), self._row(key))
                    for key in tasks.ids()
                }
            for key, (version, _) in self._rows.items():
                if version != versions.get(key):
                    self._rows[key] = (versions.get(key), self._row(key))
            return sorted((row for _, row in self._rows.values()), key=lambda row: row.urgency)

    def funnel(self, rows: Sequence[Row]) -> dict[str, int]:
        benchmark, home = self._benchmark, self._benchmark.home
        with self._lock:
            if (version := version_of(home.changes)) != self._mined[0]:
                changes = benchmark.changes.all()
                self._mined = (version, len(changes), {one.id for one in changes if not one.drop})
            if (
                both := [version_of(home.judgements), version_of(home.inspections)]
            ) != self._rejected[0]:
                self._rejected = (
                    both,
                    {k for k, x in benchmark.opinions().items() if x.rejected_by},
                )
            (_, count, candidates), (_, rejected) = self._mined, self._rejected
        rejected = (rejected & candidates) - {row.id for row in rows}
        states = Counter(row.state for row in rows)
        return {
            "changes": count,
            "candidates": len(candidates),
            **({"kept by models": len(candidates - rejected)} if rejected else {}),
            "built": len(rows),
            "pass the checks": states["draft"] + states["approved"],
            "approved": states["approved"],
        }

    def _row(self, task_id: str) -> Row:
        try:
            task = self._benchmark.tasks.get(task_id)
        except InputError:
            task = None
        if task is None:
            return Row(task_id, "", "error", _LAST_WAITING + 1, "Its record is damaged")
        return Row(
            task.id,
            task.title,
            task.state,
            *attention(task),
            area=task.area,
            difficulty=task.labels.difficulty or "",
            languages=task.traits.languages if task.traits else (),
            lines=task.size.added_lines + task.size.removed_lines,
            new_cases=len(task.cases.new),
        )


@dataclass(frozen=True)
class Summary:
    funnel: dict[str, int]
    waiting: list[Row]
    broken: list[Row]


def summary(benchmark: Benchmark) -> Summary:
    rows = (queue := Queue(benchmark)).rows()
    broken = [row for row in rows if row.state in ("error", "unchecked")]
    return Summary(queue.funnel(rows), [row for row in rows if row.is_waiting], broken)


def attention(task: Task) -> tuple[int, str]:
    """How soon, from 0, and why."""
    state, checks = task.state, task.checks
    failures = checks.failures if checks else []
    if state == "draft" and task.blockers:
        return 0, "Approval suspended by a finding" if task.is_suspended else "Blocking finding"
    if state == "draft" and task.decision:
        return 1, "Changed since its approval"
    if state == "failed" and set(failures) <= set(TEXT_CHECKS):
        return 2, f"The description fails {', '.join(failures)}"
    if state == "draft":
        doubts = [*(checks.warnings if checks else ()), *(x.summary for x in task.open_findings)]
        if doubts:
            return 3, f"(1 of {len(doubts)}) " * (len(doubts) > 1) + doubts[0][:_LONGEST_DOUBT]
        return _LAST_WAITING, "Ready" if task.audit else "Ready, but not audited"
    if state == "approved":
        for one in (x for x in task.tellings if x.state in ("draft", "failed")):
            return _LAST_WAITING, f"The variant {one.variant} awaits review"
    why = {
        "unchecked": "Not checked yet",
        "error": task.problem.cause if task.problem else "",
        "failed": f"Fails {', '.join(failures)}",
        "approved": f"By {task.decision.reviewer}" if task.decision else "",
        "rejected": task.decision.reason if task.decision else "",
    }
    return _LAST_WAITING + 1 + _REST.index(state), why[state]
