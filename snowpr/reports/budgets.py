"""The pass rate against a budget: the share of trials that pass within so many dollars or seconds.

A budget is for one trial. As everywhere in a report, each task weighs the same.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import attrgetter

from snowpr.records.report import BudgetCurves, BudgetUnit
from snowpr.reports.grid import AgentTrials, too_many_missing

_FIELDS: dict[BudgetUnit, str] = {"usd": "cost", "seconds": "seconds"}
_MAX_STEPS = 100
_MAX_ROUND_BUDGETS = 6


class _Passes:
    """One agent's passing trials, by what each has spent."""

    def __init__(self, agent: AgentTrials, field: str) -> None:
        spent_by, passes, unknown, trials = attrgetter(field), [], 0, 0
        for task in agent.scored.values():
            trials += task.trials
            for outcome in task.scored:
                if (spent := spent_by(outcome)) is None:
                    unknown += 1
                elif outcome.passed:
                    passes.append((spent, 1 / task.trials))
        passes.sort()
        self.is_known = not too_many_missing(unknown, trials - unknown)
        self.spent: list[float] = [spent for spent, _ in passes]
        self._tasks_passed = [0, *accumulate(weight for _, weight in passes)]
        self._tasks = len(agent.scored)

    def curve(self, round_budgets: Sequence[float]) -> list[tuple[float, float]]:
        stride = math.ceil(len(self.spent) / _MAX_STEPS) or 1
        budgets = sorted({*self.spent[::-stride], *round_budgets})
        passed = (self._tasks_passed[bisect_right(self.spent, budget)] for budget in budgets)
        return list(zip(budgets, (round(tasks / self._tasks, 9) for tasks in passed), strict=True))


def budget_curves(agents: Sequence[AgentTrials]) -> Iterator[BudgetCurves]:
    """Yields the agents' curves for each unit in which any of them has known figures."""
    for unit, field in _FIELDS.items():
        passes = {agent.name: _Passes(agent, field) for agent in agents if agent.scored}
        if known := {name: own for name, own in passes.items() if own.is_known}:
            budgets = _round_budgets([own.spent for own in known.values()])
            yield BudgetCurves(
                unit=unit,
                round_budgets=budgets,
                curves={name: own.curve(budgets) for name, own in known.items()},
                left_out=[name for name in passes if name not in known],
            )


def _round_budgets(spent_by_agent: Sequence[Sequence[float]]) -> list[float]:
    """Returns a few budgets such as 1, 2, 5 and 10, of which the last covers every pass."""
    positive = [own for spent in spent_by_agent if (own := spent[bisect_right(spent, 0) :])]
    if not positive:
        return []
    # The few cheapest trials would stretch the range, and tell nothing.
    low, high = min(spent[len(spent) // 10] for spent in positive), max(map(max, positive))
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 2)
    series = [float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)]
    top = next(budget for budget in series if budget >= high)
    budgets = [budget for budget in series if low <= budget <= top]
    return sorted(budgets[:: -math.ceil(len(budgets) / _MAX_ROUND_BUDGETS)])
