"""The text form of scores, and of how far their judges can be trusted."""

from collections.abc import Iterator, Sequence

from snowpr.cli.output import table
from snowpr.records.rubric import ChecklistProbe, JudgeAgreement, Mark, Scorecard, counted
from snowpr.words import count

_WORDS = {True: "met", False: "not met", None: "no mark"}
_LONGEST = 110


def card_lines(card: Scorecard | None) -> Iterator[str]:
    from snowpr.reports.wording import detector_label

    if card:
        yield f"  Concerns: {covered(card.marks)}."
        rows = [(x.concern, _WORDS[x.met], detector_label(x.detector), _why(x)) for x in card.marks]
        yield from table(rows, "    ")


def _why(mark: Mark) -> str:
    return " ".join((mark.evidence or mark.why).split())[:_LONGEST]


def covered(marks: Sequence[Mark]) -> str:
    if found := counted(marks):
        return f"{found.covered} of {found.possible} met"
    met = [one.met for one in marks]
    yes, no, empty = map(met.count, (True, False, None))
    return f"no score. {yes} met, {no} not met, and {empty} with no mark"


def probe_lines(probe: ChecklistProbe | None) -> Iterator[str]:
    if probe:
        yield "  What answers earn on its checklist:"
        yield from table([(name, covered(own)) for name, own in probe.marks.items()], "    ")
        for one in (x for x in probe.marks["reference"] if x.met is False):
            yield f"    The real fix does not meet {one.concern}, by its {one.detector}."
        for one in (x for x in probe.marks["stuffing"] if x.met):
            yield f"    Words alone meet {one.concern}, by its {one.detector}."


def standings_lines(standings: Sequence[JudgeAgreement]) -> Iterator[str]:
    for one in standings:
        what = "concerns" if one.asked == "concern" else one.asked
        yield f"{one.model} on {what}: " + (
            f"not calibrated, since {one.lacks}." if one.lacks else "calibrated."
        )
        if one.agreement is not None and one.interval:
            authors = ", ".join(f"{number} from a {by}" for by, number in one.labelled_by.items())
            kappa = "unknown" if one.kappa is None else f"{one.kappa:.2f}"
            yield (
                f"  It agrees with {one.agreement:.0%} of {count(one.held_out, 'held-out label')} "
                f"({authors}; 95% interval {one.interval[0]:.0%} to {one.interval[1]:.0%}). "
                f"Kappa: {kappa}."
            )
        if one.tuning:
            differing = len(one.disagreements)
            yield f"  Of {count(one.tuning, 'label')} to tune on, it differs from {differing}."
