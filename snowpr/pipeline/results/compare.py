"""`compare`: compares two agents by one metric, and applies the gates that CI sets on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from snowpr.errors import SnowPRError
from snowpr.progress import Progress
from snowpr.records.report import Comparison, PairedComparison
from snowpr.records.rubric import Aspect, Detector
from snowpr.reports import agent_pair, baselines, compare_pass_rates, coverage, wording
from snowpr.reports.comparisons import power
from snowpr.reports.gates import check_gate
from snowpr.reports.grid import shared_tasks
from snowpr.reports.notes import trial_caveats
from snowpr.reports.selection import Selection
from snowpr.rubrics.checklist import shared_checklist


@dataclass(frozen=True)
class ComparisonResult:
    figures: Comparison | PairedComparison
    lines: list[str]
    notes: list[str]
    extra_keys: dict[str, object]
    """What the JSON document holds beside the figures."""


@dataclass(frozen=True)
class Gates:
    """The options that make `compare` exit with 1 when an agent has become worse."""

    fail_if: str | None
    baseline: Path | None
    tolerance: float
    save_baseline: Path | None


def compare_agents(
    a: str,
    b: str,
    selection: Selection,
    metric: Literal["pass", "coverage"] | Aspect,
    detectors: Sequence[Detector],
    gaps: Sequence[float],
    progress: Progress,
) -> ComparisonResult:
    if metric == "pass":
        result = _passes(a, b, selection, gaps)
    elif metric == "coverage":
        result = _coverage(a, b, selection, detectors)
    else:
        result = _preference(a, b, selection, metric, progress)
    notes = [*selection.notes, *trial_caveats(selection.agents), *result.notes]
    # Of the figures, only those of pass rates count the tasks that the two do not share.
    if metric != "pass" and (
        left_out := wording.tasks_left_out(compare_pass_rates(a, b, selection))
    ):
        notes.append(f"Tasks left out: {left_out}.")
    return replace(result, lines=[*result.lines, *selection.warnings], notes=notes)


def apply_gates(
    result: ComparisonResult,
    agents: tuple[str, str],
    selection: Selection,
    detectors: Sequence[Detector],
    gates: Gates,
) -> tuple[bool, list[str]]:
    """Returns whether a gate fails, and the lines that say so."""
    column, rival = agent_pair(*agents, selection)
    lines, verdict, failed, is_lower = [], "", False, False
    if gates.baseline:
        current = baselines.baseline_of(column, detectors)
        is_lower = baselines.check_baseline(gates.baseline, current, 0)[0]
        failed, baseline_line = baselines.check_baseline(gates.baseline, current, gates.tolerance)
        lines, verdict = [baseline_line], "The gate fails." if failed else "The gate passes."
    if gates.fail_if and not failed:
        try:
            failed, verdict = check_gate(result.figures, column, rival, gates.fail_if)
        except SnowPRError as refusal:
            # What the gate lacks may be among the trials that were left out.
            refusal.message = " ".join([refusal.message, *selection.notes])
            raise
    # A lower baseline is never saved, or the tolerance would let it sink with every run.
    if gates.save_baseline and not (failed or is_lower):
        lines.append(baselines.save(gates.save_baseline, column, detectors))
    return failed, [*lines, *filter(None, [verdict])]


def _passes(a: str, b: str, selection: Selection, gaps: Sequence[float]) -> ComparisonResult:
    figures = compare_pass_rates(a, b, selection)
    needed = power([figures], gaps)
    assert needed
    lines = [*wording.describe_pass_rates(figures), wording.describe_power(needed)]
    return ComparisonResult(
        figures, lines, [], {"metric": "pass", "tasks_needed": needed.tasks_needed}
    )


def _coverage(
    a: str, b: str, selection: Selection, detectors: Sequence[Detector]
) -> ComparisonResult:
    if selection.benchmark:
        shared_checklist(selection.benchmark)
    figures = coverage.compare_coverage(*agent_pair(a, b, selection), detectors)
    notes = [*coverage.judge_warnings(selection, detectors)]
    shared = len(shared_tasks(*agent_pair(a, b, selection)))
    if without_concerns := shared - figures.tasks - figures.unscored:
        notes.append(
            f"Tasks that are left out, as they have no such concerns: {without_concerns:,}."
        )
    return ComparisonResult(figures, [*wording.describe_coverage(figures)], notes, {})


def _preference(
    a: str, b: str, selection: Selection, aspect: Aspect, progress: Progress
) -> ComparisonResult:
    # Importing it loads the model client, which the other metrics do not need.
    from snowpr.pipeline.results.pairwise import prefer

    figures = prefer(a, b, aspect, selection, progress)
    notes = [
        coverage.same_family_warning(figures.judge, *pair) for pair in figures.same_family.items()
    ]
    if figures.uncalibrated:
        notes.append(coverage.uncalibrated_warning(figures.judge, figures.uncalibrated))
    cells = [cell for pair in shared_tasks(*agent_pair(a, b, selection)).values() for cell in pair]
    judged = figures.wins + figures.losses + figures.ties
    if unjudged := sum(cell.trials for cell in cells) - 2 * judged:
        why = "they have no counterpart or no submission, or the judge failed on their task"
        notes.append(f"Trials that are left out, as {why}: {unjudged:,}.")
    return ComparisonResult(figures, [*wording.describe_preference(figures)], notes, {})
