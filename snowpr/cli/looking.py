"""status, changes, tasks and show."""

import click

from snowpr.cli.options import json_option, open_benchmark
from snowpr.cli.output import Reply, reply


@click.command()
@json_option
def status(as_json: bool) -> int:
    """Show the funnel, from changes to releases."""
    from snowpr.cli.views import funnel_lines, step_after
    from snowpr.pipeline.funnel import funnel

    totals = funnel(open_benchmark())
    return reply(Reply(totals, lambda: funnel_lines(totals), step_after(totals)), as_json)


@click.command()
@json_option
def changes(as_json: bool) -> int:
    """List the mined changes, newest first."""
    from snowpr.cli.documents import change_document
    from snowpr.cli.views import changes_lines

    found = open_benchmark().changes.all()
    step = "`snowpr show ID` explains one." if found else "`snowpr mine` finds them."
    document = [change_document(change) for change in found]
    return reply(Reply(document, lambda: changes_lines(found), step), as_json)


@click.command()
@json_option
def tasks(as_json: bool) -> int:
    """List the tasks."""
    from snowpr.cli.documents import task_document
    from snowpr.cli.views import tasks_lines

    found = open_benchmark().tasks.all()
    step = "`snowpr show ID` explains one." if found else "`snowpr build` makes them."
    document = [task_document(task) for task in found]
    return reply(Reply(document, lambda: tasks_lines(found), step), as_json)


@click.command()
@click.argument("given", metavar="ID")
@json_option
def show(given: str, as_json: bool) -> int:
    """Explain one task, or why a change was dropped.

    A PR's number will do for its id, here and in every other command.
    """
    from snowpr.benchmark.lookup import find
    from snowpr.cli.documents import task_document, unbuilt_document
    from snowpr.cli.views import change_lines, step_for, task_lines
    from snowpr.records.task import Task

    benchmark = open_benchmark()
    found = find(benchmark, given)
    if isinstance(found, Task):
        drops = (one.drop for one in benchmark.changes.all() if one.id == found.id)
        notes = [f"Mining now drops it by `{one.rule}`. {one.evidence}" for one in drops if one]
        answer = Reply(task_document(found), lambda: task_lines(found), step_for(found), notes)
    else:
        step = "`snowpr changes` lists the others." if found.drop else f"`snowpr draft {found.id}`"
        answer = Reply(unbuilt_document(found), lambda: change_lines(found), step)
    return reply(answer, as_json)
