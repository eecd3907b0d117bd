"""What people decide about tasks."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task, require_sound
from snowpr.benchmark.shelves import unknown_id
from snowpr.checks import with_description
from snowpr.checks.settings import CheckSettings
from snowpr.errors import GateError, InputError
from snowpr.records.audit import Resolution
from snowpr.records.base import Decider, now
from snowpr.records.task import Decision, Description, SetAside, Task


def describe(
    benchmark: Benchmark,
    task_id: str,
    text: str,
    reviewer: str | None = None,
    by: Decider = "person",
) -> Task:
    """Replaces the description and runs the text checks. An approval then no longer holds."""
    task = find_task(benchmark, task_id)
    if not text.strip():
        raise InputError("The description is empty.", "Say what the agent should build.")
    description = Description(text=text.strip() + "\n", author=by, name=reviewer or benchmark.user)
    settings = CheckSettings.load(benchmark.data)
    return benchmark.tasks.update(task.id, lambda one: with_description(one, description, settings))


def set_aside(benchmark: Benchmark, task_id: str, cases: Sequence[str], reason: str) -> Task:
    """Takes cases out of grading. The task then has to be checked again."""
    task, detail = find_task(benchmark, task_id), _required(reason)
    chosen = _matching(cases, [case.id for case in task.cases.graded], f"graded case of {task.id}")
    added = tuple(SetAside(id=one, reason="reviewer", detail=detail) for one in chosen)
    return _withhold(benchmark, task, lambda held: (*held, *added))


def take_back(benchmark: Benchmark, task_id: str, cases: Sequence[str]) -> Task:
    """Undoes `set_aside`."""
    task = find_task(benchmark, task_id)
    what = f"case of {task.id} that a reviewer set aside"
    chosen = _matching(cases, [one.id for one in task.withheld], what)
    return _withhold(benchmark, task, lambda held: (one for one in held if one.id not in chosen))


def resolve(
    benchmark: Benchmark,
    task_id: str,
    finding: str,
    reason: str,
    reviewer: str | None = None,
    by: Decider = "person",
) -> Task:
    """Records that a finding was read and does not stand in the task's way."""
    task = find_task(benchmark, task_id)
    if finding not in (known := {one.id: one for one in task.open_findings}):
        remedy = f"`snowpr show {task.id}` lists them."
        raise unknown_id(f"open finding of {task.id} named", finding, known, remedy)
    resolution = Resolution(
        finding=finding,
        severity=known[finding].severity,
        reason=_required(reason),
        reviewer=reviewer or benchmark.user,
        by=by,
        at=now(),
    )
    return benchmark.tasks.update(
        task.id, lambda one: one.replace(resolutions=(*one.resolutions, resolution))
    )


def approve(
    benchmark: Benchmark,
    task_ids: Sequence[str],
    reviewer: str | None = None,
    by: Decider = "person",
) -> list[Task]:
    """Approves all of them or, if one cannot be approved, none."""
    tasks = [require_sound(find_task(benchmark, task_id), "approved") for task_id in task_ids]
    for task in tasks:
        for finding in task.blockers:
            raise GateError(
                f"{task.id} cannot be approved. {finding.summary}",
                f"Reject it, or run `snowpr resolve {task.id} {finding.id} --reason TEXT`.",
            )
    return [_decide(benchmark, task, "approve", reviewer, by) for task in tasks]


def reject(
    benchmark: Benchmark,
    task_id: str,
    reason: str,
    reviewer: str | None = None,
    by: Decider = "person",
) -> Task:
    task = find_task(benchmark, task_id)
    return _decide(benchmark, task, "reject", reviewer, by, _required(reason))


def _required(reason: str) -> str:
    if not reason.strip():
        raise InputError("The reason is empty.", "Say why, for the next reviewer.")
    return reason.strip()


def _matching(names: Sequence[str], ids: Sequence[str], what: str) -> list[str]:
    """A name is a whole id, or the end of ids, with or without their parameters."""
    chosen = []
    for name in names:
        ending = re.compile(rf"(^|::|[./#]){re.escape(name)}(\[.*\])?$", re.S)
        found = [name] if name in ids else [one for one in ids if ending.search(one)]
        if not found:
            raise unknown_id(f"{what} named", name, ids, "`snowpr show ID --json` lists the cases.")
        chosen += found
    return list(dict.fromkeys(chosen))


def _withhold(
    benchmark: Benchmark, task: Task, edit: Callable[[Sequence[SetAside]], Iterable[SetAside]]
) -> Task:
    return benchmark.tasks.update(
        task.id, lambda one: one.replace(withheld=tuple(edit(one.withheld)), checked=None)
    )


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
