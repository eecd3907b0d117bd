"""What the trials support, in words that a manager can read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from snowpr.records.report import Comparison, Score
from snowpr.reports.words import dollars, percent, points, span, tasks
from snowpr.statistics import ALPHA, LEAST_TASKS
from snowpr.words import listed

# Beyond this the reader must weigh the risk, and we recommend nothing.
_BEARABLE_LOSS = 0.1


class Standing(NamedTuple):
    """One agent against another."""

    tasks: int
    own: float
    other: float
    worst_gap: float
    is_better: bool
    is_cheaper: bool


Standings = Mapping[tuple[str, str], Standing]


def standings(comparisons: Sequence[Comparison]) -> Standings:
    found = {}
    for one in comparisons:
        cost, (low, high) = one.cost.verdict if one.cost else None, one.interval
        # Agents that tied in every trial may yet differ in this share of them.
        unseen = 1 - (ALPHA / 2) ** (1 / (one.tasks * one.trials))
        low, high = min(low, one.difference - unseen), max(high, one.difference + unseen)
        ours = (one.pass_a, one.pass_b, low, one.verdict == "better", cost == "cheaper")
        theirs = (one.pass_b, one.pass_a, -high, one.verdict == "worse", cost == "dearer")
        found[one.a, one.b], found[one.b, one.a] = (Standing(one.tasks, *x) for x in (ours, theirs))
    return found


def conclusion(scores: Sequence[Score], against: Standings) -> Iterator[str]:
    """`scores` are of the contestants, the best first."""
    if not (scored := [one for one in scores if one.tasks]):
        yield "No trial is scored, so there is nothing to conclude."
        return
    first, most = scored[0], max((one.tasks for one in against.values()), default=0)
    if not scored[1:]:
        yield f"{first.agent} {_record(first)}."
        yield "There is no other agent to compare it with."
    elif most < LEAST_TASKS:
        yield (
            f"There is no verdict: it takes {LEAST_TASKS} tasks in common to tell two agents "
            f"apart, and these have {most}."
        )
        yield f"{first.agent} {_record(first)}."
    elif not any(one.pass_at_1 for one in scored):
        yield "No agent solved any task."
    elif scored[1].tier != first.tier:
        yield from _one_leads(scored, against)
    else:
        yield from _several_lead(scored, against)


def _one_leads(scores: Sequence[Score], against: Standings) -> Iterator[str]:
    first, *rest = scores
    pairs = {one.agent: against.get((first.agent, one.agent)) for one in rest}
    close = [name for name, pair in pairs.items() if not (pair and pair.is_better)]
    yield f"{first.agent} is the {'one agent that no other beats' if close else 'best agent here'}."
    yield f"It {_record(first)}."
    yield from _lead(first, rest[0], against, "")
    yield from [f"It is not shown to be better than {listed(close)}."] * bool(close)
    for one in (x for x in rest if x.pareto):
        if (pair := against.get((one.agent, first.agent))) and pair.is_cheaper:
            cost, gap = dollars(one.cost_per_trial), points(pair.other - pair.own)
            yield f"{one.agent} costs less, at {cost} a trial, and scores {gap} points lower."
            return


def _several_lead(scores: Sequence[Score], against: Standings) -> Iterator[str]:
    top = [one for one in scores if one.tier == scores[0].tier]
    yield f"These trials do not show which is the best of {listed([one.agent for one in top])}."
    yield f"{top[0].agent} {_record(top[0])}."
    yield from _lead(top[0], top[1], against, " That may be chance.")
    for one in top:
        pairs = [against.get((one.agent, other.agent)) for other in top if other is not one]
        if all(pair and pair.is_cheaper for pair in pairs):
            risk = max(0, *(-pair.worst_gap for pair in pairs if pair))
            advice = "That makes it the one to use, though" if risk <= _BEARABLE_LOSS else "But"
            yield (
                f"{one.agent} is the cheapest of them, at {dollars(one.cost_per_trial)} a trial. "
                f"{advice} it may be up to {100 * risk:.0f} points worse."
            )
    if rest := [one.agent for one in scores[len(top) :]]:
        verb = "are each" if rest[1:] else "is"
        yield f"{listed(rest)} {verb} shown to be worse than an agent of a higher tier."


def _lead(first: Score, second: Score, against: Standings, doubt: str) -> Iterator[str]:
    if pair := against.get((first.agent, second.agent)):
        said = f"it scores {percent(pair.own)} against {percent(pair.other)}."
        shared = f"On the {tasks(pair.tasks)} that it shares with {second.agent}"
        yield f"{shared}, {said}{doubt * (pair.own != pair.other)}"


def _record(one: Score) -> str:
    said = f"has a pass rate of {percent(one.pass_at_1)} over {tasks(one.tasks)}"
    said += f" (95% interval {span(one.interval)})"
    if one.cost_per_trial is None:
        return f"{said}, at a cost that is not known"
    solved = f" and {dollars(one.cost_per_solved)} a solved task" * bool(one.cost_per_solved)
    known = f", going by {one.trials - one.unknown_costs:,} of its {one.trials:,} trials"
    return (
        f"{said}, at {dollars(one.cost_per_trial)} a trial{solved}{known * bool(one.unknown_costs)}"
    )
