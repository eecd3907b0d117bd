"""The command `report`, and the options that `compare` shares with it."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snowpr.cli.options import (
    Finite,
    completing,
    count_option,
    json_option,
    release_option,
    repeatable_option,
)
from snowpr.cli.output import Reply, progress, reply

if TYPE_CHECKING:
    from snowpr.pipeline.results.report import ReportFormat
    from snowpr.records.report import Report

_FILE = click.Path(path_type=Path, allow_dash=True)
_MAX_LISTED_TASKS = 5

sources_argument = click.argument("sources", nargs=-1, metavar="[SOURCE]...")
release_filter_option = release_option(
    help="Count only the trials that were graded against this release."
)
gap_option = repeatable_option(
    "--gap",
    "gaps",
    type=Finite(min=0.1, max=100),
    default=(10, 5),
    metavar="POINTS",
    help="Say how many tasks it takes to detect a gap of this many percentage points. "
    "Repeatable.  [default: 10 and 5]",
)


@click.command()
@sources_argument
@click.option(
    "--html", type=_FILE, metavar="FILE", help="Write a self-contained HTML page, with charts."
)
@click.option("--markdown", type=_FILE, metavar="FILE", help="Write Markdown. `-` prints it.")
@click.option(
    "--csv", type=_FILE, metavar="FILE", help="Write a row for each agent. `-` prints them."
)
@click.option("--share", is_flag=True, help="Leave all code and descriptions out of the HTML page.")
@repeatable_option(
    "--agent",
    "agents",
    shell_complete=completing("agents"),
    metavar="NAME",
    help="Only this agent. Repeatable.",
)
@release_filter_option
@count_option("--k", help="The k of pass@k.  [default: the number of trials that most tasks have]")
@gap_option
@json_option
def report(
    sources: tuple[str, ...],
    html: Path | None,
    markdown: Path | None,
    csv: Path | None,
    share: bool,
    agents: tuple[str, ...],
    release: str | None,
    k: int | None,
    gaps: tuple[float, ...],
    as_json: bool,
) -> int:
    """Say which agent to use, and what it costs.

    A SOURCE is a folder of trials, a Harbor job, a SWE-bench report, or a table of `task`, `agent`
    and `passed`. NAME=SOURCE names its agent. The default is this benchmark's trials.
    """
    from snowpr.pipeline.results.report import benchmark_here, render_report, require_outputs
    from snowpr.reports import build_report
    from snowpr.reports.selection import select
    from snowpr.storage.outputs import write_output

    outputs: dict[ReportFormat, Path | None] = {"html": html, "markdown": markdown, "csv": csv}
    printed = [form for form, path in outputs.items() if str(path) in ("-", "/dev/stdout")]
    files = {form: path for form, path in outputs.items() if path and form not in printed}
    if len(printed) + as_json > 1:
        raise click.UsageError("Only one form can be printed. Give the others a file.")
    require_outputs(list(files.values()), sources)
    selection = select(benchmark_here(), sources, agents, release)
    result = build_report(selection, k, gaps)
    for form, path in files.items():
        write_output(path, render_report(form, result, selection, share))
    for form in printed:
        sys.stdout.buffer.write(render_report(form, result, selection, share))
        # A CSV file has no place for the notes.
        for note in result.notes if form == "csv" else ():
            progress.say(f"Note: {note}")
        return 0
    step = f"Open {html}." if html else "`--html FILE` has charts and every trial."
    step += " `snowpr compare A B` looks at one pair."
    return reply(Reply(result, lambda: report_lines(result), step, result.notes), as_json)


def report_lines(result: "Report", is_brief: bool = False) -> Iterator[str]:
    from snowpr.reports import rendering

    yield from result.conclusion
    slices = () if is_brief else rendering.slices(result)
    for section in (rendering.scores(result), *rendering.details(result), *slices):
        yield f"\n{section.title}"
        rows = [[" ".join(cell.split()) for cell in row] for row in section.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = enumerate(zip(row, widths, strict=True))
            yield "  " + "  ".join(
                cell.ljust(width) if index < section.names else cell.rjust(width)
                for index, (cell, width) in cells
            )
    yield ""
    for title, ids in rendering.extremes(result):
        yield f"{title}: {', '.join(ids)}." if len(ids) <= _MAX_LISTED_TASKS else f"{title}."
