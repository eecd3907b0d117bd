"""The review queue: the tasks, in the order in which they need a reviewer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock

from snowpr.benchmark import Benchmark
from snowpr.benchmark.stored import file_version
from snowpr.checks import TEXT_CHECKS
from snowpr.checks.caveats import caveats_of
from snowpr.errors import InputError
from snowpr.records.task import State, Task
from snowpr.words import listed

WAITING = "waiting"
"""Stands for every state in which a reviewer can do something."""
_READY = 4
"""The urgency of a task that only needs approving. Those after it wait for no reviewer."""
_MAX_REASON_LENGTH = 200
_OTHER_STATES: tuple[State, ...] = ("unchecked", "error", "failed", "approved", "rejected")


@dataclass(frozen=True)
class QueueRow:
    id: str
    title: str
    state: State
    urgency: int
    """Zero is the most urgent."""
    why: str
    area: str = ""
    difficulty: str = ""
    languages: tuple[str, ...] = ()
    lines: int = 0
    new_cases: int = 0

    @property
    def is_waiting(self) -> bool:
        return self.urgency <= _READY


@dataclass(frozen=True)
class QueueFilter:
    state: str = WAITING
    area: str = ""
    language: str = ""
    text: str = ""

    def matches(self, row: QueueRow) -> bool:
        return (
            (row.is_waiting if self.state == WAITING else self.state in ("all", row.state))
            and self.area in ("", row.area)
            and self.language in ("", *row.languages)
            and self.text.casefold() in f"{row.id} {row.title}".casefold()
        )


class Queue:
    """The queue of one benchmark.

    It reads a task's file again only when that has changed, so a page need not wait for them all.
    """

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark, self._lock = benchmark, Lock()
        self._rows: dict[str, tuple[object, QueueRow]] = {}
        self._mined: tuple[object, int, set[str]] = ((), 0, set())
        self._rejected: tuple[object, set[str]] = ((), set())

    def rows(self) -> list[QueueRow]:
        with self._lock:
            tasks = self._benchmark.tasks
            versions = tasks.versions()
            if versions.keys() != self._rows.keys():
                self._rows = {
                    task_id: self._rows.get(task_id) or (versions.get(task_id), self._row(task_id))
                    for task_id in tasks.ids()
                }
            for task_id, (version, _) in self._rows.items():
                if version != versions.get(task_id):
                    self._rows[task_id] = (versions.get(task_id), self._row(task_id))
            return sorted((row for _, row in self._rows.values()), key=lambda row: row.urgency)

    def funnel(self, rows: Sequence[QueueRow]) -> dict[str, int]:
        """Returns how many changes are left after each step from mining to approval."""
        benchmark, home = self._benchmark, self._benchmark.home
        with self._lock:
            if (version := file_version(home.changes)) != self._mined[0]:
                changes = benchmark.changes.all()
                self._mined = (
                    version,
                    len(changes),
                    {change.id for change in changes if not change.drop},
                )
            versions = [file_version(home.judgements), file_version(home.inspections)]
            if versions != self._rejected[0]:
                opinions = benchmark.opinions()
                self._rejected = (versions, {key for key in opinions if opinions[key].rejected_by})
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

    def _row(self, task_id: str) -> QueueRow:
        try:
            task = self._benchmark.tasks.get(task_id)
        except InputError:
            task = None
        if task is None:
            return QueueRow(task_id, "", "error", _READY + 1, "Its record is damaged")
        return QueueRow(
            task.id,
            task.title,
            task.state,
            *urgency_of(task),
            area=task.area,
            difficulty=task.labels.difficulty or "",
            languages=task.traits.languages if task.traits else (),
            lines=task.size.added_lines + task.size.removed_lines,
            new_cases=len(task.cases.new),
        )


@dataclass(frozen=True)
class QueueSummary:
    funnel: dict[str, int]
    waiting: list[QueueRow]
    broken: list[QueueRow]


def summary(benchmark: Benchmark) -> QueueSummary:
    rows = (queue := Queue(benchmark)).rows()
    broken = [row for row in rows if row.state in ("error", "unchecked")]
    return QueueSummary(queue.funnel(rows), [row for row in rows if row.is_waiting], broken)


def urgency_of(task: Task) -> tuple[int, str]:
    """Returns how soon the task needs a reviewer, counting from 0, and the reason to show."""
    state, checks = task.state, task.checks
    failures = checks.failures if checks else []
    if state == "draft" and task.blockers:
        return 0, "Approval suspended by a finding" if task.is_suspended else "Blocking finding"
    if state == "draft" and task.is_unfair:
        return 0, "Approval suspended by an unfair proof" if task.is_suspended else "Proved unfair"
    if state == "draft" and task.decision:
        return 1, "Changed since its approval"
    if state == "failed" and set(failures) <= set(TEXT_CHECKS):
        return 2, f"The description fails {', '.join(failures)}"
    if state == "draft":
        caveats = caveats_of(task)
        warnings = [
            *(caveats[name].label for name in ("was-unfair", "shared-failure") if name in caveats),
            *(checks.warnings if checks else ()),
            *(finding.summary for finding in task.open_findings),
        ]
        if warnings:
            prefix = f"(1 of {len(warnings)}) " if len(warnings) > 1 else ""
            return 3, prefix + warnings[0][:_MAX_REASON_LENGTH]
        labels = [caveat.label.lower() for caveat in caveats.values()]
        return _READY, f"Ready, but {listed(labels)}" if labels else "Ready"
    if state == "approved":
        for version in task.all_variants:
            if version.state in ("draft", "failed"):
                return _READY, f"The variant {version.variant} awaits review"
    reasons = {
        "unchecked": "Not checked yet",
        "error": task.problem.cause if task.problem else "",
        "failed": f"Fails {', '.join(failures)}",
        "approved": f"By {task.decision.reviewer}" if task.decision else "",
        "rejected": task.decision.reason if task.decision else "",
    }
    return _READY + 1 + _OTHER_STATES.index(state), reasons[state]
