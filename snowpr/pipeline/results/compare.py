"""`compare`: two agents by one metric, and the gates that CI sets on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from snowpr.errors import SnowPRError
from snowpr.progress import Progress
from snowpr.records.report import Comparison, Paired
from snowpr.records.rubric import Aspect, Detector
from snowpr.reports import baselines, contrast, coverage, rivals, words
from snowpr.reports.comparing import power
from snowpr.reports.gates import gate
from snowpr.reports.grid import common_cells
from snowpr.reports.notes import caveats
from snowpr.reports.selection import Selection
from snowpr.rubrics.checklist import shared_checklist


@dataclass(frozen=True)
class Compared:
    figures: Comparison | Paired
    lines: list[str]
    notes: list[str]
    more: dict[str, object]
    """What the JSON document holds beside the figures."""


@dataclass(frozen=True)
class Gates:
    fail_if: str | None
    baseline: Path | None
    tolerance: float
    save_baseline: Path | None


def compared(
    a: str,
    b: str,
    selection: Selection,
    metric: Literal["pass", "coverage"] | Aspect,
    detectors: Sequence[Detector],
    gaps: Sequence[float],
    progress: Progress,
) -> Compared:
    if metric == "pass":
        found = _passes(a, b, selection, gaps)
    elif metric == "coverage":
        found = _coverage(a, b, selection, detectors)
    else:
        found = _preference(a, b, selection, metric, progress)
    notes = [*selection.notes, *caveats(selection.columns), *found.notes]
    # Of the figures, only those of pass rates count the tasks that the two do not share.
    if metric != "pass" and (left := words.left_out(contrast(a, b, selection))):
        notes.append(f"Tasks left out: {left}.")
    return replace(found, lines=[*found.lines, *selection.warnings], notes=notes)


def gated(
    found: Compared,
    agents: tuple[str, str],
    selection: Selection,
    detectors: Sequence[Detector],
    gates: Gates,
) -> tuple[bool, list[str]]:
    """Whether a gate fails, and that in words."""
    column, other = rivals(*agents, selection)
    lines, said, failed, is_lower = [], "", False, False
    if gates.baseline:
        own = baselines.baseline_of(column, detectors)
        is_lower = baselines.held_against(gates.baseline, own, 0)[0]
        failed, held = baselines.held_against(gates.baseline, own, gates.tolerance)
        lines, said = [held], "The gate fails." if failed else "The gate passes."
    if gates.fail_if and not failed:
        try:
            failed, said = gate(found.figures, column, other, gates.fail_if)
        except SnowPRError as refusal:
            # What it misses may be among the trials that were left out.
            refusal.message = " ".join([refusal.message, *selection.notes])
            raise
    # Or the tolerance would let it sink a little with every run.
    if gates.save_baseline and not (failed or is_lower):
        lines.append(baselines.save(gates.save_baseline, column, detectors))
    return failed, [*lines, *filter(None, [said])]


def _passes(a: str, b: str, selection: Selection, gaps: Sequence[float]) -> Compared:

    enough = power([found := contrast(a, b, selection)], gaps)
    assert enough
    lines = [*words.about(found), words.about_power(enough)]
    return Compared(found, lines, [], {"metric": "pass", "tasks_needed": enough.tasks_needed})


def _coverage(a: str, b: str, selection: Selection, detectors: Sequence[Detector]) -> Compared:

    if selection.benchmark:
        shared_checklist(selection.benchmark)
    found = coverage.contrast(*rivals(a, b, selection), detectors)
    notes = [*coverage.warnings(selection, detectors)]
    if bare := len(common_cells(*rivals(a, b, selection))) - found.tasks - found.unscored:
        notes.append(f"Tasks that are left out, as they have no such concerns: {bare:,}.")
    return Compared(found, [*words.about_coverage(found)], notes, {})


def _preference(
    a: str, b: str, selection: Selection, aspect: Aspect, progress: Progress
) -> Compared:
    # It brings the model client, which the other metrics do without.
    from snowpr.pipeline.results.pairwise import prefer

    found = prefer(a, b, aspect, selection, progress)
    notes = [coverage.same_family(found.judge, *one) for one in found.same_family.items()]
    notes += [coverage.uncalibrated(found.judge, found.uncalibrated)] * bool(found.uncalibrated)
    cells = [cell for pair in common_cells(*rivals(a, b, selection)).values() for cell in pair]
    judged = found.wins + found.losses + found.ties
    if unjudged := sum(cell.trials for cell in cells) - 2 * judged:
        why = "they have no counterpart or no submission, or the judge failed on their task"
        notes.append(f"Trials that are left out, as {why}: {unjudged:,}.")
    return Compared(found, [*words.about_preference(found)], notes, {})
