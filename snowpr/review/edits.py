"""Editing what a task says, grades and is labelled with."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_variant
from snowpr.benchmark.shelves import unknown_id
from snowpr.errors import InputError
from snowpr.records.base import Decider
from snowpr.records.opinion import Difficulty
from snowpr.records.review import MAIN, Description, Labels, SetAside, Variant
from snowpr.records.task import Task
from snowpr.review.ledger import given_reason, hand_of
from snowpr.rubrics.checklist import parse
from snowpr.storage.files import MAX_TEXT_BYTES, read_text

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
    hand, text = hand_of(benchmark, task_id, reviewer, by, seen, variant), tidy(text)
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

    return hand_of(benchmark, task_id, reviewer, by, seen, variant).edit("remove", "", change)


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
    detail = given_reason(reason)

    def change(task: Task) -> Task:
        held = {one.id for one in task.withheld}
        graded = [case for case in task.graded_ids if case not in held]
        chosen = _matching(cases, graded, f"graded case of {task.id}")
        added = (SetAside(id=one, reason="reviewer", detail=detail) for one in chosen)
        return task.replace(withheld=(*task.withheld, *added))

    hand = hand_of(benchmark, task_id, reviewer, by, seen)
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

    return hand_of(benchmark, task_id, reviewer, by, seen).edit(
        "take-back", ", ".join(cases), change
    )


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
    return hand_of(benchmark, task_id, reviewer, by, seen).edit("label", detail, change)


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
    hand = hand_of(benchmark, task_id, reviewer, by, seen)
    return hand.edit("checklist", ", ".join(own), lambda task: task.replace(checklist=own))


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
