"""compare."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snowpr.cli.options import Finite, completing, json_option
from snowpr.cli.output import Reply, progress, reply
from snowpr.cli.reporting import gap_option, release_option, sources_argument

if TYPE_CHECKING:
    from snowpr.records.report import Comparison, Paired
    from snowpr.records.rubric import Aspect, Detector
    from snowpr.reports.selection import Selection

_FILE = click.Path(path_type=Path, dir_okay=False)


@dataclass(frozen=True)
class _Found:
    figures: "Comparison | Paired"
    lines: list[str]
    notes: list[str]
    more: dict[str, object]


@click.command()
@click.argument("a", shell_complete=completing("agents"))
@click.argument("b", shell_complete=completing("agents"))
@sources_argument
@click.option(
    "--metric",
    type=click.Choice(["pass", "coverage", "design", "explanation"]),
    default="pass",
    help="The last two ask the pairwise judge.  [default: pass]",
)
@click.option(
    "--fail-if",
    type=click.Choice(["worse", "not-better"]),
    help="Exit with 1 if A is shown to be worse, or unless it is shown to be better.",
)
@click.option(
    "--detector",
    "detectors",
    multiple=True,
    type=click.Choice(["keywords", "structure", "judge"]),
    help="Count only the concerns that these find.",
)
@click.option(
    "--baseline", type=_FILE, metavar="FILE", help="Exit with 1 if A's coverage is below it."
)
@click.option(
    "--tolerance",
    type=Finite(min=0, max=100),
    default=0,
    metavar="POINTS",
    help="By how much it may be.  [default: 0]",
)
@click.option("--save-baseline", type=_FILE, metavar="FILE", help="Store A's, if no gate fails.")
@release_option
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
    """Hold agent A against agent B, task by task."""
    from snowpr.pipeline.reporting import benchmark_here, require_apart
    from snowpr.reports import baselines, caveats, gate, rivals
    from snowpr.reports.selection import select

    if metric != "coverage" and (detectors or baseline or save_baseline):
        raise click.UsageError("--detector and the baselines go with --metric coverage.")
    require_apart([save_baseline] if save_baseline else [], sources)
    selection = select(benchmark_here(), sources, (a, b), release)
    if metric == "pass":
        found = _passes(a, b, selection, gaps)
    elif metric == "coverage":
        found = _coverage(a, b, selection, detectors)
    else:
        found = _preference(a, b, selection, metric)
    failed, said = gate(found.figures, fail_if) if fail_if else (False, "")
    lines, column, is_lower = [*found.lines], rivals(a, b, selection)[0], False
    if baseline:
        own = baselines.baseline_of(column, detectors)
        is_lower = baselines.held_against(baseline, own, 0)[0]
        is_below, held = baselines.held_against(baseline, own, tolerance / 100)
        failed, said = (
            failed or is_below,
            "The gate fails." if is_below else said or "The gate passes.",
        )
        lines.append(held)
    # Or the tolerance would let it sink a little with every run.
    if save_baseline and not (failed or is_lower):
        lines.append(baselines.save(save_baseline, column, detectors))
    notes = [*selection.notes, *caveats(selection.columns), *found.notes]
    document = found.figures.model_dump() | found.more | {"failed": failed, "notes": notes}
    step = "`snowpr report --html FILE` shows the tasks on which they differ."
    return reply(
        Reply(document, lambda: [*lines, *filter(None, [said])], step, notes, failed), as_json
    )


def _passes(a: str, b: str, selection: "Selection", gaps: tuple[float, ...]) -> _Found:
    from snowpr.reports import contrast, words
    from snowpr.reports.comparing import power

    enough = power([found := contrast(a, b, selection)], gaps)
    assert enough
    lines = [*words.about(found), words.about_power(enough)]
    return _Found(found, lines, [], {"metric": "pass", "tasks_needed": enough.tasks_needed})


def _coverage(a: str, b: str, selection: "Selection", detectors: "tuple[Detector, ...]") -> _Found:
    from snowpr.reports import coverage, rivals, words
    from snowpr.rubrics.checklist import shared_checklist

    if selection.benchmark:
        shared_checklist(selection.benchmark)
    found = coverage.contrast(*rivals(a, b, selection), detectors)
    return _Found(
        found, [*words.about_coverage(found)], [*coverage.warnings(selection, detectors)], {}
    )


def _preference(a: str, b: str, selection: "Selection", aspect: "Aspect") -> _Found:
    from snowpr.pipeline.preferring import prefer
    from snowpr.reports import coverage, words

    found = prefer(a, b, aspect, selection, progress)
    notes = [coverage.same_family(found.judge, *one) for one in found.same_family.items()]
    notes += [coverage.uncalibrated(found.judge, found.uncalibrated)] * bool(found.uncalibrated)
    return _Found(found, [*words.about_preference(found)], notes, {})
