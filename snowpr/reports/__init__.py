"""Turns graded trials into a report: scores, paired comparisons, slices and a conclusion."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from snowpr.benchmark import Benchmark
from snowpr.checks.caveats import caveat_notes
from snowpr.errors import InputError
from snowpr.records.report import Comparison, NotedComparison, Report, Score, VariantEffect
from snowpr.records.review import MAIN
from snowpr.reports import coverage, notes, wording
from snowpr.reports.budgets import budget_curves
from snowpr.reports.comparisons import compare_all, power, tiers
from snowpr.reports.conclusion import (
    Matchups,
    conclusion,
    cost_advice,
    matchups_of,
    saturating,
    saturation_warning,
)
from snowpr.reports.grid import AgentTrials, shared_tasks
from snowpr.reports.hardening import bias_warning, hardening_scores
from snowpr.reports.routing import routes
from snowpr.reports.scores import mark_pareto_front, score_agent
from snowpr.reports.selection import Selection, select
from snowpr.reports.slices import slices
from snowpr.reports.sources import Source
from snowpr.statistics import LEAST_TASKS
from snowpr.storage.files import gc_paused
from snowpr.storage.names import plain_name

DEFAULT_GAPS = (10, 5)


def report(
    benchmark: Benchmark | None = None,
    sources: Sequence[Source] = (),
    *,
    agents: Sequence[str] = (),
    release: str | None = None,
    k: int | None = None,
    gaps: Sequence[float] = DEFAULT_GAPS,
) -> Report:
    """Returns a report on the trials in `sources` or, with none, on the benchmark's own trials.

    For each of the `gaps`, in percentage points, it says how many tasks it takes to detect one.
    """
    return build_report(select(benchmark, sources, agents, release), k, gaps)


def compare(
    a: str,
    b: str,
    benchmark: Benchmark | None = None,
    sources: Sequence[Source] = (),
    *,
    release: str | None = None,
) -> NotedComparison:
    """Compares the pass rates of two agents on the tasks that both ran.

    This is a single test, so its p-value is not corrected for multiple comparisons.
    """
    selection = select(benchmark, sources, (a, b), release)
    comparison = compare_pass_rates(plain_name(a), plain_name(b), selection)
    caveats = notes.trial_caveats(selection.agents)
    return NotedComparison(**dict(comparison), notes=[*selection.notes, *caveats])


def compare_pass_rates(a: str, b: str, selection: Selection) -> Comparison:
    return compare_all([agent_pair(a, b, selection)])[0]


def agent_pair(a: str, b: str, selection: Selection) -> tuple[AgentTrials, AgentTrials]:
    """Returns the trials of two agents, and raises unless they have a task in common."""
    if a == b:
        raise InputError(f"{a} cannot be compared with itself.", "Name two agents.")
    by_name = {agent.name: agent for agent in selection.agents}
    if {a, b} <= by_name.keys() and shared_tasks(by_name[a], by_name[b]):
        return by_name[a], by_name[b]
    message = f"{a} and {b} have no scored trials of the same task in the same revision."
    raise InputError(" ".join([message, *selection.notes]), "Run both on one release.")


@gc_paused()
def build_report(
    selection: Selection, k: int | None = None, gaps: Sequence[float] = DEFAULT_GAPS
) -> Report:
    """Returns the report on the selected trials.

    Baselines, and agents with only a few tasks, get a score but are not ranked or compared.
    """
    coverages = {
        agent.name: agent_coverage
        for agent in selection.agents
        if (agent_coverage := coverage.coverage_of(agent, selection))
    }
    scores = {
        agent.name: score_agent(agent, k, coverages.get(agent.name)) for agent in selection.agents
    }
    agents = sorted(selection.agents, key=lambda agent: -(scores[agent.name].pass_at_1 or 0))
    real_agents = [agent for agent in agents if not agent.sample.is_baseline] or agents
    compared = [agent for agent in real_agents if len(agent.scored) >= LEAST_TASKS] or real_agents
    comparisons = compare_all(combinations(compared, 2))
    matchups = matchups_of(comparisons)
    ranked = _rank(mark_pareto_front([scores[agent.name] for agent in compared]), matchups)
    others = [agent for agent in agents if agent not in compared]
    all_scores = [*ranked, *(scores[agent.name] for agent in others)]
    unranked = list(_with_baseline_tiers(others, compared, all_scores))
    power_estimate = power(comparisons, gaps)
    rates = _rates_on_common_tasks(compared)
    tasks = {task for agent in agents for task in agent.revisions}
    by_name = {agent.name: agent for agent in agents}
    advice, saturated = cost_advice(ranked, matchups), saturating(ranked)
    hardening = hardening_scores([by_name[score.agent] for score in all_scores], selection.tasks)
    written_by = notes.ids_by_writer(selection.tasks)
    return Report(
        conclusion=[
            *notes.error_warning(real_agents),
            *saturation_warning(saturated),
            *conclusion(ranked, matchups, advice),
            *bias_warning(hardening),
            *([wording.describe_power(power_estimate)] if power_estimate else []),
            *selection.warnings,
        ],
        tasks=len(tasks),
        agents=[*ranked, *unranked],
        comparisons=comparisons,
        power=power_estimate,
        slices=list(slices(compared, selection.attributes, tasks)),
        unsolved=[task for task in rates if max(rates[task]) == 0],
        always_solved=[task for task in rates if min(rates[task]) == 1],
        variants=_variant_effects(compared),
        routes=list(routes(compared, selection.attributes)),
        coverage=[
            coverages[score.agent] for score in (*ranked, *unranked) if score.agent in coverages
        ],
        caveats=selection.caveats,
        written_by=written_by,
        is_saturated=bool(saturated),
        hardening=hardening,
        budgets=list(budget_curves([by_name[score.agent] for score in ranked])),
        cost_advice=advice,
        notes=[
            *selection.notes,
            *caveat_notes(selection.caveats, len(tasks)),
            *notes.writer_caveats(written_by, len(tasks)),
            *notes.trial_caveats(agents),
            *(coverage.judge_warnings(selection) if coverages else ()),
            *notes.uncompared_pairs(compared, comparisons),
            *notes.score_caveats(ranked, unranked, len(rates)),
        ],
    )


def _rates_on_common_tasks(agents: Sequence[AgentTrials]) -> dict[str, list[float]]:
    """Returns the agents' pass rates on each task that all of them have a scored trial of."""
    scored = [agent for agent in agents if agent.scored]
    return {
        task: [agent.scored[task].rate for agent in scored]
        for task in (scored[0].scored if scored else ())
        if all(task in agent.scored for agent in scored)
    }


def _rank(scores: Sequence[Score], matchups: Matchups) -> list[Score]:
    """Returns the scores with their tiers, the best first.

    Within a tier the paired gaps decide, since an agent's own rate may come from easier tasks.
    """
    beaten = {(loser, winner) for (winner, loser), matchup in matchups.items() if matchup.is_better}
    tier_of = tiers((score.agent for score in scores if score.tasks), beaten)

    def sort_key(score: Score) -> tuple[int, float]:
        peers = (
            matchups.get((score.agent, name)) for name in tier_of if tier_of[name] == score.tier
        )
        lead = fmean([matchup.rate - matchup.opponent_rate for matchup in peers if matchup] or [0])
        return score.tier or len(scores) + 1, -round(lead, 9)

    return sorted((score.replace(tier=tier_of.get(score.agent)) for score in scores), key=sort_key)


def _with_baseline_tiers(
    unranked: Sequence[AgentTrials], ranked: Sequence[AgentTrials], scores: Sequence[Score]
) -> Iterator[Score]:
    """Yields the scores of the unranked agents.

    A baseline is put one tier below all that beat it, and changes no other agent's tier.
    """
    by_name = {score.agent: score for score in scores}
    for agent in unranked:
        if agent.sample.is_baseline and agent.scored:
            pairs = compare_all(
                (agent, rival) for rival in (*ranked, *unranked) if rival is not agent
            )
            above = (by_name[pair.b].tier or 1 for pair in pairs if pair.verdict == "worse")
            yield by_name[agent.name].replace(tier=1 + max(above, default=0))
        else:
            yield by_name[agent.name]


def _variant_effects(agents: Sequence[AgentTrials]) -> list[VariantEffect]:
    """Compares each agent that got a variant of the description with itself on the main one."""
    with_main = {
        agent.sample.family: agent
        for agent in agents
        if agent.sample.variant == MAIN and agent.sample.family
    }
    with_variant = {
        agent.name: agent
        for agent in agents
        if agent.sample.variant != MAIN and agent.sample.family in with_main
    }
    pairs = compare_all((agent, with_main[agent.sample.family]) for agent in with_variant.values())
    return [
        VariantEffect(variant=with_variant[pair.a].sample.variant, comparison=pair)
        for pair in pairs
    ]
