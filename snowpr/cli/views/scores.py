"""The text form of checklist scores, and of how far their judges can be trusted."""

from collections.abc import Iterator, Sequence

from snowpr.cli.output import table
from snowpr.records.rubric import ChecklistProbe, JudgeAgreement, Mark, Scorecard, counted
from snowpr.words import count

_MET_LABELS = {True: "met", False: "not met", None: "no mark"}
_MAX_EVIDENCE_LENGTH = 110


def scorecard_lines(card: Scorecard | None) -> Iterator[str]:
    from snowpr.reports.wording import detector_label

    if card:
        yield f"  Concerns: {coverage_text(card.marks)}."
        rows = [
            (mark.concern, _MET_LABELS[mark.met], detector_label(mark.detector), _evidence(mark))
            for mark in card.marks
        ]
        yield from table(rows, "    ")


def _evidence(mark: Mark) -> str:
    return " ".join((mark.evidence or mark.why).split())[:_MAX_EVIDENCE_LENGTH]


def coverage_text(marks: Sequence[Mark]) -> str:
    if total := counted(marks):
        return f"{total.covered} of {total.possible} met"
    met = [mark.met for mark in marks]
    yes, no, empty = map(met.count, (True, False, None))
    return f"no score. {yes} met, {no} not met, and {empty} with no mark"


def probe_lines(probe: ChecklistProbe | None) -> Iterator[str]:
    if probe:
        yield "  What answers earn on its checklist:"
        yield from table(
            [(name, coverage_text(marks)) for name, marks in probe.marks.items()], "    "
        )
        for mark in probe.marks["reference"]:
            if mark.met is False:
                yield f"    The real fix does not meet {mark.concern}, by its {mark.detector}."
        for mark in probe.marks["stuffing"]:
            if mark.met:
                yield f"    Words alone meet {mark.concern}, by its {mark.detector}."


def agreement_lines(agreements: Sequence[JudgeAgreement]) -> Iterator[str]:
    for judge in agreements:
        what = "concerns" if judge.asked == "concern" else judge.asked
        yield f"{judge.model} on {what}: " + (
            f"not calibrated, since {judge.lacks}." if judge.lacks else "calibrated."
        )
        if judge.agreement is not None and judge.interval:
            authors = ", ".join(f"{number} from a {by}" for by, number in judge.labelled_by.items())
            kappa = "unknown" if judge.kappa is None else f"{judge.kappa:.2f}"
            labels = count(judge.held_out, "held-out label")
            yield (
                f"  It agrees with {judge.agreement:.0%} of {labels} "
                f"({authors}; 95% interval {judge.interval[0]:.0%} to {judge.interval[1]:.0%}). "
                f"Kappa: {kappa}."
            )
        if judge.tuning:
            differing = len(judge.disagreements)
            yield f"  Of {count(judge.tuning, 'label')} to tune on, it differs from {differing}."
