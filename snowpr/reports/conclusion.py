"""Writes a report's conclusion: what the trials support, in words that a manager can read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from snowpr.records.report import Comparison, Score
from snowpr.reports.wording import dollars, percent, percent_range, points, tasks
from snowpr.statistics import ALPHA, LEAST_TASKS
from snowpr.words import listed

# If the cheapest agent may be worse by more than this, it is not recommended.
_ACCEPTABLE_LOSS = 0.1


class Matchup(NamedTuple):
    """A comparison, seen from the side of one of its two agents."""

    tasks: int
    rate: float
    opponent_rate: float
    worst_gap: float
    is_better: bool
    is_cheaper: bool


Matchups = Mapping[tuple[str, str], Matchup]
"""By the names of an agent and of its opponent."""


def matchups_of(comparisons: Sequence[Comparison]) -> Matchups:
    matchups = {}
    for pair in comparisons:
        cost, (low, high) = pair.cost.verdict if pair.cost else None, pair.interval
        # Agents that tied in every trial may yet differ in this share of them.
        unseen = 1 - (ALPHA / 2) ** (1 / (pair.tasks * pair.trials))
        low, high = min(low, pair.difference - unseen), max(high, pair.difference + unseen)
        matchups[pair.a, pair.b] = Matchup(
            pair.tasks, pair.pass_a, pair.pass_b, low, pair.verdict == "better", cost == "cheaper"
        )
        matchups[pair.b, pair.a] = Matchup(
            pair.tasks, pair.pass_b, pair.pass_a, -high, pair.verdict == "worse", cost == "dearer"
        )
    return matchups


def conclusion(scores: Sequence[Score], matchups: Matchups) -> Iterator[str]:
    """Yields the conclusion's sentences. `scores` are of the ranked agents, the best first."""
    if not (scored := [score for score in scores if score.tasks]):
        yield "No trial is scored, so there is nothing to conclude."
        return
    best, most_shared = scored[0], max((matchup.tasks for matchup in matchups.values()), default=0)
    if len(scored) == 1:
        yield f"{best.agent} {_rate_and_cost(best)}."
        yield "There is no other agent to compare it with."
    elif most_shared < LEAST_TASKS:
        yield (
            f"There is no verdict: it takes {LEAST_TASKS} tasks in common to tell two agents "
            f"apart, and these have {most_shared}."
        )
        yield f"{best.agent} {_rate_and_cost(best)}."
    elif not any(score.pass_at_1 for score in scored):
        yield "No agent solved any task."
    elif scored[1].tier != best.tier:
        yield from _one_leader(scored, matchups)
    else:
        yield from _several_leaders(scored, matchups)


def _one_leader(scores: Sequence[Score], matchups: Matchups) -> Iterator[str]:
    best, *rest = scores
    by_opponent = {score.agent: matchups.get((best.agent, score.agent)) for score in rest}
    close = [name for name, matchup in by_opponent.items() if not (matchup and matchup.is_better)]
    yield f"{best.agent} is the {'one agent that no other beats' if close else 'best agent here'}."
    yield f"It {_rate_and_cost(best)}."
    yield from _head_to_head(best, rest[0], matchups, "")
    if close:
        yield f"It is not shown to be better than {listed(close)}."
    for score in rest:
        matchup = matchups.get((score.agent, best.agent))
        if score.pareto and matchup and matchup.is_cheaper:
            cost, gap = dollars(score.cost_per_trial), points(matchup.opponent_rate - matchup.rate)
            yield f"{score.agent} costs less, at {cost} a trial, and scores {gap} points lower."
            return


def _several_leaders(scores: Sequence[Score], matchups: Matchups) -> Iterator[str]:
    top = [score for score in scores if score.tier == scores[0].tier]
    yield f"These trials do not show which is the best of {listed([score.agent for score in top])}."
    yield f"{top[0].agent} {_rate_and_cost(top[0])}."
    yield from _head_to_head(top[0], top[1], matchups, " That may be chance.")
    for score in top:
        pairs = [matchups.get((score.agent, rival.agent)) for rival in top if rival is not score]
        if all(pair and pair.is_cheaper for pair in pairs):
            risk = max(0, *(-pair.worst_gap for pair in pairs if pair))
            advice = "That makes it the one to use, though" if risk <= _ACCEPTABLE_LOSS else "But"
            cost = dollars(score.cost_per_trial)
            yield (
                f"{score.agent} is the cheapest of them, at {cost} a trial. "
                f"{advice} it may be up to {100 * risk:.0f} points worse."
            )
    if rest := [score.agent for score in scores[len(top) :]]:
        verb = "are each" if len(rest) > 1 else "is"
        yield f"{listed(rest)} {verb} shown to be worse than an agent of a higher tier."


def _head_to_head(first: Score, second: Score, matchups: Matchups, caveat: str) -> Iterator[str]:
    if matchup := matchups.get((first.agent, second.agent)):
        shared = f"On the {tasks(matchup.tasks)} that it shares with {second.agent}"
        rates = f"it scores {percent(matchup.rate)} against {percent(matchup.opponent_rate)}."
        yield f"{shared}, {rates}{caveat if matchup.rate != matchup.opponent_rate else ''}"


def _rate_and_cost(score: Score) -> str:
    text = f"has a pass rate of {percent(score.pass_at_1)} over {tasks(score.tasks)}"
    text += f" (95% interval {percent_range(score.interval)})"
    if score.cost_per_trial is None:
        return f"{text}, at a cost that is not known"
    text += f", at {dollars(score.cost_per_trial)} a trial"
    if score.cost_per_solved:
        text += f" and {dollars(score.cost_per_solved)} a solved task"
    if score.unknown_costs:
        text += f", going by {score.trials - score.unknown_costs:,} of its {score.trials:,} trials"
    return text
