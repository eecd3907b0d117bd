"""Approving and rejecting tasks, and resolving the audit's findings."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task, find_variant, require_sound
from snowpr.benchmark.stored import unknown_id
from snowpr.errors import GateError, InputError
from snowpr.records.audit import Resolution
from snowpr.records.base import Decider, now
from snowpr.records.review import MAIN, Decision
from snowpr.records.task import Task
from snowpr.review.editor import Editor, editor_for, require_reason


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
    """Records that a reviewer has read a finding, and that it need not block the task."""
    editor, reason = editor_for(benchmark, task_id, reviewer, by, seen), require_reason(reason)

    def change(task: Task) -> Task:
        if finding not in (open_findings := {entry.id: entry for entry in task.open_findings}):
            remedy = f"`snowpr show {task.id}` lists them."
            raise unknown_id(f"open finding of {task.id} named", finding, open_findings, remedy)
        resolution = Resolution(
            finding=finding,
            severity=open_findings[finding].severity,
            reason=reason,
            reviewer=editor.reviewer,
            by=by,
            at=now(),
        )
        return task.replace(resolutions=(*task.resolutions, resolution))

    return editor.edit("resolve", f"{finding}: {reason}", change)


def approve(
    benchmark: Benchmark,
    task_ids: Sequence[str],
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    variant: str = MAIN,
    seen: str | None = None,
) -> list[Task]:
    """Approves all the tasks or, if one of them cannot be approved, none."""
    tasks = {task.id: task for task in (find_task(benchmark, task_id) for task_id in task_ids)}
    if seen is not None and len(tasks) > 1:
        raise InputError("A revision belongs to one task.", "Approve them one at a time.")
    for task in tasks.values():
        _require_no_duplicate(benchmark, task)
    for task in tasks.values() if seen is None else ():
        _require_approvable(task, variant)
    editors = (
        editor_for(benchmark, task.id, reviewer, by, task.stamp if seen is None else seen, variant)
        for task in tasks.values()
    )
    return [
        editor.edit("approve", "", partial(_with_decision, editor, "approve", "")).with_variant(
            variant
        )
        for editor in editors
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
    """Rejects a task. If it was released, the next release lists it as retired for this reason."""
    editor = editor_for(benchmark, task_id, reviewer, by, seen, variant)
    reason = require_reason(reason)
    return editor.edit(
        "reject", reason, partial(_with_decision, editor, "reject", reason)
    ).with_variant(variant)


def undo(
    benchmark: Benchmark,
    task_id: str,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    """Takes back the reviewer's last edit to this task. The log keeps it and its undoing."""
    return editor_for(benchmark, task_id, reviewer, by, seen).undo()


def _require_no_duplicate(benchmark: Benchmark, task: Task) -> None:
    """Refuses a duplicate of another task, which would get round the decision on that one."""
    change = benchmark.changes.find(task.id) if task.origin and task.state != "approved" else None
    if change and (drop := change.history_drop) and drop.rule == "duplicate":
        raise GateError(f"{task.id} cannot be approved. {drop.evidence}", "Review that one.")


def _require_approvable(task: Task, variant: str) -> None:
    if variant != MAIN and task.state == "rejected":
        raise GateError(f"{task.id} is rejected, with all its variants.", "Approve it first.")
    task = require_sound(find_variant(task, variant), "approved")
    if task.proof and task.is_unfair:
        raise GateError(
            f"{task.id} cannot be approved, since it is unfair. {task.proof.reason}",
            f"`snowpr show {task.id}` has the evidence. Mend its description or set the cases "
            f"aside, then run `snowpr prove {task.id}`.",
        )
    for finding in task.blockers:
        raise GateError(
            f"{task.id} cannot be approved. {finding.summary}",
            f"Reject it, or run `snowpr resolve {task.id} {finding.id} --reason TEXT`.",
        )


def _with_decision(
    editor: Editor, action: Literal["approve", "reject"], reason: str, task: Task
) -> Task:
    if action == "approve":
        _require_approvable(task, editor.variant)
    decision = Decision(
        action=action,
        revision=find_variant(task, editor.variant).revision,
        reviewer=editor.reviewer,
        by=editor.by,
        at=now(),
        reason=reason,
        variant=editor.variant,
    )
    return task.replace(decisions=(*task.decisions, decision))
