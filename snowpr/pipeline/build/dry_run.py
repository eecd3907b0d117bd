"""`--dry-run`: what each command would do, and the tokens that it would take."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from snowpr.benchmark import Benchmark
from snowpr.mining import mine
from snowpr.mining.window import Window
from snowpr.pipeline.build import selection
from snowpr.pipeline.build.driver import StageDriver, open_driver
from snowpr.pipeline.build.proof_stages import SolveStage
from snowpr.pipeline.build.screening_stages import InspectorStage, JudgeStage
from snowpr.pipeline.build.stage import AnyStage, BuildItem, Candidate
from snowpr.pipeline.build.task_stages import CheckStage, DraftStage
from snowpr.records.base import Record


class Estimate(Record):
    """What one stage would ask of its model."""

    stage: str
    model: str | None
    due: int
    input_tokens: int
    """Of the first request about each candidate or task."""
    most_tokens: int | None
    """Input and output together, if every limit is reached and nothing has to be asked again.

    None for an agent, which takes as many as it sees fit.
    """


@dataclass
class DryRun:
    due: dict[str, int] = field(default_factory=dict)
    """By stage, how many candidates or tasks it would work on."""
    estimates: list[Estimate] = field(default_factory=list)
    """One for each of those stages that has a model."""


def judge(benchmark: Benchmark, ids: Sequence[str]) -> DryRun:
    return _screening(benchmark, JudgeStage(), selection.candidates(benchmark, ids))


def inspect(benchmark: Benchmark, ids: Sequence[str], top: int) -> DryRun:
    return _screening(benchmark, InspectorStage(), selection.to_inspect(benchmark, ids, top))


def draft(benchmark: Benchmark, ids: Sequence[str]) -> DryRun:
    with open_driver(benchmark, anew="draft" if ids else None) as driver:
        return _add_stages(
            DryRun(), driver, selection.DRAFT_STAGES, selection.to_draft(driver, ids)
        )


def audit(benchmark: Benchmark, ids: Sequence[str]) -> DryRun:
    with open_driver(benchmark, anew="audit" if ids else None) as driver:
        return _add_stages(
            DryRun(), driver, selection.AUDIT_STAGES, selection.to_audit(driver, ids)
        )


def prove(
    benchmark: Benchmark, agents: Sequence[str], ids: Sequence[str], trials: int | None
) -> DryRun:
    solvers = selection.agents_to_prove(benchmark, agents, trials)
    with open_driver(benchmark, agents=solvers) as driver:
        tasks = selection.sound_tasks(benchmark, ids, "proved")
        return _add_stages(DryRun(), driver, selection.PROOF_STAGES, tasks)


def harden(benchmark: Benchmark, ids: Sequence[str]) -> DryRun:
    agents = selection.agents_to_harden(benchmark)
    with open_driver(benchmark, anew="harden", agents=agents) as driver:
        tasks = selection.sound_tasks(benchmark, ids, "hardened")
        return _add_stages(DryRun(), driver, selection.hardening_stages(agents), tasks)


def build(
    benchmark: Benchmark,
    window: Window,
    kinds: Sequence[str],
    limit: int,
    repeats: int,
    audit: bool,
) -> DryRun:
    """It has to mine. It counts as if the judge rejected no candidate, and the inspector many."""
    wanted = selection.kinds_named(kinds)
    changes = selection.in_window(benchmark, window, mine(benchmark, window))
    agents = selection.agents_to_build(benchmark, audit)
    stages, plan = selection.stages_after_screening(audit, agents), DryRun()
    built = set(benchmark.tasks.ids())
    with open_driver(benchmark, repeats=repeats, agents=agents) as driver:
        to_screen, tasks = selection.of_kinds(driver, stages, wanted, changes, limit)
        waiting = selection.to_build(driver, stages, to_screen)
        _add_stages(plan, driver, [JudgeStage()], to_screen)
        unbuilt = driver.due([InspectorStage()], (c for c in waiting if c.id not in built))
        inspected = unbuilt[: selection.INSPECTIONS_PER_TASK * limit]
        _add_stages(plan, driver, [InspectorStage()], inspected)
        chosen = selection.not_rejected(benchmark, waiting)[:limit]
        return _add_stages(plan, driver, stages, [*chosen, *tasks])


def _screening(benchmark: Benchmark, stage: AnyStage, changes: Sequence[Candidate]) -> DryRun:
    """Estimates even where no model is configured, so that a team can see what one would cost."""
    with open_driver(benchmark) as driver:
        due = [driver.item(change) for change in changes if stage.is_due(change, driver.context)]
        _add_stage(plan := DryRun(), driver, stage, due)
    return plan


def _add_stages(
    plan: DryRun, driver: StageDriver, stages: Sequence[AnyStage], candidates: Sequence[Candidate]
) -> DryRun:
    """Assumes that every candidate becomes a task, and that every task passes its checks."""
    items = [driver.item(candidate) for candidate in candidates]
    unready = set[str]()
    for stage in stages:
        expected = unready if stage.is_due_for_new_tasks(driver.context) else ()
        if not driver.report(stage).skipped:
            due = [i for i in items if i.candidate.id in expected or driver.is_due(stage, i)]
            _add_stage(plan, driver, stage, due)
        if isinstance(stage, DraftStage):
            unready |= {item.candidate.id for item in items if item.task is None}
        if isinstance(stage, CheckStage):
            unready |= {i.task.id for i in items if i.task and i.task.state == "unchecked"}
        if isinstance(stage, SolveStage):
            unready |= {item.candidate.id for item in items if driver.is_due(stage, item)}
    return plan


def _add_stage(plan: DryRun, driver: StageDriver, stage: AnyStage, due: list[BuildItem]) -> None:
    plan.due[stage.name] = len(due)
    if stage.model:
        tokens = stage.estimate(due, driver.context)
        settings = driver.benchmark.config.llm.of(stage.model)
        estimate = Estimate(
            stage=stage.name,
            model=settings.model,
            due=len(due),
            input_tokens=tokens.first_requests,
            most_tokens=None if settings.agent and due else tokens.most,
        )
        plan.estimates.append(estimate)
