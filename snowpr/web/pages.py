"""The review app's pages: the queue, a task, and one of its files."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import get_args

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from snowpr.checks import TEXT_CHECKS
from snowpr.checks.caveats import caveats_of
from snowpr.errors import Conflict, SnowPRError
from snowpr.git.command import GitError
from snowpr.git.diffs import line_edits
from snowpr.records.hardening import HardenedTest
from snowpr.records.review import MAIN
from snowpr.records.task import State, Task
from snowpr.review import hardened, proofs
from snowpr.review.editor import last_undoable
from snowpr.review.preview import preview
from snowpr.review.queue import WAITING, QueueRow
from snowpr.storage.files import decode
from snowpr.web.context import (
    context,
    current_filter,
    optional_task,
    render_page,
    require_task,
    reviewer,
)
from snowpr.web.diffs import Side

routes = Blueprint("pages", __name__)
_PAGE_SIZE = 100


@routes.get("/")
def queue() -> str:
    rows, queue_filter = context().queue.rows(), current_filter()
    in_any_state = list(filter(replace(queue_filter, state="all").matches, rows))
    shown = list(filter(queue_filter.matches, in_any_state))
    start = max(request.args.get("start", 0, int), 0)
    states = Counter(row.state for row in in_any_state)
    tabs = [state for state in get_args(State) if states[state] or state == queue_filter.state]
    return render_page(
        "queue.html",
        rows=shown[start : start + _PAGE_SIZE],
        previous_start=max(start - _PAGE_SIZE, 0) if start else None,
        next_start=start + _PAGE_SIZE if shown[start + _PAGE_SIZE :] else None,
        queue_filter=queue_filter,
        funnel=context().queue.funnel(rows),
        tabs={WAITING: sum(row.is_waiting for row in in_any_state)}
        | {state: states[state] for state in tabs}
        | {"all": len(in_any_state)},
        areas=sorted({row.area for row in rows if row.area}),
        languages=sorted({name for row in rows for name in row.languages}),
        has_examples=context().benchmark.home.examples.is_dir(),
        **_just_decided(),
    )


@routes.get("/tasks/<task_id>")
def task(task_id: str) -> str:
    return task_page(require_task(task_id))


def task_page(
    task: Task, problem: SnowPRError | None = None, unsaved_text: str | None = None
) -> str:
    """Renders a task's page. `unsaved_text` is a description that could not be saved."""
    app, name = context(), request.args.get("variant", MAIN)
    shown, rows = task.with_variant(name if name in task.variants else MAIN), app.queue.rows()
    text = shown.description.text if unsaved_text is None else unsaved_text
    try:
        sides = app.diffs.excerpts(task.trees)
    except GitError as error:
        sides, problem = {}, problem or error
    results = shown.checks.results if shown.checks else {}
    other_checks = {check: result for check, result in results.items() if check not in TEXT_CHECKS}
    last_edit = None if (position := last_undoable(task)) is None else task.log[position]
    # Without its name, a text that was meant for a variant would next be saved over the main one.
    new_name = request.form.get("name") or (name if name != shown.variant else "")
    previous_id, next_id = neighbours(rows, task.id)
    return render_page(
        "task.html",
        task=task,
        shown=shown,
        text=text,
        new_name="" if unsaved_text is None else new_name,
        preview=preview(app.benchmark, task, text),
        results=results,
        warnings=[warning for result in other_checks.values() for warning in result.warnings],
        failures=[check for check, result in other_checks.items() if result.status == "fail"],
        caveats=caveats_of(shown) if shown.state in ("draft", "approved") else {},
        proofs=proofs,
        hardened=hardened,
        hardened_code=partial(_added_code, task) if sides else lambda test: test.files,
        graded=case_numbers(task),
        opinions=app.benchmark.opinions_of(task.id),
        sides=sides,
        areas=sorted({row.area for row in rows if row.area}),
        waiting=sum(row.is_waiting for row in filter(current_filter().matches, rows)),
        previous_id=previous_id,
        next_id=next_id,
        undoable=last_edit if last_edit and last_edit.reviewer == reviewer() else None,
        is_checking=app.checker.is_busy(task.id),
        check_error=app.checker.fault(task.id),
        problem=problem,
        has_conflict=unsaved_text is not None and isinstance(problem, Conflict),
        **_just_decided(),
    )


@routes.get("/tasks/<task_id>/<any(fix, tests):side>/<int:position>")
def file(task_id: str, side: Side, position: int) -> str:
    diff = context().diffs.whole_file(require_task(task_id).trees, side, position) or abort(404)
    return render_page("file.html", file=diff, task_id=task_id)


@routes.get("/tasks/<task_id>/stamp")
def stamp(task_id: str) -> ResponseReturnValue:
    return {"checking": context().checker.is_busy(task_id), "stamp": require_task(task_id).stamp}


@routes.post("/tasks/<task_id>/preview")
def text_checks(task_id: str) -> str:
    result = preview(
        context().benchmark, require_task(task_id), request.form["text"].replace("\r\n", "\n")
    )
    return render_page("text_checks.html", preview=result)


@routes.app_errorhandler(SnowPRError)
@routes.app_errorhandler(HTTPException)
def error_page(error: SnowPRError | HTTPException) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return render_page("error.html", message=error.description), error.code or 500
    return render_page("error.html", message=str(error)), 400


def neighbours(rows: list[QueueRow], task_id: str) -> tuple[str | None, str | None]:
    """Returns the previous and next task within the filter. After the last comes the first."""
    ids = [row.id for row in filter(current_filter().matches, rows)]
    position = ids.index(task_id) if task_id in ids else None
    others = ids if position is None else ids[position + 1 :] + ids[:position]
    return (others[-1], others[0]) if others else (None, None)


def case_numbers(task: Task) -> dict[str, int]:
    """Numbers the graded cases for forms, since an id may hold what a browser would alter."""
    return {key: number for number, key in enumerate(sorted(task.graded_ids))}


def _added_code(task: Task, test: HardenedTest) -> dict[str, str]:
    """Returns, by path, the lines that a hardened test adds to the hidden tests."""
    merged = context().benchmark.store.tree(task.trees.merged)
    return {
        path: decode(b"".join(line_edits(merged.read(path), text.encode()).added))
        for path, text in test.files.items()
    }


def _just_decided() -> dict[str, object]:
    """Returns the values for the notice of the reviewer's last decision, while it can be undone."""
    task = optional_task(request.args.get("done", ""))
    last = task.log[-1] if task and task.log else None
    if not (task and last and last.action in ("approve", "reject") and last.reviewer == reviewer()):
        return {}
    caveats = caveats_of(task.with_variant(last.variant)) if last.action == "approve" else {}
    labels = (caveat.label.lower() for caveat in caveats.values())
    return {"done": task, "done_caveats": "; ".join(labels)}
