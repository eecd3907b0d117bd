"""The review app's forms. Each says which state of the task its reviewer saw."""

from collections.abc import Callable, Sequence
from typing import Any, cast, get_args

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue

from snowpr import review
from snowpr.errors import Conflict, InputError, SnowPRError
from snowpr.grading.private_cases import has_other_cases
from snowpr.records.opinion import Difficulty
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.review.preview import preview
from snowpr.web.context import context, link, require_task, reviewer
from snowpr.web.pages import case_numbers, neighbours, task_page

routes = Blueprint("actions", __name__)

Handler = Callable[[Task, str], str | None]
"""Takes the task and the variant, and may return the URL to go to next."""
_HANDLERS: dict[str, Handler] = {}


@routes.post("/tasks/<task_id>/do/<action>")
def submit(task_id: str, action: str) -> ResponseReturnValue:
    task, variant = require_task(task_id), request.args.get("variant", MAIN)
    try:
        url = (_HANDLERS.get(action) or abort(404))(task, variant)
    except SnowPRError as error:
        code = 409 if isinstance(error, Conflict) else 400
        return task_page(require_task(task_id), error, request.form.get("text")), code
    if has_other_cases(updated := require_task(task_id), task):
        context().checker.start(task_id)
    shown = variant if variant in updated.variants else MAIN
    return redirect(url or link("pages.task", task_id=task_id, variant=shown), 303)


def _action(function: Handler) -> Handler:
    """Registers a handler for the action that has its name."""
    _HANDLERS[function.__name__] = function
    return function


def _reviewer_args() -> dict[str, Any]:
    return {"reviewer": reviewer(), "seen": request.form["seen"]}


@_action
def describe(task: Task, variant: str) -> str | None:
    text = review.normalize_text(request.form["text"])
    if word := request.form.get("add"):
        text = preview(context().benchmark, task, text).additions.get(
            word.replace("\r\n", "\n"), text
        )
    edited_variant, name = variant, request.form.get("name", "").strip()
    if name or "copy" in request.form:
        variant = name
        if variant in (MAIN, *task.variants):
            raise InputError(f"There is a variant {variant} already.", "Choose another name.")
    review.describe(context().benchmark, task.id, text, variant=variant, **_reviewer_args())
    return link("pages.task", task_id=task.id, variant=variant, saved=edited_variant)


@_action
def remove(task: Task, variant: str) -> None:
    review.remove_variant(context().benchmark, task.id, variant, **_reviewer_args())


@_action
def label(task: Task, variant: str) -> None:
    area, level = request.form["area"], request.form.get("difficulty", "unrated")
    level = level if level in get_args(Difficulty) else "unrated"
    only_area_changed = area != task.area and level == (task.labels.difficulty or "unrated")
    review.label(
        context().benchmark,
        task.id,
        area=None if area == task.area else area,
        difficulty=None if only_area_changed else cast(Difficulty, level),
        **_reviewer_args(),
    )


@_action
def set_aside(task: Task, variant: str) -> None:
    cases, reason = _ticked_cases(task, list(case_numbers(task))), request.form["reason"]
    review.set_aside(context().benchmark, task.id, cases, reason, **_reviewer_args())


@_action
def take_back(task: Task, variant: str) -> None:
    cases = _ticked_cases(task, [case.id for case in task.returnable])
    review.take_back(context().benchmark, task.id, cases, **_reviewer_args())


@_action
def resolve(task: Task, variant: str) -> None:
    finding, reason = request.form["finding"], request.form["reason"]
    review.resolve(context().benchmark, task.id, finding, reason, **_reviewer_args())


@_action
def approve(task: Task, variant: str) -> str:
    _, next_id = neighbours(context().queue.rows(), task.id)
    review.approve(context().benchmark, [task.id], variant=variant, **_reviewer_args())
    return _next_url(task.id, next_id)


@_action
def reject(task: Task, variant: str) -> str:
    _, next_id = neighbours(context().queue.rows(), task.id)
    review.reject(
        context().benchmark, task.id, request.form["reason"], variant=variant, **_reviewer_args()
    )
    return _next_url(task.id, next_id)


@_action
def undo(task: Task, variant: str) -> None:
    review.undo(context().benchmark, task.id, **_reviewer_args())


@_action
def check(task: Task, variant: str) -> None:
    if not context().checker.is_busy(task.id):
        context().checker.start(task.id)


def _ticked_cases(task: Task, ids: Sequence[str]) -> list[str]:
    numbers = request.form.getlist("case", int)
    # If the task has changed the numbers mean nothing, and the edit will be refused as a conflict.
    if not numbers or (
        request.form["seen"] == task.stamp and not set(numbers) <= set(range(len(ids)))
    ):
        raise InputError("No case is ticked.", "Tick those that should not be graded.")
    return [ids[number] for number in numbers if 0 <= number < len(ids)]


def _next_url(task_id: str, next_id: str | None) -> str:
    """Returns the URL of the task's next description that awaits review, or of the next task."""
    for version in require_task(task_id).all_variants:
        if version.state in ("draft", "failed"):
            return link("pages.task", task_id=task_id, variant=version.variant, done=task_id)
    return link("pages.task" if next_id else "pages.queue", task_id=next_id, done=task_id)
