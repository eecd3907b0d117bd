"""What reviewers do to tasks.

With `seen`, which is a task's stamp or its revision, an edit raises `Conflict` if that has changed.
"""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task, find_variant, require_sound
from snowpr.benchmark.shelves import unknown_id
from snowpr.errors import GateError, InputError
from snowpr.home.files import MAX_TEXT_BYTES, read_text
from snowpr.records.audit import Resolution
from snowpr.records.base import Decider, now
from snowpr.records.opinion import Difficulty
from snowpr.records.review import MAIN, Decision, Description, Labels, SetAside, Variant
from snowpr.records.task import Task
from snowpr.review.ledger import Hand
from snowpr.rubrics.checklist import parse

_VARIANT = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


def describe(
    benchmark: Benchmark,
    task_id: str,
    text: str,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    variant: str = MAIN,
    seen: str | None = None,
) -> Task:
    """Replaces or adds a description, and runs the text checks. Its approval is then void."""
    hand, text = _hand(benchmark, task_id, reviewer, by, seen, variant), tidy(text)
    if not text.strip():
        raise InputError("The description is empty.", "Say what the agent should build.")
    if len(text) > MAX_TEXT_BYTES:
        raise InputError("The description is over the limit of 1 MB.", "Shorten it.")
    if not _VARIANT.fullmatch(variant):
        raise InputError(
            f"{variant!r} cannot name a variant.", "Use up to 40 small letters, digits and dashes."
        )
    description = Description(text=text, author=by, name=hand.reviewer)

    def change(task: Task) -> Task:
        if variant == MAIN:
            return task.replace(description=description)
        return task.replace(variants=task.variants | {variant: Variant(description=description)})

    return hand.edit("describe", "", change, text).told_as(variant)


def tidy(text: str) -> str:
    return text.replace("\r\n", "\n").strip() + "\n"


def remove_variant(
    benchmark: Benchmark,
    task_id: str,
    variant: str,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    def change(task: Task) -> Task:
        if find_variant(task, variant) is task:
            raise InputError("The main description cannot be removed.", "Replace it.")
        return task.replace(
            variants={name: one for name, one in task.variants.items() if name != variant},
            decisions=tuple(one for one in task.decisions if one.variant != variant),
        )

    return _hand(benchmark, task_id, reviewer, by, seen, variant).edit("remove", "", change)


def set_aside(
    benchmark: Benchmark,
    task_id: str,
    cases: Sequence[str],
    reason: str,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    """Takes cases out of grading. The task then has to be checked again."""
    detail = _required(reason)

    def change(task: Task) -> Task:
        held = {one.id for one in task.withheld}
        graded = [case.id for case in task.cases.graded if case.id not in held]
        chosen = _matching(cases, graded, f"graded case of {task.id}")
        added = (SetAside(id=one, reason="reviewer", detail=detail) for one in chosen)
        return task.replace(withheld=(*task.withheld, *added))

    hand = _hand(benchmark, task_id, reviewer, by, seen)
    return hand.edit("set-aside", f"{', '.join(cases)}: {detail}", change)


def take_back(
    benchmark: Benchmark,
    task_id: str,
    cases: Sequence[str],
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    """Has cases that a reviewer set aside graded again."""

    def change(task: Task) -> Task:
        what = f"case of {task.id} that a reviewer set aside"
        chosen = _matching(cases, [one.id for one in task.withheld], what)
        return task.replace(withheld=tuple(one for one in task.withheld if one.id not in chosen))

    return _hand(benchmark, task_id, reviewer, by, seen).edit("take-back", ", ".join(cases), change)


def label(
    benchmark: Benchmark,
    task_id: str,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    area: str | None = None,
    difficulty: Difficulty | Literal["unrated"] | None = None,
    seen: str | None = None,
) -> Task:
    """None leaves one as it is. An empty area goes back to the one that was mined."""
    given = {"area": area and " ".join(area.split()), "difficulty": difficulty}
    given = {key: value for key, value in given.items() if value is not None}
    if not given:
        raise InputError("There is nothing to set.", "Give an area or a difficulty.")

    def change(task: Task) -> Task:
        values = (
            vars(task.labels) | given | ({"difficulty": None} if difficulty == "unrated" else {})
        )
        return task.replace(labels=Labels(**values))

    detail = ", ".join(f"{key} {value or 'as mined'}" for key, value in given.items())
    return _hand(benchmark, task_id, reviewer, by, seen).edit("label", detail, change)


def set_checklist(
    benchmark: Benchmark,
    task_id: str,
    file: Path | str | None,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    """Replaces the task's own concerns or, with None, removes them. An approval holds."""
    own = parse(str(file), read_text(Path(file)), benchmark.data) if file else {}
    hand = _hand(benchmark, task_id, reviewer, by, seen)
    return hand.edit("checklist", ", ".join(own), lambda task: task.replace(checklist=own))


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
    hand, reason = _hand(benchmark, task_id, reviewer, by, seen), _required(reason)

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
    for task in tasks.values() if seen is None else ():
        _require_approvable(task, variant)
    hands = (
        _hand(benchmark, one.id, reviewer, by, one.stamp if seen is None else seen, variant)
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
    hand, reason = _hand(benchmark, task_id, reviewer, by, seen, variant), _required(reason)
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
    return _hand(benchmark, task_id, reviewer, by, seen).undo()


def _hand(
    benchmark: Benchmark,
    task_id: str,
    reviewer: str | None,
    by: Decider,
    seen: str | None,
    variant: str = MAIN,
) -> Hand:
    return Hand(
        benchmark, find_task(benchmark, task_id).id, reviewer or benchmark.user, by, variant, seen
    )


def _require_approvable(task: Task, variant: str) -> None:
    if variant != MAIN and task.state == "rejected":
        raise GateError(f"{task.id} is rejected, with all its variants.", "Approve it first.")
    for finding in require_sound(find_variant(task, variant), "approved").blockers:
        raise GateError(
            f"{task.id} cannot be approved. {finding.summary}",
            f"Reject it, or run `snowpr resolve {task.id} {finding.id} --reason TEXT`.",
        )


def _decided(hand: Hand, action: Literal["approve", "reject"], reason: str, task: Task) -> Task:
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
