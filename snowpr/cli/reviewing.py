"""describe, approve and reject."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from snowpr.cli.options import json_option, open_benchmark, reviewer_options
from snowpr.cli.output import Reply, reply

if TYPE_CHECKING:
    from snowpr.records.task import Decider, Task


@click.command()
@click.argument("task_id", metavar="ID")
@click.option("--file", required=True, metavar="F", help="The new text; - reads standard input.")
@json_option
def describe(task_id: str, file: str, as_json: bool) -> int:
    """Replace a task's description."""
    from snowpr import review
    from snowpr.home.files import read_text

    text = read_text(Path("/dev/stdin" if file == "-" else file))
    return reply(_about(review.describe(open_benchmark(), task_id, text)), as_json)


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
    return reply(Reply(document, lambda: lines, step_for(tasks[-1])), as_json)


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
    from snowpr.cli.views import step_for

    return Reply(task_document(task), lambda: [f"{task.id}: {task.state}"], step_for(task))
