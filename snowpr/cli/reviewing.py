"""A reviewer's commands, which edit a task or decide on it."""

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
@click.option(
    "--file", metavar="F", help="The file with the new description. `-` reads standard input."
)
@variant_option
@click.option("--remove", is_flag=True, help="Remove the variant that --variant names.")
@revision_option
@reviewer_options
@json_option
def describe(task_id: str, file: str | None, remove: bool, as_json: bool, **options: Any) -> int:
    """Replace a task's description or add a variant, and check it.

    Exits with 0 whatever the checks say.
    """
    from snowpr import review
    from snowpr.grading.private_cases import asks_for_private
    from snowpr.pipeline.build import check
    from snowpr.storage.files import read_text

    if remove == bool(file):
        raise click.UsageError("Give either --file or --remove.")
    if file is None:
        return reply(
            _task_reply(review.remove_variant(open_benchmark(), task_id, **options)), as_json
        )
    text = read_text(Path("/dev/stdin" if file == "-" else file))
    benchmark = open_benchmark()
    task = review.describe(benchmark, task_id, text, **options)
    if task.variant == "main" and asks_for_private(task):
        # It asks for a private name, which brings back the cases that need it.
        task = check(benchmark, [task.id], progress=progress)[0]
    return reply(_task_reply(task), as_json)


@click.command()
@task_argument
@click.option(
    "--area",
    metavar="NAME",
    help="The task's area. An empty name goes back to the one that was mined.",
)
@click.option(
    "--difficulty",
    type=click.Choice(["easy", "medium", "hard", "unrated"]),
    help="How hard you rate it.",
)
@reviewer_options
@json_option
def label(task_id: str, as_json: bool, **options: Any) -> int:
    """Set a task's area or difficulty."""
    from snowpr import review

    return reply(_task_reply(review.label(open_benchmark(), task_id, **options)), as_json)


@click.command()
@task_argument
@reviewer_options
@json_option
def undo(task_id: str, as_json: bool, **options: Any) -> int:
    """Take back your last edit or decision on a task."""
    from snowpr import review

    return reply(_task_reply(review.undo(open_benchmark(), task_id, **options)), as_json)


@click.command("set-aside")
@task_argument
@click.argument("cases", nargs=-1, required=True, metavar="CASE...")
@click.option("--reason", default="", metavar="TEXT", help="Why they should not be graded.")
@click.option(
    "--undo",
    is_flag=True,
    help="Put the cases back into grading, also if they need a private name.",
)
@reviewer_options
@json_option
def set_aside(
    task_id: str, cases: tuple[str, ...], reason: str, undo: bool, as_json: bool, **options: Any
) -> int:
    """Take cases out of a task's grading, and check it again.

    A CASE is a case's id, or its last part. A test's name without parameters stands for all of
    that test's cases.
    """
    from snowpr import review
    from snowpr.pipeline.build import check

    benchmark = open_benchmark()
    if undo:
        task = review.take_back(benchmark, task_id, cases, **options)
    else:
        task = review.set_aside(benchmark, task_id, cases, reason, **options)
    return reply(_task_reply(check(benchmark, [task.id], progress=progress)[0]), as_json)


@click.command()
@task_argument
@click.argument("finding")
@click.option("--reason", required=True, metavar="TEXT", help="Why the task is sound anyway.")
@reviewer_options
@json_option
def resolve(
    task_id: str, finding: str, reason: str, reviewer: str | None, by: "Decider", as_json: bool
) -> int:
    """Record that a finding of the audit does not block a task.

    FINDING is the finding's id, which `snowpr show ID` lists.
    """
    from snowpr import review

    task = review.resolve(open_benchmark(), task_id, finding, reason, reviewer, by)
    return reply(_task_reply(task), as_json)


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...", shell_complete=completing("tasks"))
@variant_option
@revision_option
@reviewer_options
@json_option
def approve(ids: tuple[str, ...], as_json: bool, **options: Any) -> int:
    """Approve tasks that pass every check.

    If one of them cannot be approved, it approves none and exits with 1.
    """
    from snowpr import review
    from snowpr.checks.caveats import caveat_notes, ids_by_caveat
    from snowpr.cli.documents import task_document
    from snowpr.cli.views.task import next_step_for

    benchmark = open_benchmark()
    tasks = review.approve(benchmark, ids, **options)
    document = [task_document(task) for task in tasks]
    lines = [*map(_state_line, tasks)]
    notes = caveat_notes(ids_by_caveat(tasks), len(tasks))
    step = next_step_for(tasks[-1], benchmark.home)
    return reply(Reply(document, lambda: lines, step, notes), as_json)


@click.command()
@task_argument
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why it should not be in the benchmark."
)
@variant_option
@revision_option
@reviewer_options
@json_option
def reject(task_id: str, reason: str, as_json: bool, **options: Any) -> int:
    """Keep a task out of releases, or retire it from the next."""
    from snowpr import review

    return reply(_task_reply(review.reject(open_benchmark(), task_id, reason, **options)), as_json)


def _task_reply(task: "Task") -> Reply:
    from snowpr.cli.documents import task_document
    from snowpr.cli.views.task import check_problem_lines, next_step_for

    entry = task.log[-1]
    lines = [
        _state_line(task),
        f"  Logged: {entry.action} {entry.detail}".rstrip(),
        *check_problem_lines(task),
    ]
    return Reply(task_document(task), lambda: lines, next_step_for(task, open_benchmark().home))


def _state_line(task: "Task") -> str:
    variant = "" if task.variant == "main" else f" (variant {task.variant})"
    return f"{task.id}: {task.state}{variant}"
