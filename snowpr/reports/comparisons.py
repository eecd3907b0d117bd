"""Compares agents with each other, paired by task."""

from collections.abc import Iterable, Sequence
from itertools import product
from statistics import median, median_low

from snowpr import statistics
from snowpr.records.report import Comparison, CostComparison, Power
from snowpr.reports.grid import AgentTrials, TaskArrays, paired_arrays
from snowpr.statistics import ALPHA, USUAL_SPREAD


def compare_all(pairs: Iterable[tuple[AgentTrials, AgentTrials]]) -> list[Comparison]:
    """Compares each pair that has a task in common.

    Holm's correction treats the pass rates as one family of tests, and the costs as another.
    """
    raw = [pair for first, second in pairs if (pair := _compare(first, second))]
    p_values = statistics.holm([pair.p_value for pair in raw])
    cost_p_values = iter(statistics.holm([pair.cost.p_value for pair in raw if pair.cost]))
    return [
        pair.replace(
            adjusted_p_value=p_value,
            verdict=_verdict(p_value, pair.difference, "better", "worse"),
            cost=pair.cost and _with_cost_verdict(pair.cost, next(cost_p_values)),
        )
        for pair, p_value in zip(raw, p_values, strict=True)
    ]


def tiers(agents: Iterable[str], beaten: set[tuple[str, str]]) -> dict[str, int]:
    """Returns each agent's tier, given pairs of a loser and a winner.

    Nobody beats an agent of tier 1, only those beat an agent of tier 2, and so on.
    """
    remaining, tier_of, tier = set(agents), dict[str, int](), 1
    above = {agent: {winner for loser, winner in beaten if loser == agent} for agent in remaining}
    for middle, agent in product(remaining, remaining):
        if middle in above[agent]:
            above[agent] |= above[middle]
    while remaining:
        # Over different tasks, agents can beat each other in a circle. Those share a tier.
        top = {
            agent
            for agent in remaining
            if all(agent in above[winner] for winner in above[agent] & remaining)
        }
        tier_of |= dict.fromkeys(top, tier)
        remaining, tier = remaining - top, tier + 1
    return tier_of


def power(comparisons: Sequence[Comparison], gaps: Sequence[float]) -> Power | None:
    """Estimates the gap that these trials can detect, and the tasks needed for each of `gaps`.

    Too few tasks, or tasks on which all agree, say nothing of the spread, so a usual one is taken.
    """
    if not comparisons:
        return None
    large = [pair for pair in comparisons if pair.tasks >= statistics.LEAST_TASKS]
    tasks = median_low(pair.tasks for pair in large or comparisons)
    spread = median([pair.spread for pair in large if pair.wins + pair.losses] or [USUAL_SPREAD])
    trials = median(pair.trials for pair in comparisons)
    return Power(
        tasks=tasks,
        detectable_gap=statistics.detectable_gap(tasks, spread, trials),
        tasks_needed={
            f"{gap:g}": statistics.tasks_needed(gap / 100, spread, trials) for gap in gaps
        },
    )


def _compare(first: AgentTrials, second: AgentTrials) -> Comparison | None:
    """Returns the comparison without its adjusted p-value and verdict, which need all the pairs."""
    a, b = paired_arrays(first, second)
    gaps = a.rates - b.rates
    if not (count := len(gaps)):
        return None
    trials = (a.trials.mean() + b.trials.mean()) / 2
    difference = statistics.difference(gaps, trials)
    both_ran = len(first.by_task.keys() & second.by_task.keys())
    both_scored = len(first.revisions.keys() & second.revisions.keys())
    spread = difference.spread if gaps.any() else USUAL_SPREAD
    assert difference.interval
    return Comparison(
        a=first.name,
        b=second.name,
        tasks=count,
        trials=trials,
        left_out={
            "only_a": len(first.by_task) - both_ran,
            "only_b": len(second.by_task) - both_ran,
            "errors": both_ran - both_scored,
            "other_revision": both_scored - count,
        },
        pass_a=a.rates.mean(),
        pass_b=b.rates.mean(),
        wins=(gaps > 0).sum(),
        losses=(gaps < 0).sum(),
        difference=difference.value,
        interval=difference.interval,
        p_value=difference.p_value,
        adjusted_p_value=1,
        verdict="unclear",
        spread=difference.spread,
        detectable_gap=statistics.detectable_gap(count, spread, trials),
        cost=_compare_costs(a, b) if first.has_known_cost and second.has_known_cost else None,
    )


def _compare_costs(a: TaskArrays, b: TaskArrays) -> CostComparison | None:
    if not (known := (a.costs >= 0) & (b.costs >= 0)).any():
        return None
    costs_a, costs_b = a.costs[known], b.costs[known]
    ratio = statistics.ratio(costs_a, costs_b)
    return CostComparison(
        tasks=len(costs_a),
        difference=costs_a.mean() - costs_b.mean(),
        ratio=ratio.value if ratio else None,
        interval=ratio.interval if ratio else None,
        # There is no ratio where one of them is free.
        p_value=ratio.p_value if ratio else statistics.sign_test((costs_a != costs_b).sum(), 0),
        adjusted_p_value=1,
        verdict="unclear",
    )


def _with_cost_verdict(cost: CostComparison, p_value: float) -> CostComparison:
    verdict = _verdict(p_value, cost.difference, "dearer", "cheaper")
    return cost.replace(adjusted_p_value=p_value, verdict=verdict)


def verdict_of(difference: statistics.Contrast) -> str:
    return _verdict(difference.p_value, difference.value, "better", "worse")


def _verdict(p_value: float, difference: float, if_positive: str, if_negative: str) -> str:
    return "unclear" if p_value >= ALPHA else if_positive if difference > 0 else if_negative
