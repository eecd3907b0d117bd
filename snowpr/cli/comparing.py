"""The command `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snowpr.cli.options import Finite, completing, json_option, repeatable_option
from snowpr.cli.output import Reply, progress, reply
from snowpr.cli.reporting import gap_option, release_filter_option, sources_argument

if TYPE_CHECKING:
    from snowpr.records.rubric import Detector

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command()
@click.argument("a", shell_complete=completing("agents"))
@click.argument("b", shell_complete=completing("agents"))
@sources_argument
@click.option(
    "--metric",
    type=click.Choice(["pass", "coverage", "design", "explanation"]),
    default="pass",
    help="What to compare: pass rates, checklist coverage, or a model's judgement of design or "
    "explanation.  [default: pass]",
)
@click.option(
    "--fail-if",
    type=click.Choice(["worse", "not-better"]),
    help="Exit with 1 if A is shown to be worse (`worse`), or unless it is shown to be better "
    "(`not-better`).",
)
@repeatable_option(
    "--detector",
    "detectors",
    type=click.Choice(["keywords", "structure", "judge"]),
    help="With --metric coverage, count only the concerns that have this detector. Repeatable.",
)
@click.option(
    "--baseline",
    type=_FILE,
    metavar="FILE",
    help="Exit with 1 if A's coverage is below the one that --save-baseline stored in FILE.",
)
@click.option(
    "--tolerance",
    type=Finite(min=0, max=100),
    default=0,
    metavar="POINTS",
    help="How many percentage points A's coverage may be below the baseline.  [default: 0]",
)
@click.option(
    "--save-baseline",
    type=_FILE,
    metavar="FILE",
    help="Store A's coverage in FILE as a baseline, unless a gate fails.",
)
@release_filter_option
@gap_option
@json_option
def compare(
    a: str,
    b: str,
    sources: tuple[str, ...],
    metric: Any,
    fail_if: str | None,
    detectors: "tuple[Detector, ...]",
    baseline: Path | None,
    tolerance: float,
    save_baseline: Path | None,
    release: str | None,
    gaps: tuple[float, ...],
    as_json: bool,
) -> int:
    """Compare agent A with agent B, task by task.

    The trials come from each SOURCE, as for `snowpr report`, or else from this benchmark.

    Exits with 1 if a gate fails, with 2 if the agents have too few tasks in common, and with 3 if
    errors keep it from deciding.
    """
    from snowpr.pipeline.results.compare import Gates, apply_gates, compare_agents
    from snowpr.pipeline.results.report import benchmark_here
    from snowpr.reports.baselines import require_writable_baseline
    from snowpr.reports.selection import select
    from snowpr.storage.names import plain_name

    if metric != "coverage" and (detectors or baseline or save_baseline):
        raise click.UsageError("--detector and the baselines go with --metric coverage.")
    if save_baseline:
        require_writable_baseline(save_baseline, sources)
    a, b = plain_name(a), plain_name(b)
    selection = select(benchmark_here(), sources, (a, b), release)
    comparison = compare_agents(a, b, selection, metric, detectors, gaps, progress)
    gates = Gates(fail_if, baseline, tolerance / 100, save_baseline)
    failed, gate_lines = apply_gates(comparison, (a, b), selection, detectors, gates)
    document = (
        comparison.figures.model_dump()
        | comparison.extra_keys
        | {"failed": failed, "notes": comparison.notes}
    )
    step = "`snowpr report --html FILE` shows the tasks on which they differ."
    result = Reply(
        document, lambda: [*comparison.lines, *gate_lines], step, comparison.notes, failed
    )
    return reply(result, as_json)
