"""The concerns that agents meet. An empty mark is left out, and never counts as unmet."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from statistics import fmean
from typing import get_args

from snowpr import statistics
from snowpr.errors import InputError, MachineError
from snowpr.records.report import ConcernScore, Coverage, CoverageComparison, Tally
from snowpr.records.rubric import Count, Detector, Mark, counted
from snowpr.reports.comparing import verdict_of
from snowpr.reports.grid import Cell, Column, common_cells, is_spoilt
from snowpr.reports.selection import Selection
from snowpr.rubrics.calibration import doubt, standings
from snowpr.rubrics.settings import Settings

DETECTORS: tuple[Detector, ...] = get_args(Detector)


def covered(cell: Cell, detectors: Collection[str] = ()) -> Count | None:
    """None unless every trial has these marks, since those that need no judge are the zeros."""
    counts = [x for one in cell.scored if one.card and (x := counted(one.card.marks, detectors))]
    if len(counts) < len(cell.scored) or not (counts and counts[0].possible):
        return None
    return Count(fmean(one.covered for one in counts), counts[0].possible)


def _overall(cells: Sequence[Cell], detectors: Collection[str] = ()) -> Tally | None:
    counts = [covered(one, detectors) for one in cells if is_due(one, detectors)]
    lacking = counts.count(None)
    return None if is_spoilt(lacking, len(counts) - lacking) else tally(counts)


def tally(counts: Iterable[Count | None]) -> Tally | None:
    if not (known := [one for one in counts if one]):
        return None
    return Tally(
        tasks=len(known),
        covered=sum(x.covered for x in known),
        possible=sum(x.possible for x in known),
    )


def coverage(column: Column, selection: Selection) -> Coverage | None:
    cells = list(column.scored.values())
    if not (due := [one for cell in cells for one in cell.scored if one.has_checklist]):
        return None
    known, concerns = standings(selection.benchmark.home) if selection.benchmark else [], []
    parts = {one: _overall(cells, [one]) for one in DETECTORS}
    for (name, detector), own in _by_concern(cells).items():
        if not parts[detector]:
            continue
        is_uncalibrated = any(x.judge and doubt(known, "concern", x.judge, [x.digest]) for x in own)
        counts = {"met": sum(bool(x.met) for x in own), "scored": len(own)}
        concerns.append(
            ConcernScore(concern=name, detector=detector, is_uncalibrated=is_uncalibrated, **counts)
        )
    return Coverage(
        agent=column.name,
        whole=_overall(cells),
        by_detector={name: one for name, one in parts.items() if one},
        unscored=sum(not one.card or one.card.coverage is None for one in due),
        concerns=sorted(concerns, key=lambda x: (x.met / x.scored, -x.scored, x.concern)),
    )


def contrast(
    first: Column, second: Column, detectors: Sequence[Detector] = ()
) -> CoverageComparison:
    """The test is on each task's share, so a long checklist weighs no more than a short one."""
    due = [x for x in common_cells(first, second).values() if is_due(x[0], detectors)]
    counts = (((x, y), covered(x, detectors), covered(y, detectors)) for x, y in due)
    kept = [
        (cells, a, b) for cells, a, b in counts if a and b and len({*map(checklist_of, cells)}) == 1
    ]
    if not due:
        message = f"No task that {first.name} and {second.name} share has such concerns."
        raise InputError(message, "`snowpr checklist` gives a task some.")
    if is_spoilt(len(due) - len(kept), len(kept)):
        raise lacking_marks(len(due) - len(kept), len(due))
    gaps = [round((a.covered - b.covered) / a.possible, 9) for _, a, b in kept]
    found = statistics.difference(gaps, fmean(one.trials for cells, _, _ in kept for one in cells))
    ours, theirs = (_by_concern((x[0][n] for x in kept), detectors) for n in (0, 1))
    shifts = defaultdict(list)
    for key in sorted(ours.keys() & theirs.keys()):
        shifts[key[0]].append([[bool(x.met) for x in side[key]] for side in (ours, theirs)])
    return CoverageComparison(
        a=first.name,
        b=second.name,
        tasks=len(kept),
        unscored=len(due) - len(kept),
        wins=sum(one > 0 for one in gaps),
        losses=sum(one < 0 for one in gaps),
        difference=found.value,
        interval=found.interval,
        p_value=found.p_value,
        verdict=verdict_of(found),
        detectors=[one for one in DETECTORS if any(key[1] == one for key in ours)],
        coverage_a=tally(a for _, a, _ in kept),
        coverage_b=tally(b for _, _, b in kept),
        concerns={
            x: _rate(y[0] for y in own) - _rate(y[1] for y in own) for x, own in shifts.items()
        },
    )


def lacking_marks(lacking: int, tasks: int) -> MachineError:
    remedy = "Run `snowpr score`. With no judge, give --detector structure --detector keywords."
    return MachineError(f"Marks are lacking for {lacking:,} of {tasks:,} tasks.", remedy)


def checklist_of(cell: Cell) -> str:
    return next((one.card.checklist for one in cell.scored if one.card), "")


def warnings(selection: Selection, detectors: Collection[str] = ()) -> Iterator[str]:
    """About the judges behind these marks."""
    benchmark, asked = selection.benchmark, defaultdict(set)
    for column in selection.columns:
        marks = (x for own in _by_concern(column.scored.values(), detectors).values() for x in own)
        judged = {(one.model, one.judge, one.digest) for one in marks if one.judge}
        for model, judge, concern in judged:
            asked[model, judge].add(concern)
        names = {name for x in column.cells.values() for one in x.outcomes for name in one.models}
        for model in sorted({one[0] for one in judged}):
            if family := Settings.load(selection.data).shared_family(model, names):
                yield same_family(model, column.name, family)
    for (model, judge), concerns in sorted(asked.items()):
        if why := doubt(standings(benchmark.home) if benchmark else [], "concern", judge, concerns):
            yield uncalibrated(model, why)
    if len(asked) > 1:
        yield "The marks come from several judges or prompts. `snowpr score` renews them."


def same_family(judge: str, agent: str, family: str) -> str:
    return f"The judge {judge} may favour {agent}, since both are of the {family} family."


def uncalibrated(judge: str, why: str) -> str:
    return f"The judge {judge} is not calibrated: {why}."


def is_due(cell: Cell, detectors: Collection[str]) -> bool:
    card = next((one.card for one in cell.scored if one.card), None)
    if card is None:
        return any(one.has_checklist for one in cell.scored)
    return any(not detectors or one.detector in detectors for one in card.marks)


def _by_concern(
    cells: Iterable[Cell], detectors: Collection[str] = ()
) -> dict[tuple[str, Detector], list[Mark]]:
    found = defaultdict(list)
    for cell in cells:
        whole = {one for one in detectors or DETECTORS if covered(cell, [one])}
        for one in (x for y in cell.scored if y.card for x in y.card.marks if x.detector in whole):
            found[one.concern, one.detector].append(one)
    return found


def _rate(groups: Iterable[Sequence[bool]]) -> float:
    return fmean(one for own in groups for one in own)
