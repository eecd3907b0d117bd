"""What can be done. Each form says which state of the task its reviewer saw."""

from collections.abc import Callable, Sequence
from typing import Any, cast, get_args

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue

from snowpr import review
from snowpr.errors import Conflict, InputError, SnowPRError
from snowpr.records.opinion import Difficulty
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.review.preview import preview
from snowpr.web.desk import desk, link, reviewer, task_named
from snowpr.web.pages import graded_ids, neighbours, task_page

routes = Blueprint("edits", __name__)

Edit = Callable[[Task, str], str | None]
"""Is given the task and the variant, and may say where to go next."""
_EDITS: dict[str, Edit] = {}


@routes.post("/tasks/<task_id>/do/<action>")
def do(task_id: str, action: str) -> ResponseReturnValue:
    task, variant = task_named(task_id), request.args.get("variant", MAIN)
    try:
        place = (_EDITS.get(action) or abort(404))(task, variant)
    except SnowPRError as error:
        code = 409 if isinstance(error, Conflict) else 400
        return task_page(task_named(task_id), error, request.form.get("text")), code
    if (now := task_named(task_id)).withheld != task.withheld:
        desk().checker.start(task_id)
    shown = variant if variant in now.variants else MAIN
    return redirect(place or link("pages.task", task_id=task_id, variant=shown), 303)


def _edit(function: Edit) -> Edit:
    _EDITS[function.__name__] = function
    return function


def _how() -> dict[str, Any]:
    return {"reviewer": reviewer(), "seen": request.form["seen"]}


@_edit
def describe(task: Task, variant: str) -> str | None:
    text = review.tidy(request.form["text"])
    if word := request.form.get("add"):
        text = preview(desk().benchmark, task, text).additions.get(word.replace("\r\n", "\n"), text)
    typed_in, name = variant, request.form.get("name", "").strip()
    if name or "copy" in request.form:
        variant = name
        if variant in (MAIN, *task.variants):
            raise InputError(f"There is a variant {variant} already.", "Choose another name.")
    review.describe(desk().benchmark, task.id, text, variant=variant, **_how())
    return link("pages.task", task_id=task.id, variant=variant, saved=typed_in)


@_edit
def remove(task: Task, variant: str) -> None:
    review.remove_variant(desk().benchmark, task.id, variant, **_how())


@_edit
def label(task: Task, variant: str) -> None:
    area, level = request.form["area"], request.form.get("difficulty", "unrated")
    level = level if level in get_args(Difficulty) else "unrated"
    review.label(
        desk().benchmark,
        task.id,
        area=None if area == task.area else area,
        difficulty=None
        if area != task.area and level == (task.labels.difficulty or "unrated")
        else cast(Difficulty, level),
        **_how(),
    )


@_edit
def set_aside(task: Task, variant: str) -> None:
    cases = _picked(task, list(graded_ids(task)))
    review.set_aside(desk().benchmark, task.id, cases, request.form["reason"], **_how())


@_edit
def take_back(task: Task, variant: str) -> None:
    review.take_back(
        desk().benchmark, task.id, _picked(task, [x.id for x in task.withheld]), **_how()
    )


@_edit
def resolve(task: Task, variant: str) -> None:
    review.resolve(
        desk().benchmark, task.id, request.form["finding"], request.form["reason"], **_how()
    )


@_edit
def approve(task: Task, variant: str) -> str:
    _, later = neighbours(desk().queue.rows(), task.id)
    review.approve(desk().benchmark, [task.id], variant=variant, **_how())
    return _onward(task.id, later)


@_edit
def reject(task: Task, variant: str) -> str:
    _, later = neighbours(desk().queue.rows(), task.id)
    review.reject(desk().benchmark, task.id, request.form["reason"], variant=variant, **_how())
    return _onward(task.id, later)


@_edit
def undo(task: Task, variant: str) -> None:
    review.undo(desk().benchmark, task.id, **_how())


@_edit
def check(task: Task, variant: str) -> None:
    if not desk().checker.is_busy(task.id):
        desk().checker.start(task.id)


def _picked(task: Task, ids: Sequence[str]) -> list[str]:
    numbers = request.form.getlist("case", int)
    # Against another stamp the numbers mean nothing, and the edit will be refused for that.
    if not numbers or (
        request.form["seen"] == task.stamp and not set(numbers) <= set(range(len(ids)))
    ):
        raise InputError("No case is ticked.", "Tick those that should not be graded.")
    return [ids[number] for number in numbers if 0 <= number < len(ids)]


def _onward(task_id: str, later: str | None) -> str:
    """To the task's next description that awaits review, else to the next task."""
    for one in task_named(task_id).tellings:
        if one.state in ("draft", "failed"):
            return link("pages.task", task_id=task_id, variant=one.variant, done=task_id)
    return (
        link("pages.task", task_id=later, done=task_id)
        if later
        else link("pages.queue", done=task_id)
    )
