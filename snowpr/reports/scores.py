"""Each agent's own figures, such as pass@1, pass@k and cost."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from statistics import fmean, multimode

from snowpr import statistics
from snowpr.records.report import ChecklistCoverage, Score
from snowpr.reports.grid import AgentTrials, too_many_missing
from snowpr.reports.outcome import Outcome
from snowpr.reports.wording import detector_labels


def score_agent(
    agent: AgentTrials, k: int | None, coverage: ChecklistCoverage | None = None
) -> Score:
    """Returns an agent's score. By default `k` is the number of trials that most tasks have."""
    tasks, outcomes = list(agent.scored.values()), agent.outcomes
    scored = [outcome for outcome in outcomes if outcome.passed is not None]
    rate = statistics.pass_rate([task.rate for task in tasks])
    k = k or min(multimode(task.trials for task in tasks), default=None)
    k_counts = [(k, task.passes, task.trials) for task in tasks if k and task.trials >= k]
    cost, solved = _mean(task.cost for task in tasks), rate.value if rate else 0

    def mean_of(field: str) -> float | None:
        is_known = [*map(attrgetter(field), scored)].count(None) < len(scored)
        return _mean(task.mean(field) for task in tasks) if is_known else None

    tally = coverage.whole if coverage else None
    return Score(
        agent=agent.name,
        is_baseline=agent.sample.is_baseline,
        tasks=len(tasks),
        trials=len(scored),
        errors=len(outcomes) - len(scored),
        pass_at_1=rate.value if rate else None,
        interval=rate.interval if rate else None,
        k=k,
        k_tasks=len(k_counts),
        pass_at_k=_mean(statistics.pass_at(*counts) for counts in k_counts),
        pass_hat_k=_mean(statistics.pass_hat(*counts) for counts in k_counts),
        partial_credit=mean_of("credit"),
        cost_per_trial=cost,
        cost_per_solved=cost / solved if cost is not None and solved else None,
        unknown_costs=sum(outcome.cost is None for outcome in scored),
        tokens_per_trial=mean_of("tokens"),
        new_tokens_per_trial=mean_of("new_tokens"),
        seconds_per_trial=mean_of("seconds"),
        flagged=sum(outcome.is_flagged for outcome in scored),
        phases=_mean_calls_by_phase(scored),
        coverage=tally.covered / tally.possible if tally else None,
        coverage_by=", ".join(detector_labels(coverage)) if coverage else "",
    )


def mark_pareto_front(scores: Sequence[Score]) -> list[Score]:
    """Sets `pareto` on each score whose cost is known.

    An agent is on the front if no other is as cheap and as good, and better in one of the two.
    """
    points = {
        score.agent: (round(score.cost_per_trial, 12), round(score.pass_at_1, 12))
        for score in scores
        if score.cost_per_trial is not None and score.pass_at_1 is not None
        if not too_many_missing(score.unknown_costs, score.trials - score.unknown_costs)
    }

    def is_on_front(cost: float, rate: float) -> bool:
        rivals = set(points.values()) - {(cost, rate)}
        return not any(its_cost <= cost and its_rate >= rate for its_cost, its_rate in rivals)

    return [
        score.replace(pareto=is_on_front(*points[score.agent])) if score.agent in points else score
        for score in scores
    ]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _mean_calls_by_phase(outcomes: Sequence[Outcome]) -> dict[str, float] | None:
    known = [outcome.phases for outcome in outcomes if outcome.phases is not None]
    total = sum(map(Counter, known), Counter[str]())
    return {name: count / len(known) for name, count in sorted(total.items())} if known else None
