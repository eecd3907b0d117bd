"""Groups trials by agent, by task and by revision of the task."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from operator import attrgetter
from typing import TYPE_CHECKING

from snowpr.records.rubric import Scorecard
from snowpr.reports.outcome import Outcome

if TYPE_CHECKING:
    from numpy import float64, int64
    from numpy.typing import NDArray

MAX_MISSING_SHARE = 0.2


@dataclass(slots=True)
class TaskTrials:
    """One agent's trials of one revision of a task."""

    grading_digest: str
    prompt_digest: tuple[str, str] | None
    outcomes: list[Outcome] = field(default_factory=list)
    trials: int = 0
    """How many are scored, which errors are not."""
    passes: int = 0
    rate: float = 0
    cost: float | None = None
    scored: list[Outcome] = field(default_factory=list)

    def summarize(self) -> None:
        """Fills in the figures, once all outcomes are added."""
        self.scored = [outcome for outcome in self.outcomes if outcome.passed is not None]
        self.trials, self.passes = len(self.scored), sum(map(attrgetter("passed"), self.scored))
        self.rate, self.cost = self.passes / (self.trials or 1), self.mean("cost")

    def mean(self, name: str) -> float | None:
        """Returns the mean of a field of `Outcome`, over the scored trials that have it."""
        values = map(attrgetter(name), self.scored)
        known: list[float] = [value for value in values if value is not None]
        return sum(known) / len(known) if known else None

    @property
    def scorecards(self) -> list[Scorecard]:
        return [outcome.scorecard for outcome in self.scored if outcome.scorecard]

    def same_revision(self, other: "TaskTrials | Outcome") -> bool:
        """Compares the digests of both. One that a source does not give is taken to be the same."""
        grading, other_grading = self.grading_digest, other.grading_digest
        if grading != other_grading and grading and other_grading:
            return False
        ours, theirs = self.prompt_digest, other.prompt_digest
        return not (ours and theirs and ours[0] == theirs[0]) or ours == theirs


@dataclass(eq=False)
class AgentTrials:
    """All of one agent's trials."""

    name: str
    sample: Outcome
    """One of them, for what they all share, such as whether the agent is a baseline."""
    revisions: dict[str, list[TaskTrials]]
    """By task, the revisions that have a scored trial, the newest first."""
    by_task: dict[str, TaskTrials]
    """By task, the revision that counts. It may have only errors."""
    all_tasks: list[str]
    """The tasks of all agents, in the order of the arrays below."""
    stray_errors: int
    """Errors on a task's other revisions, of which no trial is scored."""

    @cached_property
    def scored(self) -> dict[str, TaskTrials]:
        return {task: trials for task, trials in self.by_task.items() if trials.trials}

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for trials in self.by_task.values() for outcome in trials.outcomes]

    @property
    def models(self) -> list[str]:
        return sorted({model for outcome in self.outcomes for model in outcome.models})

    @cached_property
    def figures(self) -> "NDArray[float64]":
        """Three rows, with each task's pass rate, number of trials and cost."""
        import numpy

        return numpy.array([_figures(self.by_task.get(task)) for task in self.all_tasks], float).T

    @cached_property
    def revision_hashes(self) -> "NDArray[int64]":
        import numpy

        tasks = map(self.by_task.get, self.all_tasks)
        revisions = (trials and (trials.grading_digest, trials.prompt_digest) for trials in tasks)
        return numpy.array([hash(revision) for revision in revisions])

    @cached_property
    def has_too_many_errors(self) -> bool:
        """A trial that an outage ends counts only if it passes, so errors can raise a rate."""
        scored = sum(trials.trials for trials in self.by_task.values())
        errors, lost_tasks = len(self.outcomes) - scored, len(self.by_task) - len(self.scored)
        return too_many_missing(errors, scored) or too_many_missing(lost_tasks, len(self.scored))

    @cached_property
    def cost_counts(self) -> tuple[int, int]:
        """How many scored trials have an unknown cost, and how many a known one."""
        costs = [outcome.cost for trials in self.scored.values() for outcome in trials.scored]
        return (unknown := costs.count(None)), len(costs) - unknown

    @property
    def has_known_cost(self) -> bool:
        """Unknown costs are mostly those of trials that were stopped, which cost the most."""
        return not too_many_missing(*self.cost_counts)


@dataclass(frozen=True)
class TaskArrays:
    """One agent's figures, with an entry for each task."""

    rates: "NDArray[float64]"
    trials: "NDArray[float64]"
    costs: "NDArray[float64]"
    """NaN where it is unknown."""


def group_by_agent(outcomes: Iterable[Outcome]) -> list[AgentTrials]:
    grouped: dict[str, dict[str, list[TaskTrials]]] = defaultdict(lambda: defaultdict(list))
    # The newest first. Of two that started at the same time, the later in the source is the newer.
    for outcome in sorted(outcomes, key=attrgetter("started_at"))[::-1]:
        revisions = grouped[outcome.agent][outcome.task]
        for trials in revisions:
            if trials.same_revision(outcome):
                break
        else:
            revisions.append(trials := TaskTrials(outcome.grading_digest, outcome.prompt_digest))
        trials.outcomes.append(outcome)
    all_tasks = sorted({task for tasks in grouped.values() for task in tasks})
    return [_agent_trials(name, grouped[name], all_tasks) for name in sorted(grouped)]


def shared_tasks(
    first: AgentTrials, second: AgentTrials
) -> dict[str, tuple[TaskTrials, TaskTrials]]:
    """Returns, by task, both agents' trials of the newest revision that both ran."""
    tasks = sorted(first.revisions.keys() & second.revisions.keys())
    return {task: pair for task in tasks if (pair := _shared_revision(first, second, task))}


def paired_arrays(first: AgentTrials, second: AgentTrials) -> tuple[TaskArrays, TaskArrays]:
    """Returns the figures of `shared_tasks` as arrays, which is faster for many pairs of agents."""
    import numpy

    a, b = first.figures.copy(), second.figures.copy()
    shared = (a[1] > 0) & (b[1] > 0)
    for index in numpy.flatnonzero(shared & (first.revision_hashes != second.revision_hashes)):
        if pair := _shared_revision(first, second, first.all_tasks[index]):
            a[:, index], b[:, index] = map(_figures, pair)
        shared[index] = pair is not None
    return TaskArrays(*a[:, shared]), TaskArrays(*b[:, shared])


def too_many_missing(missing: int, present: int) -> bool:
    """Returns whether so many results are missing that the rest may mislead."""
    return missing > MAX_MISSING_SHARE * (missing + present)


def _shared_revision(
    first: AgentTrials, second: AgentTrials, task: str
) -> tuple[TaskTrials, TaskTrials] | None:
    pairs = product(first.revisions[task], second.revisions[task])
    return next(((a, b) for a, b in pairs if a.same_revision(b)), None)


def _figures(trials: TaskTrials | None) -> tuple[float, float, float]:
    cost = math.nan if trials is None or trials.cost is None else trials.cost
    return (trials.rate, trials.trials, cost) if trials else (0, 0, cost)


def _agent_trials(
    name: str, tasks: dict[str, list[TaskTrials]], all_tasks: list[str]
) -> AgentTrials:
    scored_revisions, by_task, stray_errors = {}, {}, 0
    for task, revisions in sorted(tasks.items()):
        for trials in revisions:
            trials.outcomes.reverse()
            trials.summarize()
        if scored := [trials for trials in revisions if trials.trials]:
            scored_revisions[task] = scored
        by_task[task] = (scored or revisions)[0]
        others = (trials for trials in revisions if trials is not by_task[task])
        stray_errors += sum(len(trials.outcomes) for trials in others if not trials.trials)
    sample = tasks[min(tasks)][0].outcomes[0]
    return AgentTrials(name, sample, scored_revisions, by_task, all_tasks, stray_errors)
