"""Agents against each other, paired by task."""

from collections.abc import Iterable, Sequence
from statistics import median

from snowpr import statistics
from snowpr.records.report import Comparison, CostComparison, Power
from snowpr.reports.grid import Column, Side, paired
from snowpr.statistics import ALPHA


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


def beaten_by(comparisons: Iterable[Comparison]) -> set[tuple[str, str]]:
    """Each a loser and its winner."""
    clear = (one for one in comparisons if one.verdict != "unclear")
    return {(one.b, one.a) if one.verdict == "better" else (one.a, one.b) for one in clear}


def tiers(agents: Iterable[str], beaten: set[tuple[str, str]]) -> dict[str, int]:
    """The first is those whom nobody beats, the second those whom only these beat, and so on."""
    left, found, tier = set(agents), dict[str, int](), 1
    while left:
        # Over different tasks, agents can beat each other in a circle.
        top = left - {loser for loser, winner in beaten if winner in left} or left
        found, left, tier = found | dict.fromkeys(top, tier), left - top, tier + 1
    return found


def power(comparisons: Sequence[Comparison], points: Sequence[float]) -> Power | None:
    """Too few tasks say nothing of the spread, so the usual one is taken for them."""
    if not comparisons:
        return None
    tasks = int(median(one.tasks for one in comparisons))
    spreads = [one.spread for one in comparisons if one.tasks >= statistics.LEAST_TASKS]
    spread = [median(spreads)] if spreads else []
    return Power(
        tasks=tasks,
        detectable_gap=statistics.detectable_gap(tasks, *spread),
        tasks_needed={f"{one:g}": statistics.tasks_needed(one / 100, *spread) for one in points},
    )


def _compare(first: Column, second: Column) -> Comparison | None:
    a, b = paired(first, second)
    if not (count := len(gaps := a.rates - b.rates)):
        return None
    found = statistics.difference(gaps, (a.trials.mean() + b.trials.mean()) / 2)
    both = len(first.revisions.keys() & second.revisions.keys())
    assert found.interval
    return Comparison(
        a=first.name,
        b=second.name,
        tasks=count,
        left_out={
            "only_a": len(first.revisions) - both,
            "only_b": len(second.revisions) - both,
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
        detectable_gap=statistics.detectable_gap(count, found.spread),
        cost=_costs(a, b),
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


def _word(p_value: float, difference: float, more: str, less: str) -> str:
    return "unclear" if p_value >= ALPHA else more if difference > 0 else less
