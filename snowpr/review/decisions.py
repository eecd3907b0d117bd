"""Deciding on a task and on its findings."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task, find_variant, require_sound
from snowpr.benchmark.shelves import unknown_id
from snowpr.errors import GateError, InputError
from snowpr.records.audit import Resolution
from snowpr.records.base import Decider, now
from snowpr.records.review import MAIN, Decision
from snowpr.records.task import Task
from snowpr.review.ledger import Editor, given_reason, hand_of


def resolve(
    benchmark: Benchmark,
    task_id: str,
    finding: str,
    reason: str,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    """Records that a finding was read and does not stand in the task's way."""
    hand, reason = hand_of(benchmark, task_id, reviewer, by, seen), given_reason(reason)

    def change(task: Task) -> Task:
        if finding not in (known := {one.id: one for one in task.open_findings}):
            remedy = f"`snowpr show {task.id}` lists them."
            raise unknown_id(f"open finding of {task.id} named", finding, known, remedy)
        resolution = Resolution(
            finding=finding,
            severity=known[finding].severity,
            reason=reason,
            reviewer=hand.reviewer,
            by=by,
            at=now(),
        )
        return task.replace(resolutions=(*task.resolutions, resolution))

    return hand.edit("resolve", f"{finding}: {reason}", change)


def approve(
    benchmark: Benchmark,
    task_ids: Sequence[str],
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    variant: str = MAIN,
    seen: str | None = None,
) -> list[Task]:
    """Approves all of them or, if one cannot be approved, none."""
    tasks = {task.id: task for task in (find_task(benchmark, one) for one in task_ids)}
    if seen is not None and len(tasks) > 1:
        raise InputError("A revision belongs to one task.", "Approve them one at a time.")
    for task in tasks.values():
        _require_no_duplicate(benchmark, task)
    for task in tasks.values() if seen is None else ():
        _require_approvable(task, variant)
    hands = (
        hand_of(benchmark, one.id, reviewer, by, one.stamp if seen is None else seen, variant)
        for one in tasks.values()
    )
    return [
        one.edit("approve", "", partial(_decided, one, "approve", "")).told_as(variant)
        for one in hands
    ]


def reject(
    benchmark: Benchmark,
    task_id: str,
    reason: str,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    variant: str = MAIN,
    seen: str | None = None,
) -> Task:
    """If the task was released, the next release records it as retired for this reason."""
    hand, reason = hand_of(benchmark, task_id, reviewer, by, seen, variant), given_reason(reason)
    return hand.edit("reject", reason, partial(_decided, hand, "reject", reason)).told_as(variant)


def undo(
    benchmark: Benchmark,
    task_id: str,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    """Takes back the reviewer's last edit to this task. Both stay in the log."""
    return hand_of(benchmark, task_id, reviewer, by, seen).undo()


def _require_no_duplicate(benchmark: Benchmark, task: Task) -> None:
    """It would get round what was decided on the other."""
    change = benchmark.changes.find(task.id) if task.origin and task.state != "approved" else None
    if change and (drop := change.history_drop) and drop.rule == "duplicate":
        raise GateError(f"{task.id} cannot be approved. {drop.evidence}", "Review that one.")


def _require_approvable(task: Task, variant: str) -> None:
    if variant != MAIN and task.state == "rejected":
        raise GateError(f"{task.id} is rejected, with all its variants.", "Approve it first.")
    for finding in require_sound(find_variant(task, variant), "approved").blockers:
        raise GateError(
            f"{task.id} cannot be approved. {finding.summary}",
            f"Reject it, or run `snowpr resolve {task.id} {finding.id} --reason TEXT`.",
        )


def _decided(hand: Editor, action: Literal["approve", "reject"], reason: str, task: Task) -> Task:
    if action == "approve":
        _require_approvable(task, hand.variant)
    decision = Decision(
        action=action,
        revision=find_variant(task, hand.variant).revision,
        reviewer=hand.reviewer,
        by=hand.by,
        at=now(),
        reason=reason,
        variant=hand.variant,
    )
    return task.replace(decisions=(*task.decisions, decision))
