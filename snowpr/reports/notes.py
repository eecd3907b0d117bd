"""The notes of a report: what a reader must know before trusting its figures."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from snowpr.records.report import Comparison, Score
from snowpr.records.task import Task
from snowpr.reports.grid import MAX_MISSING_SHARE, AgentTrials
from snowpr.reports.outcome import Outcome
from snowpr.statistics import LEAST_TASKS
from snowpr.words import listed

# The figures that are means, each with its field of `Outcome`.
_MEANS = {"partial credit": "credit", "tokens": "tokens", "seconds": "seconds"}


def trial_caveats(agents: Sequence[AgentTrials]) -> Iterator[str]:
    """Yields a count of each agent's trials that are left out of a figure, or are in doubt."""
    for agent in agents:
        outcomes = agent.outcomes
        scored = [outcome for outcome in outcomes if outcome.passed is not None]
        older = (trials for revisions in agent.revisions.values() for trials in revisions[1:])
        unknown_costs, known_costs = agent.cost_counts
        no_cost = "are left out of its costs, as unknown"
        if not agent.has_known_cost:
            no_cost += ", and so many that its cost is compared with nobody's"
        counts = {
            no_cost: unknown_costs if known_costs else 0,
            "are errors, and not scored": len(outcomes) - len(scored),
            "are flagged, so read their diffs": sum(outcome.is_flagged for outcome in outcomes),
            "lack a mark, until `snowpr score` gives it": sum(
                outcome.lacks_marks for outcome in scored
            ),
            "had no sandbox, and could read the fix": sum(
                outcome.is_unsandboxed for outcome in outcomes
            ),
            "are of older revisions, and count only in comparisons that need them": sum(
                len(trials.outcomes) for trials in older
            ),
            "are left out, as errors on a revision with no scored trial": agent.stray_errors,
        }
        for figure, field in _MEANS.items():
            counts[f"are left out of its {figure}, as unknown"] = _left_out_of_mean(scored, field)
        for caveat, number in counts.items():
            if number:
                yield f"Trials of {agent.name} that {caveat}: {number:,}."


def _left_out_of_mean(outcomes: Sequence[Outcome], field: str) -> int:
    """Counts the trials that lack this field. If all do, there is no mean to be left out of."""
    values = [getattr(outcome, field) for outcome in outcomes]
    return unknown if (unknown := values.count(None)) < len(values) else 0


def uncompared_pairs(
    agents: Sequence[AgentTrials], comparisons: Sequence[Comparison]
) -> Iterator[str]:
    compared = {(pair.a, pair.b) for pair in comparisons}
    names = [agent.name for agent in agents if agent.scored]
    if pairs := [f"{a} with {b}" for a, b in combinations(names, 2) if (a, b) not in compared]:
        yield (
            "Pairs that are not compared, as they have no scored trials of a task in the same "
            f"revision ({listed(pairs)}): {len(pairs):,}."
        )


def error_warning(agents: Sequence[AgentTrials]) -> Iterator[str]:
    if names := [agent.name for agent in agents if agent.has_too_many_errors]:
        yield (
            f"Do not rely on this yet: errors left {listed(names)} with no result on over "
            f"{MAX_MISSING_SHARE:.0%} of the tasks or trials."
        )


def ids_by_writer(tasks: Sequence[Task]) -> dict[str, list[str]]:
    writers = sorted({name for task in tasks for name in task.written_by})
    return {
        name: sorted({task.id for task in tasks if name in task.written_by}) for name in writers
    }


def writer_caveats(written_by: Mapping[str, Sequence[str]], total: int) -> Iterator[str]:
    for name, ids in written_by.items():
        yield (
            f"Tasks from changes that {name} wrote, whose fixes and tests may favour it: "
            f"{len(ids):,} of {total:,} ({listed(ids)})."
        )


def score_caveats(
    ranked: Sequence[Score], unranked: Sequence[Score], common_tasks: int
) -> Iterator[str]:
    scores = [score for score in ranked if score.tasks]
    if too_few := [score.agent for score in unranked if not score.is_baseline]:
        yield f"With fewer than {LEAST_TASKS} tasks, and so in no comparison: {listed(too_few)}."
    if 0 < len(unpriced := [score.agent for score in scores if score.pareto is None]) < len(scores):
        yield f"Left out of the advice and charts on cost, as it is unknown: {listed(unpriced)}."
    if any(score.tasks != common_tasks for score in scores):
        yield (
            f"The agents have scored trials of different tasks, and {common_tasks:,} are common to "
            "all. Each one's own figures and the Pareto front are over its own tasks. The "
            "comparisons and tiers are paired."
        )
    if len({score.k for score in scores}) > 1:
        yield "k is each agent's usual number of trials a task. --k sets one for all."
    for score in ranked:
        if (short := score.tasks - score.k_tasks) > 0:
            yield f"Tasks of {score.agent} with too few trials for pass@k and pass^k: {short:,}."
