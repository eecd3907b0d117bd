"""Agents against each other, paired by task."""

from collections.abc import Iterable, Sequence
from itertools import product
from statistics import median, median_low

from snowpr import statistics
from snowpr.records.report import Comparison, CostComparison, Power
from snowpr.reports.grid import Column, Side, paired
from snowpr.statistics import ALPHA, USUAL_SPREAD


def compare_all(pairs: Iterable[tuple[Column, Column]]) -> list[Comparison]:
    """Corrected as one family, and their costs as another. A pair needs a common task."""
    found = [one for first, second in pairs if (one := _compare(first, second))]
    costs = iter(statistics.holm([one.cost.p_value for one in found if one.cost]))
    return [
        one.replace(
            adjusted_p_value=p_value,
            verdict=_word(p_value, one.difference, "better", "worse"),
            cost=one.cost and _settled(one.cost, next(costs)),
        )
        for one, p_value in zip(found, statistics.holm([x.p_value for x in found]), strict=True)
    ]


def tiers(agents: Iterable[str], beaten: set[tuple[str, str]]) -> dict[str, int]:
    """The first is those whom nobody beats, the second those whom only these beat, and so on."""
    left, found, tier = set(agents), dict[str, int](), 1
    above = {one: {winner for loser, winner in beaten if loser == one} for one in left}
    for middle, one in product(left, left):
        above[one] |= above[middle] if middle in above[one] else set()
    while left:
        # Over different tasks, agents can beat each other in a circle. Those share a tier.
        top = {one for one in left if all(one in above[x] for x in above[one] & left)}
        found, left, tier = found | dict.fromkeys(top, tier), left - top, tier + 1
    return found


def power(comparisons: Sequence[Comparison], points: Sequence[float]) -> Power | None:
    """Too few tasks, or tasks on which all agree, say nothing of the spread: the usual is taken."""
    if not comparisons:
        return None
    enough = [one for one in comparisons if one.tasks >= statistics.LEAST_TASKS]
    tasks = median_low(one.tasks for one in enough or comparisons)
    spread = median([one.spread for one in enough if one.wins + one.losses] or [USUAL_SPREAD])
    trials = median(one.trials for one in comparisons)
    return Power(
        tasks=tasks,
        detectable_gap=statistics.detectable_gap(tasks, spread, trials),
        tasks_needed={f"{x:g}": statistics.tasks_needed(x / 100, spread, trials) for x in points},
    )


def _compare(first: Column, second: Column) -> Comparison | None:
    a, b = paired(first, second)
    if not (count := len(gaps := a.rates - b.rates)):
        return None
    found = statistics.difference(gaps, trials := (a.trials.mean() + b.trials.mean()) / 2)
    ran, both = (
        len(getattr(first, x).keys() & getattr(second, x).keys()) for x in ("cells", "revisions")
    )
    spread = found.spread if gaps.any() else USUAL_SPREAD
    assert found.interval
    return Comparison(
        a=first.name,
        b=second.name,
        tasks=count,
        trials=trials,
        left_out={
            "only_a": len(first.cells) - ran,
            "only_b": len(second.cells) - ran,
            "errors": ran - both,
            "other_revision": both - count,
        },
        pass_a=a.rates.mean(),
        pass_b=b.rates.mean(),
        wins=(gaps > 0).sum(),
        losses=(gaps < 0).sum(),
        difference=found.value,
        interval=found.interval,
        p_value=found.p_value,
        adjusted_p_value=1,
        verdict="unclear",
        spread=found.spread,
        detectable_gap=statistics.detectable_gap(count, spread, trials),
        cost=_costs(a, b) if first.is_costed and second.is_costed else None,
    )


def _costs(a: Side, b: Side) -> CostComparison | None:
    if not (known := (a.costs >= 0) & (b.costs >= 0)).any():
        return None
    ours, theirs = a.costs[known], b.costs[known]
    found = statistics.ratio(ours, theirs)
    return CostComparison(
        tasks=len(ours),
        difference=ours.mean() - theirs.mean(),
        ratio=found.value if found else None,
        interval=found.interval if found else None,
        # There is no ratio where one of them is free.
        p_value=found.p_value if found else statistics.sign_test((ours != theirs).sum(), 0),
        adjusted_p_value=1,
        verdict="unclear",
    )


def _settled(cost: CostComparison, p_value: float) -> CostComparison:
    verdict = _word(p_value, cost.difference, "dearer", "cheaper")
    return cost.replace(adjusted_p_value=p_value, verdict=verdict)


def verdict_of(found: statistics.Contrast) -> str:
    return _word(found.p_value, found.value, "better", "worse")


def _word(p_value: float, difference: float, more: str, less: str) -> str:
    return "unclear" if p_value >= ALPHA else more if difference > 0 else less
