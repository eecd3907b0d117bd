"""What people decide about tasks."""

from collections.abc import Sequence
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task, require_sound
from snowpr.errors import InputError
from snowpr.records.base import now
from snowpr.records.task import Decider, Decision, Description, Task


def describe(benchmark: Benchmark, task_id: str, text: str) -> Task:
    """Replaces the description. If that changes it, an approval no longer holds."""
    task = find_task(benchmark, task_id)
    if not text.strip():
        raise InputError("The description is empty.", "Say what the agent should build.")
    description = Description(text=text.strip() + "\n", author="person")
    return benchmark.tasks.update(task.id, lambda task: task.replace(description=description))


def approve(
    benchmark: Benchmark,
    task_ids: Sequence[str],
    reviewer: str | None = None,
    by: Decider = "person",
) -> list[Task]:
    """Approves all of them or, if one cannot be approved, none."""
    tasks = [require_sound(find_task(benchmark, task_id), "approved") for task_id in task_ids]
    return [_decide(benchmark, task, "approve", reviewer, by) for task in tasks]


def reject(
    benchmark: Benchmark,
    task_id: str,
    reason: str,
    reviewer: str | None = None,
    by: Decider = "person",
) -> Task:
    if not reason.strip():
        raise InputError("The reason is empty.", "Say why, for the next reviewer.")
    return _decide(benchmark, find_task(benchmark, task_id), "reject", reviewer, by, reason.strip())


def _decide(
    benchmark: Benchmark,
    seen: Task,
    action: Literal["approve", "reject"],
    reviewer: str | None,
    by: Decider,
    reason: str = "",
) -> Task:
    # It names the revision that was seen, so it cannot approve an edit made in the meantime.
    decision = Decision(
        action=action,
        revision=seen.revision,
        reviewer=reviewer or benchmark.user,
        by=by,
        at=now(),
        reason=reason,
    )
    return benchmark.tasks.update(
        seen.id, lambda task: task.replace(decisions=(*task.decisions, decision))
    )
