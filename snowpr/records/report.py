"""The contents of a report. Rates are from 0 to 1, intervals are at 95%, and None is unknown."""

from typing import Literal

from snowpr.records.base import Document, Record
from snowpr.records.rubric import Aspect, Detector

Interval = tuple[float, float]
BudgetUnit = Literal["usd", "seconds"]


class Score(Record):
    """One agent's results. Each task weighs the same, however many trials it had."""

    agent: str
    is_baseline: bool
    tasks: int
    trials: int
    """The scored trials, which leaves out the `errors`."""
    errors: int
    pass_at_1: float | None
    interval: Interval | None
    k: int | None
    k_tasks: int
    """The tasks that had at least k trials."""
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
    """Tool calls per trial, by phase."""
    coverage: float | None = None
    coverage_by: str = ""
    """The detectors that measured `coverage`, each with its caveats."""
    pareto: bool | None = None
    tier: int | None = None


class HardenedScore(Record):
    """The results of an agent, or of the merged fix, with and without the hardened cases."""

    agent: str
    tasks: int
    hardened_tasks: int
    own_pass_at_1: float
    """By the PRs' own cases. A task with no hardened case counts as it does in `pass_at_1`."""
    pass_at_1: float
    bonus_tasks: int
    """The tasks that have bonus cases, which the merged fix fails. The next two are over these."""
    bonus: float | None
    """The share of the bonus cases that a trial passes, whatever its verdict."""
    beats_fix: float | None
    """The share of trials that pass, and pass a bonus case too."""
    hardened_against: int = 0
    """The tasks that were hardened against a solution by this agent or its model."""


class HardeningScores(Record):
    agents: list[HardenedScore]
    merged_fix: HardenedScore
    """It is no agent, and takes no part in the rest of the report."""


class BudgetCurves(Record):
    """The share of each agent's trials that pass within a budget for one trial."""

    unit: BudgetUnit
    curves: dict[str, list[tuple[float, float]]]
    """By agent, pairs of a budget and that share. Each is exact, but not every step is given."""
    round_budgets: list[float]
    """Those that every curve has a pair for."""
    left_out: list[str]
    """The agents for which this unit is unknown in over a fifth of the trials."""


class Cheapest(Record):
    """The cheapest of some agents of tier 1, and how much worse than the best it may be."""

    agent: str
    cost_per_trial: float
    worst_gap: float
    """The most by which another agent of tier 1 may be better, at the end of the 95% interval."""


class CostAdvice(Record):
    """Which agent to use where the pass rates do not decide."""

    cheapest: Cheapest | None
    """None if no cost is known, or if none is shown to be lower than another."""
    as_good_as_best: Cheapest | None
    """The cheapest that is shown to be at most 10 points worse than the best."""
    left_out: list[str]
    """The agents of tier 1 whose cost is not known."""


class CostComparison(Record):
    """The cost of agent A against that of agent B."""

    tasks: int
    difference: float
    """In dollars per trial."""
    ratio: float | None
    interval: Interval | None
    """The interval of the ratio."""
    p_value: float
    adjusted_p_value: float
    verdict: Literal["cheaper", "dearer", "unclear"]


class Comparison(Record):
    """A against B, over the tasks that both ran in the same revision."""

    a: str
    b: str
    tasks: int
    trials: float
    """The mean number of an agent's trials of a task."""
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
    """Adjusted for the other comparisons that were made with it. The verdict follows this one."""
    verdict: Literal["better", "worse", "unclear"]
    spread: float
    detectable_gap: float | None
    cost: CostComparison | None


class NotedComparison(Comparison):
    """A comparison outside a report, with its own notes on which trials are left out."""

    notes: list[str]


class Power(Record):
    """What the tasks can detect for a typical pair of these agents, compared by themselves."""

    tasks: int
    detectable_gap: float | None
    tasks_needed: dict[str, int]
    """By the gap in points."""


class SliceScore(Record):
    tasks: int
    pass_at_1: float
    interval: Interval


class Slice(Record):
    """The agents' scores on the tasks that share a value, such as an area or a language."""

    by: str
    value: str
    tasks: int
    agents: dict[str, SliceScore]


class VariantEffect(Record):
    """How a variant of the descriptions changes an agent's pass rate."""

    variant: str
    comparison: Comparison
    """Against the same agent with the main description."""


class Route(Record):
    """Choosing an agent by the kind of task, compared with using the best single agent.

    Both are chosen on some tasks and measured on the others.
    """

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


class CoverageTotal(Record):
    """Concerns covered and possible, summed over tasks. A task counts the mean of its trials."""

    tasks: int
    covered: float
    possible: int


class ConcernScore(Record):
    """How often an agent met one concern of a checklist."""

    concern: str
    detector: Detector
    is_uncalibrated: bool
    met: int
    scored: int
    """Counts trials, as does `met`."""


class ChecklistCoverage(Record):
    """How many of the checklists' concerns one agent's submissions meet."""

    agent: str
    whole: CoverageTotal | None
    """Over the trials in which every concern was scored."""
    by_detector: dict[Detector, CoverageTotal]
    unscored: int
    """Trials of tasks with a checklist that lack a mark."""
    concerns: list[ConcernScore]
    """The most often dropped first."""


class PairedComparison(Record):
    """A against B on a metric other than the verdict, over tasks that both ran in one revision."""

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


class CoverageComparison(PairedComparison):
    """A against B on checklist coverage. `wins` and `losses` count tasks."""

    metric: Literal["coverage"] = "coverage"
    detectors: list[Detector]
    coverage_a: CoverageTotal
    coverage_b: CoverageTotal
    concerns: dict[str, float]
    """By concern, the difference in the share of trials that meet it."""


class Preference(PairedComparison):
    """A against B as a judge prefers them.

    `wins` and `losses` count pairs of trials, and `difference` is a share of those pairs.
    """

    metric: Aspect
    ties: int
    split: int
    """Those of the ties on which the two orders disagreed."""
    unanswered: int
    complaint: str
    judge: str
    uncalibrated: str
    """Why the judge is not calibrated, or empty if it is."""
    same_family: dict[str, str]
    """By agent, the family of models that it shares with the judge."""


class Baseline(Document):
    """One agent's coverage, stored so that later runs can be compared with it."""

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
    coverage: list[ChecklistCoverage] = []
    caveats: dict[str, list[str]] = {}
    """For each caveat about fairness, the ids of the tasks that have it."""
    written_by: dict[str, list[str]] = {}
    """For each coding agent that wrote some of the changes, the ids of their tasks."""
    is_saturated: bool = False
    """The best agents pass nearly everything, which leaves no room to tell them apart."""
    hardening: HardeningScores | None = None
    budgets: list[BudgetCurves] = []
    cost_advice: CostAdvice | None = None
    """None with fewer than two agents, or fewer than six tasks in common."""
    notes: list[str]
