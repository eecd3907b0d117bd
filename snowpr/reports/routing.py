"""Estimates what it would save to send each slice of tasks to the cheapest adequate agent."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from snowpr import statistics
from snowpr.records.report import Route
from snowpr.reports.grid import AgentTrials
from snowpr.reports.outcome import Attributes
from snowpr.reports.slices import group_by_attribute

if TYPE_CHECKING:
    from numpy import bool_, float64, str_
    from numpy.typing import NDArray

    Matrix = NDArray[float64]
    Mask = NDArray[bool_]

MARGIN = 0.05
"""An agent is adequate if its pass rate is within this much of the best."""
_MIN_TASKS = 20
_NO_ATTRIBUTE = "all tasks alike"
_MIN_TASKS_PER_SLICE = 8
_FOLDS = 10


def routes(agents: Sequence[AgentTrials], attributes: Mapping[str, Attributes]) -> Iterator[Route]:
    """Yields a route for each attribute, against always using the best agent.

    It is cross-validated, since a choice would always look good on the tasks that it was made from.
    Agents whose cost is not known take no part.
    """
    import numpy

    agents = [agent for agent in agents if agent.scored and agent.has_known_cost]
    names = [agent.name for agent in agents]
    costed = [
        {task: own for task, own in agent.scored.items() if own.cost is not None}
        for agent in agents
    ]
    tasks = [
        task
        for task in (costed[0] if len(agents) > 1 else ())
        if all(task in own and own[task].same_revision(costed[0][task]) for own in costed)
    ]
    if len(tasks) < _MIN_TASKS:
        return
    random.Random(0).shuffle(tasks)
    rates, costs, trials = (
        numpy.array(
            [[getattr(agent.scored[task], key) for agent in agents] for task in tasks], float
        )
        for key in ("rate", "cost", "trials")
    )
    folds, rows = numpy.arange(len(tasks)) % _FOLDS, numpy.arange(len(tasks))
    best = numpy.array(
        [_cheapest_adequate(rates, costs, folds != fold, 0) for fold in range(_FOLDS)]
    )[folds]
    for by in (
        _NO_ATTRIBUTE,
        *(by for by, groups in group_by_attribute(attributes, tasks).items() if len(groups) > 1),
    ):
        values = numpy.array([attributes.get(task, {}).get(by, "") for task in tasks])
        chosen = best.copy()
        for fold in range(_FOLDS):
            choices = _choices(rates, costs, values, folds != fold)
            chosen[folds == fold] = [
                choices.get(value, choices[""]) for value in values[folds == fold]
            ]
        gap = statistics.difference(rates[rows, chosen] - rates[rows, best], float(trials.mean()))
        cost, best_cost = float(costs[rows, chosen].mean()), float(costs[rows, best].mean())
        choices = _choices(rates, costs, values, folds >= 0)
        assert gap.interval
        yield Route(
            by=by,
            tasks=len(tasks),
            choices={value: names[agent] for value, agent in choices.items() if value},
            default=names[choices[""]],
            pass_at_1=float(rates[rows, chosen].mean()),
            cost_per_trial=cost,
            difference=gap.value,
            interval=gap.interval if (chosen != best).any() else (0, 0),
            saving=1 - cost / best_cost if best_cost else None,
        )


def _choices(
    rates: "Matrix", costs: "Matrix", values: "NDArray[str_]", training: "Mask"
) -> dict[str, int]:
    """Returns the agent for each value of an attribute, and under "" the one for rare values."""
    counts = Counter(map(str, values[training]))
    frequent = sorted(
        value for value, count in counts.items() if value and count >= _MIN_TASKS_PER_SLICE
    )
    choices = {
        value: _cheapest_adequate(rates, costs, training & (values == value), MARGIN)
        for value in frequent
    }
    return choices | {"": _cheapest_adequate(rates, costs, training, MARGIN)}


def _cheapest_adequate(rates: "Matrix", costs: "Matrix", training: "Mask", margin: float) -> int:
    rate, cost = rates[training].mean(axis=0), costs[training].mean(axis=0)
    adequate = (agent for agent in range(len(rate)) if rate[agent] >= rate.max() - margin - 1e-9)
    return min(adequate, key=lambda agent: (cost[agent], -rate[agent]))
