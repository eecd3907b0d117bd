"""describe, set-aside, label, resolve, approve, reject and undo."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snowpr.cli.options import (
    completing,
    json_option,
    open_benchmark,
    reviewer_options,
    revision_option,
    task_argument,
    variant_option,
)
from snowpr.cli.output import Reply, progress, reply

if TYPE_CHECKING:
    from snowpr.records.base import Decider
    from snowpr.records.task import Task


@click.command()
@task_argument
@click.option("--file", metavar="F", help="The new text; - reads standard input.")
@variant_option
@click.option("--remove", is_flag=True, help="Remove the variant that --variant names.")
@revision_option
@reviewer_options
@json_option
def describe(task_id: str, file: str | None, remove: bool, as_json: bool, **how: Any) -> int:
    """Replace a task's description or add a variant, and check it.

    Exits with 0 whatever the checks say.
    """
    from snowpr import review
    from snowpr.storage.files import read_text

    if remove == bool(file):
        raise click.UsageError("Give either --file or --remove.")
    if file is None:
        return reply(_about(review.remove_variant(open_benchmark(), task_id, **how)), as_json)
    text = read_text(Path("/dev/stdin" if file == "-" else file))
    return reply(_about(review.describe(open_benchmark(), task_id, text, **how)), as_json)


@click.command()
@task_argument
@click.option("--area", metavar="NAME", help="Its area. An empty name goes back to the mined one.")
@click.option(
    "--difficulty",
    type=click.Choice(["easy", "medium", "hard", "unrated"]),
    help="How hard you rate it.",
)
@reviewer_options
@json_option
def label(task_id: str, as_json: bool, **how: Any) -> int:
    """Set a task's area or difficulty."""
    from snowpr import review

    return reply(_about(review.label(open_benchmark(), task_id, **how)), as_json)


@click.command()
@task_argument
@reviewer_options
@json_option
def undo(task_id: str, as_json: bool, **how: Any) -> int:
    """Take back your last edit or decision on a task."""
    from snowpr import review

    return reply(_about(review.undo(open_benchmark(), task_id, **how)), as_json)


@click.command("set-aside")
@task_argument
@click.argument("cases", nargs=-1, required=True, metavar="CASE...")
@click.option("--reason", default="", metavar="TEXT", help="Why they should not be graded.")
@click.option("--undo", is_flag=True, help="Grade them again.")
@reviewer_options
@json_option
def set_aside(
    task_id: str, cases: tuple[str, ...], reason: str, undo: bool, as_json: bool, **how: Any
) -> int:
    """Take cases out of a task, and check it again.

    A CASE is an id, or its last part. Without parameters it stands for all of them.
    """
    from snowpr import review
    from snowpr.pipeline.build import check

    benchmark = open_benchmark()
    if undo:
        task = review.take_back(benchmark, task_id, cases, **how)
    else:
        task = review.set_aside(benchmark, task_id, cases, reason, **how)
    return reply(_about(check(benchmark, [task.id], progress=progress)[0]), as_json)


@click.command()
@task_argument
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
@click.argument("ids", nargs=-1, required=True, metavar="ID...", shell_complete=completing("tasks"))
@variant_option
@revision_option
@reviewer_options
@json_option
def approve(ids: tuple[str, ...], as_json: bool, **how: Any) -> int:
    """Approve tasks that pass every check.

    If one of them cannot be approved, it approves none and exits with 1.
    """
    from snowpr import review
    from snowpr.cli.documents import task_document
    from snowpr.cli.views.task import step_for

    tasks = review.approve(open_benchmark(), ids, **how)
    document = [task_document(task) for task in tasks]
    lines = [*map(_state, tasks)]
    unaudited = " ".join(task.id for task in tasks if task.audit is None)
    notes = [f"Not audited as they are now: {unaudited}. `snowpr audit` does that."]
    return reply(
        Reply(document, lambda: lines, step_for(tasks[-1]), notes if unaudited else []), as_json
    )


@click.command()
@task_argument
@click.option("--reason", required=True, metavar="TEXT", help="Why it makes no fair task.")
@variant_option
@revision_option
@reviewer_options
@json_option
def reject(task_id: str, reason: str, as_json: bool, **how: Any) -> int:
    """Keep a task out of releases, or retire it from the next."""
    from snowpr import review

    return reply(_about(review.reject(open_benchmark(), task_id, reason, **how)), as_json)


def _about(task: "Task") -> Reply:
    from snowpr.cli.documents import task_document
    from snowpr.cli.views.task import concern_lines, step_for

    act = task.log[-1]
    lines = [_state(task), f"  Logged: {act.action} {act.detail}".rstrip(), *concern_lines(task)]
    return Reply(task_document(task), lambda: lines, step_for(task))


def _state(task: "Task") -> str:
    return f"{task.id}: {task.state}" + f" (variant {task.variant})" * (task.variant != "main")
