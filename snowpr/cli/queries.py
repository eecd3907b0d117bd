"""The commands that only read: `status`, `changes`, `tasks`, `show` and `sql`."""

from pathlib import Path

import click

from snowpr.cli.options import completing, json_option, open_benchmark
from snowpr.cli.output import Reply, reply, table
from snowpr.words import count


@click.command()
@json_option
def status(as_json: bool) -> int:
    """Count the changes and tasks at each step, from mining to releases."""
    from snowpr.cli.views.funnel import funnel_lines, step_after
    from snowpr.pipeline.results.funnel import funnel

    totals = funnel(open_benchmark())
    return reply(Reply(totals, lambda: funnel_lines(totals), step_after(totals)), as_json)


@click.command()
@json_option
def changes(as_json: bool) -> int:
    """List the mined changes, newest first."""
    from snowpr.cli.documents import change_document
    from snowpr.cli.views.funnel import changes_lines

    benchmark = open_benchmark()
    mined, opinions = benchmark.changes.all(), benchmark.opinions()
    step = "`snowpr show ID` explains one." if mined else "`snowpr mine` finds them."
    document = (
        [change_document(change, opinions[change.id]) for change in mined] if as_json else None
    )
    return reply(Reply(document, lambda: changes_lines(mined, opinions), step), as_json)


@click.command()
@json_option
def tasks(as_json: bool) -> int:
    """List the tasks, each with its state."""
    from snowpr.cli.documents import opinions_document, task_document
    from snowpr.cli.views.task import tasks_lines

    benchmark = open_benchmark()
    stored = benchmark.tasks.all()
    step = "`snowpr show ID` explains one." if stored else "`snowpr build` makes them."
    document = [
        task_document(task) | opinions_document(benchmark.opinions_of(task.id)) for task in stored
    ]
    return reply(Reply(document, lambda: tasks_lines(stored), step), as_json)


@click.command()
@click.argument("task_id", metavar="ID", shell_complete=completing("tasks"))
@json_option
def show(task_id: str, as_json: bool) -> int:
    """Explain one task, or why a change was dropped.

    An ID is the id of a task or a change, or the number of its PR, here and in every other command.
    """
    from snowpr.benchmark.lookup import find
    from snowpr.cli.documents import opinions_document, task_document, unbuilt_document
    from snowpr.cli.views.task import change_lines, next_step_for, task_lines
    from snowpr.records.task import Task

    benchmark = open_benchmark()
    found = find(benchmark, task_id)
    opinions = benchmark.opinions_of(found.id)
    if isinstance(found, Task):
        change = benchmark.changes.find(found.id)
        drop = change and (change.history_drop or change.own_drop)
        notes = [f"Mining now drops it by `{drop.rule}`. {drop.evidence}"] if drop else []
        document = task_document(found, with_diffs=True) | opinions_document(opinions)
        step = next_step_for(found, benchmark.home)
        result = Reply(document, lambda: task_lines(found, opinions), step, notes)
    else:
        step = "`snowpr changes` lists the others." if found.drop else f"`snowpr draft {found.id}`"
        if opinions.rejected_by and not found.drop:
            step += " builds it regardless."
        result = Reply(
            unbuilt_document(found, opinions), lambda: change_lines(found, opinions), step
        )
    return reply(result, as_json)


@click.command()
@click.argument("text", metavar="QUERY")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write the rows to a .csv or .parquet file.",
)
@json_option
def sql(text: str, out: Path | None, as_json: bool) -> int:
    """Run an SQL query on all records, with DuckDB.

    The tables are changes, judgements, inspections, tasks, cases, checks, findings, decisions,
    log, releases, trials and marks.
    """
    from snowpr.pipeline.results.sql import query

    result = query(open_benchmark(), text, out)
    step = "`snowpr show ID` explains a task or a change."
    if out:
        message = f"Wrote {count(len(result.rows), 'row')} to {out}"
        written = {"out": out, "rows": len(result.rows)}
        return reply(Reply(written, lambda: [message], step, result.notes), as_json)
    document = [dict(zip(result.columns, row, strict=True)) for row in result.rows]
    rows = [result.columns, *result.rows]
    return reply(Reply(document, lambda: table(rows), step, result.notes), as_json)
