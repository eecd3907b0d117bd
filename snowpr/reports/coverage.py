"""Checklist coverage: how many of its tasks' concerns an agent meets.

A mark that is still missing is left out, and never counts as a concern that is not met.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from statistics import fmean
from typing import get_args

from snowpr import statistics
from snowpr.errors import InputError, MachineError
from snowpr.records.report import ChecklistCoverage, ConcernScore, CoverageComparison, CoverageTotal
from snowpr.records.rubric import Count, Detector, Mark, counted
from snowpr.reports.comparisons import verdict_of
from snowpr.reports.grid import AgentTrials, TaskTrials, shared_tasks, too_many_missing
from snowpr.reports.selection import Selection
from snowpr.rubrics.calibration import load_calibrations, why_uncalibrated
from snowpr.rubrics.settings import RubricSettings

DETECTORS: tuple[Detector, ...] = get_args(Detector)


def concerns_met(trials: TaskTrials, detectors: Collection[str] = ()) -> Count | None:
    """Returns how many of a task's concerns the trials meet on average, and how many it has.

    It is None unless every trial has these marks: the trials that need no judge are those that
    score zero, so the ones that have marks so far are no fair sample.
    """
    counts = [count for card in trials.scorecards if (count := counted(card.marks, detectors))]
    if len(counts) < len(trials.scored) or not (counts and counts[0].possible):
        return None
    return Count(fmean(count.covered for count in counts), counts[0].possible)


def has_concerns(trials: TaskTrials, detectors: Collection[str]) -> bool:
    """Returns whether the task has concerns for these detectors, and so should have marks."""
    if not (cards := trials.scorecards):
        return any(outcome.has_checklist for outcome in trials.scored)
    return any(not detectors or mark.detector in detectors for mark in cards[0].marks)


def checklist_of(trials: TaskTrials) -> str:
    """Returns the digest of the checklist by which the trials were marked."""
    return next((card.checklist for card in trials.scorecards), "")


def coverage_of(agent: AgentTrials, selection: Selection) -> ChecklistCoverage | None:
    """Returns an agent's coverage, or None if none of its tasks has a checklist."""
    tasks = list(agent.scored.values())
    outcomes = [outcome for trials in tasks for outcome in trials.scored if outcome.has_checklist]
    if not outcomes:
        return None
    calibrations = load_calibrations(selection.benchmark.home) if selection.benchmark else []
    by_detector = {name: tally for name in DETECTORS if (tally := _overall(tasks, [name]))}
    concerns = [
        ConcernScore(
            concern=concern,
            detector=detector,
            is_uncalibrated=any(
                mark.judge and why_uncalibrated(calibrations, "concern", mark.judge, [mark.digest])
                for mark in marks
            ),
            met=sum(bool(mark.met) for mark in marks),
            scored=len(marks),
        )
        for (concern, detector), marks in _marks_by_concern(tasks).items()
        if detector in by_detector
    ]
    concerns.sort(key=lambda score: (score.met / score.scored, -score.scored, score.concern))
    return ChecklistCoverage(
        agent=agent.name,
        whole=_overall(tasks),
        by_detector=by_detector,
        unscored=sum(outcome.lacks_marks for outcome in outcomes),
        concerns=concerns,
    )


def compare_coverage(
    first: AgentTrials, second: AgentTrials, detectors: Sequence[Detector] = ()
) -> CoverageComparison:
    """Compares two agents' coverage on the tasks that both ran.

    The test is on each task's share, so a long checklist weighs no more than a short one.
    """
    pairs = [(a, b) for a, b in shared_tasks(first, second).values() if has_concerns(a, detectors)]
    if not pairs:
        message = f"No task that {first.name} and {second.name} share has such concerns."
        raise InputError(message, "`snowpr checklist` gives a task some.")
    marked, counts = [], []
    for a, b in pairs:
        met_a, met_b = concerns_met(a, detectors), concerns_met(b, detectors)
        if met_a and met_b and checklist_of(a) == checklist_of(b):
            marked.append((a, b))
            counts.append((met_a, met_b))
    if too_many_missing(unscored := len(pairs) - len(marked), len(marked)):
        raise missing_marks_error(unscored, len(pairs))
    gaps = [round((a.covered - b.covered) / a.possible, 9) for a, b in counts]
    difference = statistics.difference(gaps, fmean(side.trials for pair in marked for side in pair))
    marks_a, marks_b = (_marks_by_concern(side, detectors) for side in zip(*marked, strict=True))
    by_name: dict[str, tuple[list[Mark], list[Mark]]] = defaultdict(lambda: ([], []))
    for concern, detector in sorted(marks_a.keys() & marks_b.keys()):
        by_name[concern][0].extend(marks_a[concern, detector])
        by_name[concern][1].extend(marks_b[concern, detector])
    return CoverageComparison(
        a=first.name,
        b=second.name,
        tasks=len(marked),
        unscored=unscored,
        wins=sum(gap > 0 for gap in gaps),
        losses=sum(gap < 0 for gap in gaps),
        difference=difference.value,
        interval=difference.interval,
        p_value=difference.p_value,
        verdict=verdict_of(difference),
        detectors=[name for name in DETECTORS if any(used == name for _, used in marks_a)],
        coverage_a=_tally(a for a, _ in counts),
        coverage_b=_tally(b for _, b in counts),
        concerns={name: _share_met(a) - _share_met(b) for name, (a, b) in by_name.items()},
    )


def missing_marks_error(missing: int, tasks: int) -> MachineError:
    remedy = "Run `snowpr score`. With no judge, give --detector structure --detector keywords."
    return MachineError(f"Marks are lacking for {missing:,} of {tasks:,} tasks.", remedy)


def judge_warnings(selection: Selection, detectors: Collection[str] = ()) -> Iterator[str]:
    """Yields the reasons to doubt the judges that gave these marks."""
    benchmark, concerns_by_judge = selection.benchmark, defaultdict(set)
    for agent in selection.agents:
        by_concern = _marks_by_concern(agent.scored.values(), detectors)
        judged = [mark for marks in by_concern.values() for mark in marks if mark.judge]
        for mark in judged:
            concerns_by_judge[mark.model, mark.judge].add(mark.digest)
        for model in sorted({mark.model for mark in judged}):
            if family := RubricSettings.load(selection.data).shared_family(model, agent.models):
                yield same_family_warning(model, agent.name, family)
    for (model, judge), concerns in sorted(concerns_by_judge.items()):
        calibrations = load_calibrations(benchmark.home) if benchmark else []
        if reason := why_uncalibrated(calibrations, "concern", judge, concerns):
            yield uncalibrated_warning(model, reason)
    if len(concerns_by_judge) > 1:
        yield "The marks come from several judges or prompts. `snowpr score` renews them."


def same_family_warning(judge: str, agent: str, family: str) -> str:
    return f"The judge {judge} may favour {agent}, since both are of the {family} family."


def uncalibrated_warning(judge: str, reason: str) -> str:
    return f"The judge {judge} is not calibrated: {reason}."


def _overall(tasks: Sequence[TaskTrials], detectors: Collection[str] = ()) -> CoverageTotal | None:
    counts = [
        concerns_met(trials, detectors) for trials in tasks if has_concerns(trials, detectors)
    ]
    missing = counts.count(None)
    return None if too_many_missing(missing, len(counts) - missing) else _tally(counts)


def _tally(counts: Iterable[Count | None]) -> CoverageTotal | None:
    if not (known := [count for count in counts if count]):
        return None
    return CoverageTotal(
        tasks=len(known),
        covered=sum(count.covered for count in known),
        possible=sum(count.possible for count in known),
    )


def _marks_by_concern(
    tasks: Iterable[TaskTrials], detectors: Collection[str] = ()
) -> dict[tuple[str, Detector], list[Mark]]:
    """Groups the marks of each detector that has marked all of a task's trials."""
    marks = defaultdict(list)
    for trials in tasks:
        complete = {name for name in detectors or DETECTORS if concerns_met(trials, [name])}
        for mark in (mark for card in trials.scorecards for mark in card.marks):
            if mark.detector in complete:
                marks[mark.concern, mark.detector].append(mark)
    return marks


def _share_met(marks: Iterable[Mark]) -> float:
    return fmean(bool(mark.met) for mark in marks)
