"""The commands `build`, `draft`, `check`, `audit`, `prove` and `harden`. Each runs some stages."""

from collections.abc import Sequence
from dataclasses import dataclass

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task
from snowpr.checks import DEFAULT_REPEATS
from snowpr.errors import InputError
from snowpr.mining import MiningResult, mine
from snowpr.mining.window import Window
from snowpr.pipeline.build import selection
from snowpr.pipeline.build.driver import StageDriver, open_driver
from snowpr.pipeline.build.screening_stages import InspectorStage, JudgeStage
from snowpr.pipeline.build.stage import AnyStage, Candidate, StageReport
from snowpr.pipeline.build.task_stages import CheckStage
from snowpr.progress import SILENT, Progress
from snowpr.records.change import Change
from snowpr.records.task import Task
from snowpr.runners.registry import ANY_COMMAND

DEFAULT_LIMIT = 50


@dataclass(frozen=True)
class StagesResult:
    tasks: list[Task]
    """Those that this command worked on."""
    reports: list[StageReport]
    """One for each stage that needs a model, and for any other that has something to report."""


@dataclass(frozen=True)
class BuildResult(StagesResult):
    mined: MiningResult
    notes: list[str]


def build(
    benchmark: Benchmark,
    window: Window | None = None,
    *,
    kinds: Sequence[str] = (),
    limit: int = DEFAULT_LIMIT,
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
    github: bool = False,
    audit: bool = True,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> BuildResult:
    """Mines and judges, then takes the best candidates that are not built yet up to review.

    `kinds` names the kinds of task to build. By default those are `change` and the authored ones.
    """
    wanted = selection.kinds_named(kinds)
    agents = selection.agents_to_build(benchmark, audit)
    agents.require_runnable(benchmark, cluster)
    mined = mine(benchmark, window, progress, github=github)
    changes = selection.in_window(benchmark, window, mined)
    stages = selection.stages_after_screening(audit, agents)
    with open_driver(
        benchmark, repeats=repeats, agents=agents, jobs=jobs, cluster=cluster, progress=progress
    ) as driver:
        to_screen, tasks = selection.of_kinds(driver, stages, wanted, changes, limit)
        driver.run([JudgeStage()], to_screen)
        waiting = selection.to_build(driver, stages, to_screen)
        chosen: list[Candidate] = [*selection.inspect_and_choose(driver, waiting, limit), *tasks]
        driver.run(stages, chosen, "Building")
        reports = _reports(driver, [JudgeStage(), InspectorStage(), *stages])
    notes = [*mined.notes, *_no_runner_notes(benchmark, changes), *_missing_suite_notes(benchmark)]
    return BuildResult(driver.tasks(chosen), reports, mined, notes)


def draft(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> StagesResult:
    """Drafts what is due or, with ids, those anew. A description that someone wrote is kept."""
    anew = "draft" if ids else None
    with open_driver(benchmark, anew=anew, jobs=jobs, cluster=cluster, progress=progress) as driver:
        return _run(driver, selection.DRAFT_STAGES, selection.to_draft(driver, ids))


def check(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> list[Task]:
    """Checks the tasks that are due or, with ids, those anew."""
    named = {task.id: task for task in (find_task(benchmark, given) for given in ids)}
    for task in named.values():
        if task.suite is None:
            raise InputError(
                f"{task.id} has no cases to check: its environment is broken.",
                f"`snowpr show {task.id}` gives a remedy. Then run `snowpr draft {task.id}`.",
            )
    stages, anew = [CheckStage()], "check" if ids else None
    with open_driver(
        benchmark, anew=anew, repeats=repeats, jobs=jobs, cluster=cluster, progress=progress
    ) as driver:
        tasks = [*named.values()] or selection.due_tasks(driver, stages, benchmark.tasks.all())
        return _run(driver, stages, tasks).tasks


def audit(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    mutants: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> StagesResult:
    """Audits the tasks that are due or, with ids, those anew."""
    anew = "audit" if ids else None
    with open_driver(
        benchmark, anew=anew, mutants=mutants, jobs=jobs, cluster=cluster, progress=progress
    ) as driver:
        return _run(driver, selection.AUDIT_STAGES, selection.to_audit(driver, ids))


def prove(
    benchmark: Benchmark,
    agents: Sequence[str] = (),
    ids: Sequence[str] = (),
    *,
    trials: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> StagesResult:
    """Has agents solve tasks blind, explains their failures, and repairs what is unfair.

    Returns all the tasks, also those whose proof was complete already.
    """
    solvers = selection.agents_to_prove(benchmark, agents, trials)
    solvers.require_runnable(benchmark, cluster)
    tasks = selection.sound_tasks(benchmark, ids, "proved")
    with open_driver(
        benchmark, agents=solvers, jobs=jobs, cluster=cluster, progress=progress
    ) as driver:
        return _run_if_due(driver, selection.PROOF_STAGES, tasks, "Proving")


def harden(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> StagesResult:
    """Adds cases that catch wrong solutions, to approved tasks too. Returns all the tasks."""
    agents = selection.agents_to_harden(benchmark)
    agents.require_runnable(benchmark, cluster)
    tasks = selection.sound_tasks(benchmark, ids, "hardened")
    with open_driver(
        benchmark, anew="harden", agents=agents, jobs=jobs, cluster=cluster, progress=progress
    ) as driver:
        return _run_if_due(driver, selection.hardening_stages(agents), tasks, "Hardening")


def _run_if_due(
    driver: StageDriver, stages: Sequence[AnyStage], tasks: Sequence[Task], label: str
) -> StagesResult:
    driver.run(stages, selection.due_tasks(driver, stages, tasks), label)
    return StagesResult(driver.tasks(tasks), _reports(driver, stages))


def _run(
    driver: StageDriver, stages: Sequence[AnyStage], candidates: Sequence[Candidate]
) -> StagesResult:
    driver.run(stages, candidates)
    return StagesResult(driver.tasks(candidates), _reports(driver, stages))


def _reports(driver: StageDriver, stages: Sequence[AnyStage]) -> list[StageReport]:
    reports = ((stage, driver.final_report(stage)) for stage in stages)
    return [r for stage, r in reports if stage.model or r.skipped or r.unanswered or r.notes]


def _no_runner_notes(benchmark: Benchmark, changes: Sequence[Change]) -> list[str]:
    skipped = [c.traits for c in changes if not c.drop and not benchmark.runners_for(c)]
    if not skipped:
        return []
    languages = (traits.test_languages or traits.languages for traits in skipped if traits)
    names = ", ".join(sorted(set[str]().union(*languages)))
    message = f"No runner fits the tests in {names}. Candidates skipped: {len(skipped)}."
    return [f"{message} {ANY_COMMAND}"]


def _missing_suite_notes(benchmark: Benchmark) -> list[str]:
    if not (suites := benchmark.config.tests.suites):
        return []
    tree = benchmark.store.tree(benchmark.history.tree_of(benchmark.tip))
    folders = (suite.path for suite in suites if suite.path)
    missing = (f for f in folders if not any(path.startswith(f"{f}/") for path in tree))
    return [f"The newest commit has no folder {folder}, which a suite names." for folder in missing]
