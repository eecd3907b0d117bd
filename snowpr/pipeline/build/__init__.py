"""`draft`, `check`, `audit` and `build`: the stages, on all that is due or on the ids given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task
from snowpr.checks import DEFAULT_REPEATS
from snowpr.config.llm import Building
from snowpr.errors import InputError
from snowpr.mining import Mined, mine
from snowpr.mining.window import Window
from snowpr.pipeline.build.due import authored, in_window, runnable, to_audit, to_build, to_draft
from snowpr.pipeline.build.panel import Panel, Sitting, open_panel
from snowpr.pipeline.build.probing import needs_probe, probe
from snowpr.pipeline.build.screening import choose
from snowpr.pipeline.build.steps import Steps
from snowpr.pipeline.execution.cluster import open_cluster
from snowpr.pipeline.execution.fanout import fan_out
from snowpr.progress import SILENT, Progress
from snowpr.records.change import Change
from snowpr.records.task import Task
from snowpr.runners.registry import ANY_COMMAND

DEFAULT_LIMIT = 50


@dataclass(frozen=True)
class Built:
    mined: Mined
    tasks: list[Task]
    """Those that this command worked on."""
    notes: list[str]
    sittings: list[Sitting]


@dataclass(frozen=True)
class Worked:
    tasks: list[Task]
    sitting: Sitting
    """Of the stage's model."""


def build(
    benchmark: Benchmark,
    window: Window | None = None,
    *,
    limit: int = DEFAULT_LIMIT,
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
    github: bool = False,
    audit: bool = True,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Built:
    """Mines and judges, then takes the best candidates that are not built yet up to review."""
    mined = mine(benchmark, window, progress, github=github)
    changes, steps = in_window(benchmark, window, mined), Steps(benchmark, repeats)

    def work(task_id: str) -> Task:
        task = benchmark.tasks.get(task_id)
        if task is None or steps.needs_draft(due[task_id], task):
            task = steps.draft(due[task_id])
        task = steps.check(task) if steps.needs_check(task) and not cluster else task
        # The audit can use the runs that the checks made.
        return task if audit and steps.needs_audit(task) else steps.finish(task)

    with (
        open_cluster(benchmark, cluster, None, progress) as away,
        open_panel(benchmark, progress) as panel,
        benchmark.sites.reused(),
    ):
        panel.judge(runnable(benchmark, changes))
        waiting = to_build(benchmark, changes, steps, panel, audit)
        unfinished = (x for x in authored(benchmark) if steps.needs_work(x, x, audit))
        chosen: list[Change | Task] = [*choose(benchmark, waiting, limit, panel), *unfinished]
        due = {one.id: one for one in chosen}
        tasks = fan_out(benchmark, "Building", list(due), work, jobs, progress)
        if away:
            tasks = _check(benchmark, tasks, Steps(benchmark, repeats, away), away.width, progress)
        tasks = panel.describe(tasks)
        # The audit takes as long as all the rest, so the drafts can be read meanwhile.
        drafts = [one.id for one in tasks if audit and _needs_audit(benchmark, steps, panel, one)]
        audited = {task.id: task for task in _audit(benchmark, panel, drafts, jobs, progress)}
        sittings = [panel.sitting(one) for one in get_args(Building) if audit or one != "auditor"]
    tasks = [audited.get(task.id, task) for task in tasks]
    notes = [*mined.notes, *_without_runner(benchmark, changes), *_astray(benchmark)]
    return Built(mined, tasks, notes, sittings)


def draft(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> Worked:
    """With ids, drafts them anew. A description that someone wrote is kept."""
    steps = Steps(benchmark)

    def work(task_id: str) -> Task:
        task = benchmark.tasks.get(task_id)
        if ids or task is None or steps.needs_draft(due[task_id], task):
            return steps.finish(steps.draft(due[task_id], bool(ids)))
        return task

    with open_panel(benchmark, progress) as panel:
        due = {one.id: one for one in to_draft(benchmark, ids, steps, panel)}
        tasks = fan_out(benchmark, "Drafting", list(due), work, jobs, progress)
        return Worked(panel.describe(tasks), panel.sitting("writer"))


def check(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> list[Task]:
    """With ids, checks them anew."""
    steps = Steps(benchmark, repeats)
    if ids:
        tasks = [find_task(benchmark, one) for one in ids]
    else:
        tasks = [task for task in benchmark.tasks.all() if steps.needs_check(task)]
    for task in tasks:
        if task.suite is None:
            raise InputError(
                f"{task.id} has no cases to check: its environment is broken.",
                f"`snowpr show {task.id}` gives a remedy. Then run `snowpr draft {task.id}`.",
            )
    with open_cluster(benchmark, cluster, jobs, progress) as away:
        steps, jobs = Steps(benchmark, repeats, away), away.width if away else jobs
        return _check(benchmark, tasks, steps, jobs, progress, anew=bool(ids))


def _check(
    benchmark: Benchmark,
    tasks: Sequence[Task],
    steps: Steps,
    jobs: int | None,
    progress: Progress,
    anew: bool = False,
) -> list[Task]:
    def work(task_id: str) -> Task:
        task = find_task(benchmark, task_id)
        if anew and task.checks:
            steps.forget_runs(task_id)
        is_due = task.suite and (anew or steps.needs_check(task))
        return steps.finish(steps.check(task)) if is_due else task

    due = list(dict.fromkeys(task.id for task in tasks))
    return fan_out(benchmark, "Checking", due, work, jobs, progress)


def audit(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    mutants: int | None = None,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> Worked:
    """With ids, audits them anew."""
    steps = Steps(benchmark)
    with open_panel(benchmark, progress) as panel:
        due = [
            x.id
            for x in to_audit(benchmark, ids)
            if ids or _needs_audit(benchmark, steps, panel, x)
        ]
        tasks = _audit(benchmark, panel, due, jobs, progress, anew=bool(ids), mutants=mutants)
        return Worked(tasks, panel.sitting("auditor"))


def _needs_audit(benchmark: Benchmark, steps: Steps, panel: Panel, task: Task) -> bool:
    return (
        steps.needs_audit(task)
        or panel.needs_challenge(task)
        or needs_probe(benchmark, panel, task)
    )


def _audit(
    benchmark: Benchmark,
    panel: Panel,
    due: Sequence[str],
    jobs: int | None,
    progress: Progress,
    anew: bool = False,
    mutants: int | None = None,
) -> list[Task]:
    steps = Steps(benchmark)

    def work(task_id: str) -> Task:
        task = find_task(benchmark, task_id)
        if task.soundness == "draft" and (anew or steps.needs_audit(task)):
            task = steps.finish(steps.audit(task, mutants))
        return probe(benchmark, panel, task) if needs_probe(benchmark, panel, task) else task

    def challenge(task_id: str) -> Task:
        task = find_task(benchmark, task_id)
        return panel.challenge(task) if panel.needs_challenge(task) else task

    # One model at a time, since starting a stage's server stops that of the stage before.
    done = {one.id: one for one in fan_out(benchmark, "Auditing", due, work, jobs, progress)}
    due = [key for key, task in done.items() if panel.needs_challenge(task)]
    done |= {x.id: x for x in fan_out(benchmark, "Challenging", due, challenge, jobs, progress)}
    return list(done.values())


def _without_runner(benchmark: Benchmark, changes: Sequence[Change]) -> list[str]:
    left = [one.traits for one in changes if not one.drop and not benchmark.runners_for(one)]
    names = sorted({name for one in left if one for name in one.test_languages or one.languages})
    if not left:
        return []
    skipped = f"Candidates skipped: {len(left)}."
    return [f"No runner fits the tests in {', '.join(names)}. {skipped} {ANY_COMMAND}"]


def _astray(benchmark: Benchmark) -> list[str]:
    if not (suites := benchmark.config.tests.suites):
        return []
    tree = benchmark.store.tree(benchmark.history.tree_of(benchmark.tip))
    paths = (one.path for one in suites if one.path)
    lacking = (path for path in paths if not any(one.startswith(f"{path}/") for one in tree))
    return [f"The newest commit has no folder {path}, which a suite names." for path in lacking]
