"""Each agent's own figures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from statistics import fmean, multimode

from snowpr import statistics
from snowpr.records.report import Coverage, Score
from snowpr.reports.grid import Cell, Column, is_spoilt
from snowpr.reports.words import detectors_of


def score(column: Column, k: int | None, coverage: Coverage | None = None) -> Score:
    """With no `k`, the number of trials that most of its tasks have."""
    cells = list(column.scored.values())
    every = [one for cell in column.cells.values() for one in cell.outcomes]
    scored = [one for one in every if one.passed is not None]
    rate = statistics.pass_rate([one.rate for one in cells])
    k = k or min(multimode(one.trials for one in cells), default=None)
    enough = [(k, one.passes, one.trials) for one in cells if k and one.trials >= k]
    cost, solved = _mean(one.cost for one in cells), rate.value if rate else 0

    def mean_of(name: str) -> float | None:
        is_known = [*map(attrgetter(name), scored)].count(None) < len(scored)
        return _mean(one.mean(name) for one in cells) if is_known else None

    whole = coverage.whole if coverage else None
    return Score(
        agent=column.name,
        is_baseline=column.sample.is_baseline,
        tasks=len(cells),
        trials=len(scored),
        errors=len(every) - len(scored),
        pass_at_1=rate.value if rate else None,
        interval=rate.interval if rate else None,
        k=k,
        k_tasks=len(enough),
        pass_at_k=_mean(statistics.pass_at(*one) for one in enough),
        pass_hat_k=_mean(statistics.pass_hat(*one) for one in enough),
        partial_credit=mean_of("credit"),
        cost_per_trial=cost,
        cost_per_solved=cost / solved if cost is not None and solved else None,
        unknown_costs=sum(one.cost is None for one in scored),
        tokens_per_trial=mean_of("tokens"),
        new_tokens_per_trial=mean_of("new_tokens"),
        seconds_per_trial=mean_of("seconds"),
        flagged=sum(one.is_flagged for one in scored),
        phases=_phases(cells),
        coverage=whole.covered / whole.possible if whole else None,
        coverage_by=", ".join(detectors_of(coverage).values()) if coverage else "",
    )


def with_front(scores: Sequence[Score]) -> list[Score]:
    """An agent is on it if no other is as cheap and as good, and better in one of the two."""
    points = {
        one.agent: (round(one.cost_per_trial, 12), -round(one.pass_at_1, 12))
        for one in scores
        if one.cost_per_trial is not None and one.pass_at_1 is not None
        if not is_spoilt(one.unknown_costs, one.trials - one.unknown_costs)
    }

    def is_on_it(own: tuple[float, float]) -> bool:
        return not any(x != own and x[0] <= own[0] and x[1] <= own[1] for x in points.values())

    return [x.replace(pareto=is_on_it(points[x.agent])) if x.agent in points else x for x in scores]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [one for one in values if one is not None]
    return fmean(known) if known else None


def _phases(cells: Sequence[Cell]) -> dict[str, float] | None:
    trials = (one for cell in cells for one in cell.outcomes if one.passed is not None)
    known = [one.phases for one in trials if one.phases is not None]
    total = sum(map(Counter, known), Counter[str]())
    return {name: count / len(known) for name, count in sorted(total.items())} if known else None
