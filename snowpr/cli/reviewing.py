"""describe, set-aside, resolve, approve and reject."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from snowpr.cli.options import json_option, open_benchmark, reviewer_options
from snowpr.cli.output import Reply, progress, reply

if TYPE_CHECKING:
    from snowpr.records.base import Decider
    from snowpr.records.task import Task


@click.command()
@click.argument("task_id", metavar="ID")
@click.option("--file", required=True, metavar="F", help="The new text; - reads standard input.")
@reviewer_options
@json_option
def describe(task_id: str, file: str, reviewer: str | None, by: "Decider", as_json: bool) -> int:
    """Replace a task's description, and check the new one."""
    from snowpr import review
    from snowpr.home.files import read_text

    text = read_text(Path("/dev/stdin" if file == "-" else file))
    return reply(_about(review.describe(open_benchmark(), task_id, text, reviewer, by)), as_json)


@click.command("set-aside")
@click.argument("task_id", metavar="ID")
@click.argument("cases", nargs=-1, required=True, metavar="CASE...")
@click.option("--reason", default="", metavar="TEXT", help="Why they should not be graded.")
@click.option("--undo", is_flag=True, help="Grade them again.")
@json_option
def set_aside(task_id: str, cases: tuple[str, ...], reason: str, undo: bool, as_json: bool) -> int:
    """Take cases out of a task, and check it again.

    A CASE is an id, or its last part. Without parameters it stands for all of them.
    """
    from snowpr import review
    from snowpr.pipeline.build import check

    benchmark = open_benchmark()
    if undo:
        task = review.take_back(benchmark, task_id, cases)
    else:
        task = review.set_aside(benchmark, task_id, cases, reason)
    return reply(_about(check(benchmark, [task.id], progress=progress)[0]), as_json)


@click.command()
@click.argument("task_id", metavar="ID")
@click.argument("finding")
@click.option("--reason", required=True, metavar="TEXT", help="Why the task is sound anyway.")
@reviewer_options
@json_option
def resolve(
    task_id: str, finding: str, reason: str, reviewer: str | None, by: "Decider", as_json: bool
) -> int:
    """Settle a finding of the audit."""
    from snowpr import review

    task = review.resolve(open_benchmark(), task_id, finding, reason, reviewer, by)
    return reply(_about(task), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@reviewer_options
@json_option
def approve(ids: tuple[str, ...], reviewer: str | None, by: "Decider", as_json: bool) -> int:
    """Approve tasks that pass every check."""
    from snowpr import review
    from snowpr.cli.documents import task_document
    from snowpr.cli.views import step_for

    tasks = review.approve(open_benchmark(), ids, reviewer, by)
    document = [task_document(task) for task in tasks]
    lines = [f"{task.id}: {task.state}" for task in tasks]
    unaudited = " ".join(task.id for task in tasks if task.audit is None)
    notes = [f"Not audited as they are now: {unaudited}. `snowpr audit` does that."]
    return reply(
        Reply(document, lambda: lines, step_for(tasks[-1]), notes if unaudited else []), as_json
    )


@click.command()
@click.argument("task_id", metavar="ID")
@click.option("--reason", required=True, metavar="TEXT", help="Why it makes no fair task.")
@reviewer_options
@json_option
def reject(task_id: str, reason: str, reviewer: str | None, by: "Decider", as_json: bool) -> int:
    """Keep a task out of releases."""
    from snowpr import review

    return reply(_about(review.reject(open_benchmark(), task_id, reason, reviewer, by)), as_json)


def _about(task: "Task") -> Reply:
    from snowpr.cli.documents import task_document
    from snowpr.cli.views import concern_lines, step_for

    lines = [f"{task.id}: {task.state}", *concern_lines(task)]
    return Reply(task_document(task), lambda: lines, step_for(task))
