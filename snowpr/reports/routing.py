"""What sending each kind of task to the cheapest adequate agent would gain."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from snowpr import statistics
from snowpr.records.report import Route
from snowpr.reports.grid import Column
from snowpr.reports.outcome import Kinds
from snowpr.reports.slices import grouped

if TYPE_CHECKING:
    from numpy import bool_, float64, str_
    from numpy.typing import NDArray

    Matrix = NDArray[float64]
    Mask = NDArray[bool_]

MARGIN = 0.05
"""An agent is adequate within this much of the best."""
_LEAST_ROUTED = 20
_NO_KINDS = "all tasks alike"
_LEAST_OF_A_KIND = 8
_FOLDS = 10


def routes(columns: Sequence[Column], kinds: Mapping[str, Kinds]) -> Iterator[Route]:
    """A choice that is judged on the tasks that it was made from would always look good."""
    import numpy

    costed = {x.name: {k: c for k, c in x.scored.items() if c.cost is not None} for x in columns}
    names, every = list(costed), list(costed.values())
    tasks = [
        task
        for task in (every[0] if every[1:] else ())
        if all(task in one and one[task].matches(every[0][task]) for one in every)
    ]
    if len(tasks) < _LEAST_ROUTED or not all(one.is_costed for one in columns):
        return
    random.Random(0).shuffle(tasks)
    rates, costs, trials = (
        numpy.array([[getattr(one[task], key) for one in every] for task in tasks], float)
        for key in ("rate", "cost", "trials")
    )
    folds, rows = numpy.arange(len(tasks)) % _FOLDS, numpy.arange(len(tasks))
    best = numpy.array([_pick(rates, costs, folds != fold, 0) for fold in range(_FOLDS)])[folds]
    for by in (_NO_KINDS, *(by for by, groups in grouped(kinds, tasks).items() if len(groups) > 1)):
        values = numpy.array([kinds.get(task, {}).get(by, "") for task in tasks])
        chosen = best.copy()
        for fold in range(_FOLDS):
            choices = _choices(rates, costs, values, folds != fold)
            chosen[folds == fold] = [choices.get(one, choices[""]) for one in values[folds == fold]]
        gap = statistics.difference(rates[rows, chosen] - rates[rows, best], float(trials.mean()))
        cost, usual = float(costs[rows, chosen].mean()), float(costs[rows, best].mean())
        choices = _choices(rates, costs, values, folds >= 0)
        assert gap.interval
        yield Route(
            by=by,
            tasks=len(tasks),
            choices={kind: names[one] for kind, one in choices.items() if kind},
            default=names[choices[""]],
            pass_at_1=float(rates[rows, chosen].mean()),
            cost_per_trial=cost,
            difference=gap.value,
            interval=gap.interval if (chosen != best).any() else (0, 0),
            saving=1 - cost / usual if usual else None,
        )


def _choices(
    rates: "Matrix", costs: "Matrix", values: "NDArray[str_]", seen: "Mask"
) -> dict[str, int]:
    """By kind. The empty one is for those that have too few tasks."""
    counts = Counter(map(str, values[seen]))
    own = sorted(one for one, count in counts.items() if one and count >= _LEAST_OF_A_KIND)
    found = {one: _pick(rates, costs, seen & (values == one), MARGIN) for one in own}
    return found | {"": _pick(rates, costs, seen, MARGIN)}


def _pick(rates: "Matrix", costs: "Matrix", seen: "Mask", margin: float) -> int:
    rate, cost = rates[seen].mean(axis=0), costs[seen].mean(axis=0)
    adequate = (one for one in range(len(rate)) if rate[one] >= rate.max() - margin - 1e-9)
    return min(adequate, key=lambda one: (cost[one], -rate[one]))
