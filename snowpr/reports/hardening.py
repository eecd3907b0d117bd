"""What hardening adds to a report: the rate on the PRs' own cases, the bonus, and any bias."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from snowpr.records.hardening import StudiedSolution
from snowpr.records.report import HardenedScore, HardeningScores
from snowpr.records.task import Task
from snowpr.reports.grid import AgentTrials, TaskTrials
from snowpr.reports.sources.snowpr_trials import DEFINITION_SEPARATOR
from snowpr.words import count, listed

MERGED_FIX = "the merged fix"

_Revision = tuple[str, str]
"""A task's id and its grading digest."""


def hardening_scores(
    agents: Sequence[AgentTrials], tasks: Sequence[Task]
) -> HardeningScores | None:
    """Returns None unless a trial was graded by a hardened case or a bonus case.

    `tasks` are the versions that were tried. Baselines get no row: the merged fix stands for
    `reference`, and `noop` would collect every bonus case that the base passes.
    """
    hardened, with_bonus = set[_Revision](), set[_Revision]()
    for agent in agents:
        for task, trials in agent.scored.items():
            for outcome in trials.scored:
                if outcome.own_passed is not None:
                    hardened.add((task, trials.grading_digest))
                if outcome.bonus is not None:
                    with_bonus.add((task, trials.grading_digest))
    if not (hardened or with_bonus):
        return None
    studied = _studied_solutions(tasks)
    return HardeningScores(
        agents=[
            _score(agent, hardened, with_bonus, studied)
            for agent in agents
            if agent.scored and not agent.sample.is_baseline
        ],
        # It needs no trial: the checks showed that it passes, and it fails every bonus case.
        merged_fix=HardenedScore(
            agent=MERGED_FIX,
            tasks=len({task for agent in agents for task in agent.scored}),
            hardened_tasks=len({task for task, _ in hardened}),
            bonus_tasks=len({task for task, _ in with_bonus}),
            own_pass_at_1=1,
            pass_at_1=1,
            bonus=0 if with_bonus else None,
            beats_fix=0 if with_bonus else None,
        ),
    )


def bias_warning(scores: HardeningScores | None) -> Iterator[str]:
    """Names the agents whose own solutions, or whose model's, the tasks were hardened against."""
    agents = scores.agents if scores else []
    shares = [
        f"{score.hardened_against:,} of {score.agent}'s {count(score.tasks, 'task')}"
        for score in agents
        if score.hardened_against
    ]
    if not shares:
        return
    text = f"Hardened against the agent's own solutions, or its model's: {listed(shares)}."
    if len(shares) == len(agents) > 1 and len({score.hardened_against for score in agents}) == 1:
        yield f"{text} That can lower their scores relative to any other agent's."
    else:
        yield (
            f"{text} That can lower its score relative to the others, so harden against "
            "several: name them in `prove.agents`, and run `snowpr harden`."
        )


def _studied_solutions(tasks: Sequence[Task]) -> dict[str, set[StudiedSolution]]:
    """Returns them by task. A search that left no case in the verdict has lowered no score."""
    studied = defaultdict[str, set[StudiedSolution]](set)
    for task in tasks:
        origins = {test.origin for test in task.hardened_tests if not test.is_bonus}
        if task.hardening and "solution" in origins:
            studied[task.id].update(task.hardening.against)
    return dict(studied)


def _score(
    agent: AgentTrials,
    hardened: set[_Revision],
    with_bonus: set[_Revision],
    studied: dict[str, set[StudiedSolution]],
) -> HardenedScore:
    def among(revisions: set[_Revision]) -> dict[str, TaskTrials]:
        scored = agent.scored.items()
        return {task: own for task, own in scored if (task, own.grading_digest) in revisions}

    def is_its_own(solution: StudiedSolution) -> bool:
        return solution.agent in names or bool(solution.model and _bare(solution.model) in models)

    names = {agent.name, agent.name.rpartition(DEFINITION_SEPARATOR)[0]}
    models = {*map(_bare, agent.models)}
    hardened_tasks = among(hardened)
    # A trial that tampered with its tests has no bonus, which must not leave it out of the mean.
    bonus_tasks = [trials.scored for trials in among(with_bonus).values()]
    bonus = [fmean(trial.bonus or 0 for trial in task) for task in bonus_tasks]
    beats = [fmean(bool(trial.passed and trial.bonus) for trial in task) for task in bonus_tasks]
    return HardenedScore(
        agent=agent.name,
        tasks=len(agent.scored),
        hardened_tasks=len(hardened_tasks),
        bonus_tasks=len(bonus_tasks),
        own_pass_at_1=fmean(map(_own_rate, agent.scored.values())),
        pass_at_1=fmean(trials.rate for trials in agent.scored.values()),
        bonus=fmean(bonus) if bonus else None,
        beats_fix=fmean(beats) if beats else None,
        hardened_against=sum(
            any(map(is_its_own, studied.get(task, ()))) for task in hardened_tasks
        ),
    )


def _own_rate(trials: TaskTrials) -> float:
    return sum(bool(trial.passed or trial.own_passed) for trial in trials.scored) / trials.trials


def _bare(model: str) -> str:
    """Returns a model's name without its provider, which differs from one harness to another."""
    return model.lower().rpartition("/")[2]
