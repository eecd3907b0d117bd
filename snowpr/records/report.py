"""What trials show. Rates are from 0 to 1, intervals are at 95%, and None is unknown."""

from typing import Literal

from snowpr.records.base import Document, Record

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
    pass_at_1: float
    cost_per_trial: float
    difference: float
    interval: Interval
    saving: float | None
    """The share of the cost."""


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
    notes: list[str]
