"""What can be looked at."""

from collections import Counter
from typing import get_args

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from snowpr.checks import TEXT_CHECKS
from snowpr.errors import Conflict, SnowPRError
from snowpr.git.command import GitError
from snowpr.records.review import MAIN
from snowpr.records.task import State, Task
from snowpr.review.ledger import undoable
from snowpr.review.preview import preview
from snowpr.review.queue import WAITING, Filter, Row
from snowpr.web.desk import chosen, desk, page, reviewer, task_if_any, task_named
from snowpr.web.diffs import Side

routes = Blueprint("pages", __name__)
_PAGE = 100


@routes.get("/")
def queue() -> str:
    rows, wanted = desk().queue.rows(), chosen()
    narrowed = list(filter(Filter("all", wanted.area, wanted.language, wanted.text).admits, rows))
    shown, start = list(filter(wanted.admits, narrowed)), max(request.args.get("start", 0, int), 0)
    states = Counter(row.state for row in narrowed)
    return page(
        "queue.html",
        rows=shown[start : start + _PAGE],
        earlier=max(start - _PAGE, 0) if start else None,
        later=start + _PAGE if shown[start + _PAGE :] else None,
        wanted=wanted,
        funnel=desk().queue.funnel(rows),
        tabs={WAITING: sum(row.is_waiting for row in narrowed)}
        | {one: states[one] for one in get_args(State) if states[one] or one == wanted.state}
        | {"all": len(narrowed)},
        areas=sorted({row.area for row in rows if row.area}),
        languages=sorted({name for row in rows for name in row.languages}),
        has_examples=desk().benchmark.home.examples.is_dir(),
        done=_done(),
    )


@routes.get("/tasks/<task_id>")
def task(task_id: str) -> str:
    return task_page(task_named(task_id))


def task_page(task: Task, problem: SnowPRError | None = None, typed: str | None = None) -> str:
    """`typed` is a description that could not be saved."""
    own, name = desk(), request.args.get("variant", MAIN)
    told, rows = task.told_as(name if name in task.variants else MAIN), own.queue.rows()
    text = told.description.text if typed is None else typed
    try:
        sides = own.diffs.first(task.trees)
    except GitError as error:
        sides, problem = {}, problem or error
    position, results = undoable(task), told.checks.results if told.checks else {}
    earlier, later = neighbours(rows, task.id)
    return page(
        "task.html",
        task=task,
        told=told,
        text=text,
        # Else a text that was meant for a variant would next be saved over the main one.
        new_name="" if typed is None else request.form.get("name") or name * (name != told.variant),
        preview=preview(own.benchmark, task, text),
        results=results,
        warnings=[
            x for key, one in results.items() if key not in TEXT_CHECKS for x in one.warnings
        ],
        failures=[
            key for key, x in results.items() if key not in TEXT_CHECKS and x.status == "fail"
        ],
        graded=graded_ids(task),
        opinions=own.benchmark.opinions_of(task.id),
        sides=sides,
        areas=sorted({row.area for row in rows if row.area}),
        waiting=sum(row.is_waiting for row in filter(chosen().admits, rows)),
        earlier=earlier,
        later=later,
        undoable=task.log[position]
        if position is not None and task.log[position].reviewer == reviewer()
        else None,
        is_checking=own.checker.is_busy(task.id),
        check_fault=own.checker.fault(task.id),
        problem=problem,
        is_contested=typed is not None and isinstance(problem, Conflict),
        done=_done(),
    )


@routes.get("/tasks/<task_id>/<any(fix, tests):side>/<int:position>")
def file(task_id: str, side: Side, position: int) -> str:
    found = desk().diffs.whole(task_named(task_id).trees, side, position) or abort(404)
    return page("file.html", file=found, task_id=task_id)


@routes.get("/tasks/<task_id>/stamp")
def stamp(task_id: str) -> ResponseReturnValue:
    return {"checking": desk().checker.is_busy(task_id), "stamp": task_named(task_id).stamp}


@routes.post("/tasks/<task_id>/preview")
def text_checks(task_id: str) -> str:
    found = preview(
        desk().benchmark, task_named(task_id), request.form["text"].replace("\r\n", "\n")
    )
    return page("text_checks.html", preview=found)


@routes.app_errorhandler(SnowPRError)
@routes.app_errorhandler(HTTPException)
def failure(error: SnowPRError | HTTPException) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return page("error.html", message=error.description), error.code or 500
    return page("error.html", message=str(error)), 400


def neighbours(rows: list[Row], task_id: str) -> tuple[str | None, str | None]:
    """Within the filter. After its last task comes its first."""
    ids = [row.id for row in filter(chosen().admits, rows)]
    position = ids.index(task_id) if task_id in ids else None
    others = ids if position is None else ids[position + 1 :] + ids[:position]
    return (others[-1], others[0]) if others else (None, None)


def graded_ids(task: Task) -> dict[str, int]:
    """A form names a case by number, since an id may hold what a browser would alter."""
    return {key: number for number, key in enumerate(sorted(task.graded_ids))}


def _done() -> Task | None:
    """The task that the reviewer has just decided and left, while that can be undone."""
    task = task_if_any(request.args.get("done", ""))
    last = task.log[-1] if task and task.log else None
    is_decision = last and last.action in ("approve", "reject") and last.reviewer == reviewer()
    return task if is_decision else None
