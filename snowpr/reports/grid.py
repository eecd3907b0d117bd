"""The trials of each agent on each task."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from operator import attrgetter
from typing import TYPE_CHECKING

from snowpr.reports.outcome import Outcome

if TYPE_CHECKING:
    from numpy import float64, int64
    from numpy.typing import NDArray

MOST_SPOILT = 0.2


@dataclass(slots=True)
class Cell:
    """One agent's trials of one revision of a task."""

    grading: str
    told: tuple[str, str] | None
    outcomes: list[Outcome] = field(default_factory=list)
    trials: int = 0
    """Those that are scored."""
    passes: int = 0
    rate: float = 0
    cost: float | None = None
    scored: list[Outcome] = field(default_factory=list)

    def close(self) -> None:
        self.scored = [one for one in self.outcomes if one.passed is not None]
        self.trials, self.passes = len(self.scored), sum(map(attrgetter("passed"), self.scored))
        self.rate, self.cost = self.passes / (self.trials or 1), self.mean("cost")

    def mean(self, name: str) -> float | None:
        """Over the scored trials that have it."""
        known: list[float] = [x for x in map(attrgetter(name), self.scored) if x is not None]
        return sum(known) / len(known) if known else None

    def matches(self, other: "Cell") -> bool:
        """What a source does not say is taken to be the same."""
        if self.grading != other.grading and self.grading and other.grading:
            return False
        ours, theirs = self.told, other.told
        return not (ours and theirs and ours[0] == theirs[0]) or ours == theirs


@dataclass
class Column:
    """One agent."""

    name: str
    sample: Outcome
    revisions: dict[str, list[Cell]]
    """By task, those that have a scored trial, the newest first."""
    cells: dict[str, Cell]
    """By task, the one that counts. It may have only errors."""
    every_task: list[str]
    """Of all agents, in the order of the arrays below."""
    stray_errors: int
    """Errors on a task's other revisions, of which no trial is scored."""

    @cached_property
    def figures(self) -> "NDArray[float64]":
        import numpy

        return numpy.array([_figures(self.cells.get(one)) for one in self.every_task], float).T

    @cached_property
    def is_spoilt(self) -> bool:
        """A trial that an outage ends counts only if it passes, so errors can raise a rate."""
        scored = sum(one.trials for one in self.cells.values())
        errors = sum(len(one.outcomes) for one in self.cells.values()) - scored
        lost = len(self.cells) - len(self.scored)
        return is_spoilt(errors, scored) or is_spoilt(lost, len(self.scored))

    @cached_property
    def costs(self) -> tuple[int, int]:
        """How many scored trials have an unknown cost, and how many a known one."""
        every = [one.cost for cell in self.scored.values() for one in cell.scored]
        return (unknown := every.count(None)), len(every) - unknown

    @property
    def is_costed(self) -> bool:
        """Unknown costs are mostly those of trials that were stopped, which are the dearest."""
        return not is_spoilt(*self.costs)

    @cached_property
    def newest(self) -> "NDArray[int64]":
        """A hash of each task's revision."""
        import numpy

        cells = map(self.cells.get, self.every_task)
        return numpy.array([hash(one and (one.grading, one.told)) for one in cells])

    @cached_property
    def scored(self) -> dict[str, Cell]:
        return {task: cell for task, cell in self.cells.items() if cell.trials}


@dataclass(frozen=True)
class Side:
    """One agent's figures on some tasks, in arrays."""

    rates: "NDArray[float64]"
    trials: "NDArray[float64]"
    costs: "NDArray[float64]"
    """NaN where it is unknown."""


def columns_of(outcomes: Iterable[Outcome]) -> list[Column]:
    found: dict[str, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    # Where two are as old, the one that came later is the newer.
    for one in sorted(outcomes, key=attrgetter("at"))[::-1]:
        cells = found[one.agent][one.task]
        for cell in cells:
            if (cell.grading == one.grading and cell.told == one.told) or _is_of(cell, one):
                break
        else:
            cells.append(cell := Cell(one.grading, one.told))
        cell.outcomes.append(one)
    every = sorted({task for tasks in found.values() for task in tasks})
    return [_column(name, found[name], every) for name in sorted(found)]


def paired(first: Column, second: Column) -> tuple[Side, Side]:
    """For each task, the newest revision that both ran."""
    import numpy

    ours, theirs = first.figures.copy(), second.figures.copy()
    shared = (ours[1] > 0) & (theirs[1] > 0)
    for place in numpy.flatnonzero(shared & (first.newest != second.newest)):
        pairs = product(*(one.revisions[first.every_task[place]] for one in (first, second)))
        if pair := next((one for one in pairs if one[0].matches(one[1])), None):
            ours[:, place], theirs[:, place] = map(_figures, pair)
        shared[place] = pair is not None
    return Side(*ours[:, shared]), Side(*theirs[:, shared])


def is_spoilt(errors: int, tasks: int) -> bool:
    """Whether so many tasks have no result that the rest may mislead."""
    return errors > MOST_SPOILT * (errors + tasks)


def common_cells(first: Column, second: Column) -> dict[str, tuple[Cell, Cell]]:
    """As `paired`, for what needs the trials themselves."""
    found: dict[str, tuple[Cell, Cell]] = {}
    for task in sorted(first.revisions.keys() & second.revisions.keys()):
        pairs = product(first.revisions[task], second.revisions[task])
        if pair := next((x for x in pairs if x[0].matches(x[1])), None):
            found[task] = pair
    return found


def _figures(cell: Cell | None) -> tuple[float, float, float]:
    cost = math.nan if cell is None or cell.cost is None else cell.cost
    return (cell.rate, cell.trials, cost) if cell else (0, 0, cost)


def _is_of(cell: Cell, outcome: Outcome) -> bool:
    return cell.matches(Cell(outcome.grading, outcome.told))


def _column(name: str, tasks: dict[str, list[Cell]], every: list[str]) -> Column:
    for cell in (one for cells in tasks.values() for one in cells):
        cell.outcomes.reverse()
        cell.close()
    ordered = sorted(tasks.items())
    revisions = {task: own for task, cells in ordered if (own := [x for x in cells if x.trials])}
    counted = {task: revisions.get(task, cells)[0] for task, cells in ordered}
    others = (cell for task, cells in ordered for cell in cells if cell is not counted[task])
    stray = sum(len(cell.outcomes) for cell in others if not cell.trials)
    return Column(name, ordered[0][1][0].outcomes[0], revisions, counted, every, stray)
