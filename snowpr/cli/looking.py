"""status, changes, tasks, show and sql."""

from pathlib import Path

import click

from snowpr.cli.options import completing, json_option, open_benchmark
from snowpr.cli.output import Reply, reply, table
from snowpr.words import count


@click.command()
@json_option
def status(as_json: bool) -> int:
    """Show the funnel, from changes to releases."""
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
    found, opinions = benchmark.changes.all(), benchmark.opinions()
    step = "`snowpr show ID` explains one." if found else "`snowpr mine` finds them."
    document = [change_document(one, opinions[one.id]) for one in found] if as_json else None
    return reply(Reply(document, lambda: changes_lines(found, opinions), step), as_json)


@click.command()
@json_option
def tasks(as_json: bool) -> int:
    """List the tasks."""
    from snowpr.cli.documents import opinions_document, task_document
    from snowpr.cli.views.task import tasks_lines

    benchmark = open_benchmark()
    found = benchmark.tasks.all()
    step = "`snowpr show ID` explains one." if found else "`snowpr build` makes them."
    document = [task_document(x) | opinions_document(benchmark.opinions_of(x.id)) for x in found]
    return reply(Reply(document, lambda: tasks_lines(found), step), as_json)


@click.command()
@click.argument("given", metavar="ID", shell_complete=completing("tasks"))
@json_option
def show(given: str, as_json: bool) -> int:
    """Explain one task, or why a change was dropped.

    A PR's number will do for its id, here and in every other command.
    """
    from snowpr.benchmark.lookup import find
    from snowpr.cli.documents import opinions_document, task_document, unbuilt_document
    from snowpr.cli.views.task import change_lines, step_for, task_lines
    from snowpr.records.task import Task

    benchmark = open_benchmark()
    found = find(benchmark, given)
    said = benchmark.opinions_of(found.id)
    if isinstance(found, Task):
        change = benchmark.changes.find(found.id)
        drop = change and (change.history_drop or change.own_drop)
        notes = [f"Mining now drops it by `{drop.rule}`. {drop.evidence}"] if drop else []
        document = task_document(found) | opinions_document(said)
        answer = Reply(document, lambda: task_lines(found, said), step_for(found), notes)
    else:
        step = "`snowpr changes` lists the others." if found.drop else f"`snowpr draft {found.id}`"
        step += " builds it regardless." * bool(said.rejected_by and not found.drop)
        answer = Reply(unbuilt_document(found, said), lambda: change_lines(found, said), step)
    return reply(answer, as_json)


@click.command()
@click.argument("text", metavar="QUERY")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write a .csv or .parquet file.",
)
@json_option
def sql(text: str, out: Path | None, as_json: bool) -> int:
    """Query all records with DuckDB.

    The tables are changes, judgements, inspections, tasks, cases, checks, findings, decisions,
    log, releases, trials and marks.
    """
    from snowpr.pipeline.results.sql import query

    answer = query(open_benchmark(), text, out)
    step = "`snowpr show ID` explains a task or a change."
    if out:
        said = f"Wrote {count(len(answer.rows), 'row')} to {out}"
        written = {"out": out, "rows": len(answer.rows)}
        return reply(Reply(written, lambda: [said], step, answer.notes), as_json)
    document = [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]
    rows = [answer.columns, *answer.rows]
    return reply(Reply(document, lambda: table(rows), step, answer.notes), as_json)
