"""What trials show. Rates are from 0 to 1, intervals are at 95%, and None is unknown."""

from typing import Literal

from snowpr.records.base import Document, Record
from snowpr.records.rubric import Aspect, Detector

Interval = tuple[float, float]


class Score(Record):
    """Each task weighs the same, however many trials it had."""

    agent: str
    is_baseline: bool
    tasks: int
    trials: int
    """Those that are scored, which the `errors` are not."""
    errors: int
    pass_at_1: float | None
    interval: Interval | None
    k: int | None
    k_tasks: int
    """Those that had at least k trials."""
    pass_at_k: float | None
    pass_hat_k: float | None
    partial_credit: float | None
    cost_per_trial: float | None
    cost_per_solved: float | None
    unknown_costs: int
    """Trials that the costs leave out."""
    tokens_per_trial: float | None
    new_tokens_per_trial: float | None
    seconds_per_trial: float | None
    flagged: int
    phases: dict[str, float] | None
    """Tool calls a trial."""
    coverage: float | None = None
    coverage_by: str = ""
    """The detectors behind it, each with what speaks against it."""
    pareto: bool | None = None
    tier: int | None = None


class CostComparison(Record):
    tasks: int
    difference: float
    """Dollars a trial."""
    ratio: float | None
    interval: Interval | None
    """Of the ratio."""
    p_value: float
    adjusted_p_value: float
    verdict: Literal["cheaper", "dearer", "unclear"]


class Comparison(Record):
    """A against B, over the tasks that both ran in the same revision."""

    a: str
    b: str
    tasks: int
    trials: float
    """Of an agent on a task, on average."""
    left_out: dict[str, int]
    """Tasks, by `only_a`, `only_b`, `errors` and `other_revision`."""
    pass_a: float
    pass_b: float
    wins: int
    losses: int
    difference: float
    interval: Interval
    p_value: float
    adjusted_p_value: float
    """For the other comparisons that were made with it. The verdict follows this one."""
    verdict: Literal["better", "worse", "unclear"]
    spread: float
    detectable_gap: float | None
    cost: CostComparison | None


class NotedComparison(Comparison):
    """One that stands alone, with no report to say which trials are left out."""

    notes: list[str]


class Power(Record):
    """For a typical pair of these agents, compared by themselves."""

    tasks: int
    detectable_gap: float | None
    tasks_needed: dict[str, int]
    """By the gap in points."""


class SliceScore(Record):
    tasks: int
    pass_at_1: float
    interval: Interval


class Slice(Record):
    by: str
    value: str
    tasks: int
    agents: dict[str, SliceScore]


class VariantEffect(Record):
    variant: str
    comparison: Comparison
    """Against the same agent with the main description."""


class Route(Record):
    """Against the best single agent. Both are chosen on some tasks and measured on the others."""

    by: str
    tasks: int
    choices: dict[str, str]
    """By kind of task, the agent that all the tasks together suggest."""
    default: str
    """The agent for every other kind."""
    pass_at_1: float
    cost_per_trial: float
    difference: float
    interval: Interval
    saving: float | None
    """The share of the cost."""


class Tally(Record):
    """Over tasks, each with the mean of its trials."""

    tasks: int
    covered: float
    possible: int


class ConcernScore(Record):
    concern: str
    detector: Detector
    is_uncalibrated: bool
    met: int
    scored: int
    """Like `met`, in trials."""


class Coverage(Record):
    agent: str
    whole: Tally | None
    """Of the trials that have every mark."""
    by_detector: dict[Detector, Tally]
    unscored: int
    """Trials of tasks with a checklist that lack a mark."""
    concerns: list[ConcernScore]
    """The most often dropped first."""


class Paired(Record):
    """A against B on what is no verdict, over the tasks that both ran in the same revision."""

    a: str
    b: str
    tasks: int
    unscored: int
    """More such tasks, which are left out."""
    wins: int
    losses: int
    difference: float
    interval: Interval
    p_value: float
    verdict: Literal["better", "worse", "unclear"]


class CoverageComparison(Paired):
    """`wins` and `losses` count tasks."""

    metric: Literal["coverage"] = "coverage"
    detectors: list[Detector]
    coverage_a: Tally
    coverage_b: Tally
    concerns: dict[str, float]
    """By concern, the difference in the share of trials that meet it."""


class Preference(Paired):
    """`wins` and `losses` count pairs of trials. `difference` is in shares of those."""

    metric: Aspect
    ties: int
    split: int
    """Those of the ties on which the two orders disagreed."""
    unanswered: int
    complaint: str
    judge: str
    uncalibrated: str
    """Why, or empty if it is calibrated."""
    same_family: dict[str, str]
    """By agent, the family of models that it shares with the judge."""


class Baseline(Document):
    """One agent's coverage, stored for later runs to be held against."""

    detectors: list[Detector]
    coverage: dict[str, float]
    checklists: dict[str, str]
    """Like `coverage`, by task."""


class Report(Document):
    conclusion: list[str]
    tasks: int
    agents: list[Score]
    """The best first, and last those that take no part."""
    comparisons: list[Comparison]
    power: Power | None
    slices: list[Slice]
    unsolved: list[str]
    always_solved: list[str]
    variants: list[VariantEffect]
    routes: list[Route]
    coverage: list[Coverage] = []
    notes: list[str]
