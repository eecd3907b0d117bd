"""Writes a report's conclusion: what the trials support, in words that a manager can read."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from snowpr.records.report import Cheapest, Comparison, CostAdvice, Score
from snowpr.reports.grid import too_many_missing
from snowpr.reports.wording import dollars, percent, percent_range, points, tasks
from snowpr.statistics import ALPHA, LEAST_TASKS
from snowpr.words import count, listed

# If the cheapest agent may be worse by more than this, it is not recommended.
_ACCEPTABLE_LOSS = 0.1
# From this pass rate on, there is no room for an agent that is better by more than that.
_SATURATED = 1 - _ACCEPTABLE_LOSS
_HARDER = (
    "`snowpr harden` adds cases that catch what the tests miss, and "
    "`snowpr release create VERSION --select N` keeps the tasks on which agents differ most."
)


class Matchup(NamedTuple):
    """A comparison, seen from the side of one of its two agents."""

    tasks: int
    rate: float
    opponent_rate: float
    worst_gap: float
    is_better: bool
    is_cheaper: bool
    extra_cost: float


Matchups = Mapping[tuple[str, str], Matchup]
"""By the names of an agent and of its opponent."""


def matchups_of(comparisons: Sequence[Comparison]) -> Matchups:
    matchups = {}
    for pair in comparisons:
        cost, (low, high) = pair.cost.verdict if pair.cost else None, pair.interval
        extra = pair.cost.difference if pair.cost else 0
        # Agents that tied on every task may yet differ on this share of tasks. More trials of the
        # same tasks say nothing about those.
        unseen = 1 - (ALPHA / 2) ** (1 / pair.tasks)
        low, high = min(low, pair.difference - unseen), max(high, pair.difference + unseen)
        is_better, is_worse = pair.verdict == "better", pair.verdict == "worse"
        matchups[pair.a, pair.b] = Matchup(
            pair.tasks, pair.pass_a, pair.pass_b, low, is_better, cost == "cheaper", extra
        )
        matchups[pair.b, pair.a] = Matchup(
            pair.tasks, pair.pass_b, pair.pass_a, -high, is_worse, cost == "dearer", -extra
        )
    return matchups


def saturating(scores: Sequence[Score]) -> list[Score]:
    """Returns the two best agents, or the only one, if they pass nearly everything.

    A benchmark that shows one agent to be the best has done its job, however high the rate.
    """
    best = [score for score in scores if score.tasks][:2]
    is_full = all(score.tier == 1 and _is_evidence(score) for score in best)
    return best if best and is_full and _is_near_ceiling(best) else []


def saturation_warning(best: Sequence[Score]) -> Iterator[str]:
    if best:
        rates = listed([f"{score.agent} passes {percent(score.pass_at_1)}" for score in best])
        yield "This benchmark is saturated, so it cannot tell strong agents apart."
        yield f"{rates}, which leaves little room for a better agent to show. {_HARDER}"


def cost_advice(scores: Sequence[Score], matchups: Matchups) -> CostAdvice | None:
    """Finds the cheapest agent of tier 1, and the cheapest that is shown to be nearly the best."""
    if max((matchup.tasks for matchup in matchups.values()), default=0) < LEAST_TASKS:
        return None
    top = [score for score in scores if score.tier == 1]
    costs = {score.agent: score.cost_per_trial or 0 for score in top if score.pareto is not None}
    pairs = {pair: matchup for pair, matchup in matchups.items() if costs.keys() >= {*pair}}

    def paired_order(agent: str) -> tuple[int, float]:
        """An agent's own cost may come from easier tasks, so the paired costs come first."""
        own = (pairs.get((agent, rival)) for rival in costs)
        return sum(matchup.extra_cost > 0 for matchup in own if matchup), costs[agent]

    def worst_gap(agent: str) -> float:
        own = (matchups.get((agent, rival.agent)) for rival in top if rival.agent != agent)
        return max([0, *(min(-matchup.worst_gap, 1) if matchup else 1 for matchup in own)])

    is_decided = len(costs) == 1 or any(matchup.is_cheaper for matchup in pairs.values())
    by_cost = [
        Cheapest(agent=agent, cost_per_trial=costs[agent], worst_gap=worst_gap(agent))
        for agent in sorted(costs if is_decided else (), key=paired_order)
    ]
    as_good = (choice for choice in by_cost if choice.worst_gap <= _ACCEPTABLE_LOSS)
    return CostAdvice(
        cheapest=next(iter(by_cost), None),
        as_good_as_best=next(as_good, None),
        left_out=[score.agent for score in top if score.agent not in costs],
    )


def conclusion(
    scores: Sequence[Score], matchups: Matchups, advice: CostAdvice | None
) -> Iterator[str]:
    """Yields the conclusion's sentences. `scores` are of the ranked agents, the best first."""
    if not (scored := [score for score in scores if score.tasks]):
        yield "No trial is scored, so there is nothing to conclude."
        return
    best = scored[0]
    if len(scored) == 1:
        yield f"{best.agent} {_rate_and_cost(best)}."
        yield "There is no other agent to compare it with."
    elif advice is None:
        most_shared = max((matchup.tasks for matchup in matchups.values()), default=0)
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
        yield from _several_leaders(scored, matchups, advice)
    if _is_evidence(best) and _is_near_ceiling([best]) and not saturating(scored):
        yield f"These tasks leave little room for a better agent than {best.agent}. {_HARDER}"


def _is_evidence(score: Score) -> bool:
    """A baseline passes by design, and errors can hide an agent's failures."""
    is_complete = not too_many_missing(score.errors, score.trials)
    return score.tasks >= LEAST_TASKS and is_complete and not score.is_baseline


def _is_near_ceiling(scores: Sequence[Score]) -> bool:
    return round(fmean(score.pass_at_1 or 0 for score in scores), 9) >= _SATURATED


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


def _several_leaders(
    scores: Sequence[Score], matchups: Matchups, advice: CostAdvice
) -> Iterator[str]:
    top = [score for score in scores if score.tier == scores[0].tier]
    yield f"These trials do not show which is the best of {listed([score.agent for score in top])}."
    yield f"{top[0].agent} {_rate_and_cost(top[0])}."
    yield from _head_to_head(top[0], top[1], matchups, " That may be chance.")
    yield from _by_cost([score.agent for score in top], matchups, advice)
    if rest := [score.agent for score in scores[len(top) :]]:
        verb = "are each" if len(rest) > 1 else "is"
        yield f"{listed(rest)} {verb} shown to be worse than an agent of a higher tier."


def _by_cost(top: Sequence[str], matchups: Matchups, advice: CostAdvice) -> Iterator[str]:
    priced = [agent for agent in top if agent not in advice.left_out]
    cheapest, as_good = advice.cheapest, advice.as_good_as_best
    if cheapest:
        rank = "the cheapest of them" if priced[1:] else "the only one of them with a known cost"
        text = f"{cheapest.agent} is {rank}, at {dollars(cheapest.cost_per_trial)} a trial."
        if as_good == cheapest:
            yield f"{text} It is as good as the best, to within {_at_most(cheapest)}."
        else:
            doubt = "But these trials do not show that it is as good as the best"
            yield f"{text} {doubt}: it may be up to {_at_most(cheapest)} worse."
    elif priced:
        yield f"None of {listed(priced)} is shown to be cheaper than another."
    if as_good and as_good != cheapest:
        yield (
            f"{as_good.agent} is the cheapest that is shown to be as good as the best, to within "
            f"{_at_most(as_good)}, at {dollars(as_good.cost_per_trial)} a trial."
        )
    elif as_good and priced[1:]:
        rivals = {name: matchups[as_good.agent, name] for name in priced if name != as_good.agent}
        close = [name for name, matchup in rivals.items() if not matchup.is_cheaper]
        yield (
            f"It is not shown to be cheaper than {listed(close)}."
            if close
            else "That makes it the one to use."
        )
    if priced and advice.left_out:
        yield f"That leaves out {listed(advice.left_out)}, whose cost is not known."


def _at_most(choice: Cheapest) -> str:
    return count(math.ceil(round(100 * choice.worst_gap, 9)), "point")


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
