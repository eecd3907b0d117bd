"""Editing a task's description, graded cases, labels and checklist."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_variant
from snowpr.benchmark.stored import unknown_id
from snowpr.errors import InputError
from snowpr.records.base import Decider
from snowpr.records.opinion import Difficulty
from snowpr.records.review import MAIN, Description, Labels, SetAside, Variant
from snowpr.records.task import Task
from snowpr.review.editor import editor_for, require_reason
from snowpr.rubrics.checklist import parse
from snowpr.storage.files import MAX_TEXT_BYTES, read_text

_VARIANT_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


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
    """Replaces the description or adds a variant, and runs the text checks.

    An approval of the earlier text no longer holds.
    """
    editor, text = editor_for(benchmark, task_id, reviewer, by, seen, variant), normalize_text(text)
    if not text.strip():
        raise InputError("The description is empty.", "Say what the agent should build.")
    if len(text) > MAX_TEXT_BYTES:
        raise InputError("The description is over the limit of 1 MB.", "Shorten it.")
    if not _VARIANT_NAME.fullmatch(variant):
        raise InputError(
            f"{variant!r} cannot name a variant.", "Use up to 40 small letters, digits and dashes."
        )
    description = Description(text=text, author=by, name=editor.reviewer)

    def change(task: Task) -> Task:
        if variant == MAIN:
            return task.replace(description=description)
        return task.replace(variants=task.variants | {variant: Variant(description=description)})

    return editor.edit("describe", "", change, text).with_variant(variant)


def normalize_text(text: str) -> str:
    """Returns a description with Unix line ends, and exactly one of them at its end."""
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
    """Removes a variant of the description, along with the decisions on it."""

    def change(task: Task) -> Task:
        if find_variant(task, variant) is task:
            raise InputError("The main description cannot be removed.", "Replace it.")
        return task.replace(
            variants={name: kept for name, kept in task.variants.items() if name != variant},
            decisions=tuple(decision for decision in task.decisions if decision.variant != variant),
        )

    return editor_for(benchmark, task_id, reviewer, by, seen, variant).edit("remove", "", change)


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
    detail = require_reason(reason)

    def change(task: Task) -> Task:
        withheld_ids = {case.id for case in task.withheld}
        graded = [case for case in task.graded_ids if case not in withheld_ids]
        chosen = _matching_ids(cases, graded, f"graded case of {task.id}")
        added = (SetAside(id=case_id, reason="reviewer", detail=detail) for case_id in chosen)
        return task.replace(withheld=(*task.withheld, *added))

    editor = editor_for(benchmark, task_id, reviewer, by, seen)
    return editor.edit("set-aside", f"{', '.join(cases)}: {detail}", change)


def take_back(
    benchmark: Benchmark,
    task_id: str,
    cases: Sequence[str],
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    """Puts cases that a reviewer set aside, or that need a private name, back into grading."""

    def change(task: Task) -> Task:
        what = f"case of {task.id} that a reviewer or a private name set aside"
        chosen = _matching_ids(cases, [case.id for case in task.returnable], what)
        return task.replace(
            withheld=tuple(case for case in task.withheld if case.id not in chosen),
            taken_back=tuple(dict.fromkeys([*task.taken_back, *chosen])),
        )

    return editor_for(benchmark, task_id, reviewer, by, seen).edit(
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
    """Sets the area or the difficulty.

    None leaves a label as it is, and an empty area goes back to the one that was mined.
    """
    given = {"area": area and " ".join(area.split()), "difficulty": difficulty}
    given = {key: value for key, value in given.items() if value is not None}
    if not given:
        raise InputError("There is nothing to set.", "Give an area or a difficulty.")

    def change(task: Task) -> Task:
        cleared = {"difficulty": None} if difficulty == "unrated" else {}
        return task.replace(labels=Labels(**vars(task.labels) | given | cleared))

    detail = ", ".join(f"{key} {value or 'as mined'}" for key, value in given.items())
    return editor_for(benchmark, task_id, reviewer, by, seen).edit("label", detail, change)


def set_checklist(
    benchmark: Benchmark,
    task_id: str,
    file: Path | str | None,
    reviewer: str | None = None,
    by: Decider = "person",
    *,
    seen: str | None = None,
) -> Task:
    """Replaces the task's own checklist or, with None, removes it. An approval still holds."""
    checklist = parse(str(file), read_text(Path(file)), benchmark.data) if file else {}
    editor = editor_for(benchmark, task_id, reviewer, by, seen)
    return editor.edit(
        "checklist", ", ".join(checklist), lambda task: task.replace(checklist=checklist)
    )


def _matching_ids(names: Sequence[str], ids: Sequence[str], what: str) -> list[str]:
    """Returns the ids that are named: whole, or by their end, with or without their parameters."""
    chosen = []
    for name in names:
        ending = re.compile(rf"(^|::|[./#]){re.escape(name)}(\[.*\])?$", re.S)
        matches = [name] if name in ids else [case_id for case_id in ids if ending.search(case_id)]
        if not matches:
            raise unknown_id(f"{what} named", name, ids, "`snowpr show ID --json` lists the cases.")
        chosen += matches
    return list(dict.fromkeys(chosen))
