"""`draft`, `check`, `audit` and `build`: the stages, on all that is due or on the ids given."""

from collections.abc import Sequence
from dataclasses import dataclass

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_change, find_task, require_candidate, require_sound
from snowpr.checks import DEFAULT_REPEATS
from snowpr.errors import InputError
from snowpr.mining import Mined, mine
from snowpr.mining.window import Window
from snowpr.pipeline.fanout import fan_out
from snowpr.pipeline.ranking import best_first
from snowpr.pipeline.steps import Steps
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


def build(
    benchmark: Benchmark,
    window: Window | None = None,
    *,
    limit: int = DEFAULT_LIMIT,
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
    github: bool = False,
    audit: bool = True,
    progress: Progress = SILENT,
) -> Built:
    """Mines, then drafts, checks and audits the best candidates that are not built yet."""
    mined = mine(benchmark, window, progress, github=github)
    changes = mined.changes if window and window.chosen else benchmark.changes.all()
    steps = Steps(benchmark, repeats)

    def is_due(change: Change) -> bool:
        task = benchmark.tasks.get(change.id)
        if task is None or steps.needs_draft(change, task) or steps.needs_check(task):
            return True
        return audit and steps.needs_audit(task)

    due = {one.id: one for one in _in_order(benchmark, changes) if is_due(one)}

    def work(task_id: str) -> Task:
        task = benchmark.tasks.get(task_id)
        if task is None or steps.needs_draft(due[task_id], task):
            task = steps.draft(due[task_id])
        task = steps.check(task) if steps.needs_check(task) else task
        # The audit can use the runs that the checks made.
        return task if audit and steps.needs_audit(task) else steps.finish(task)

    with benchmark.sites.reused():
        tasks = fan_out(benchmark, "Building", list(due)[:limit], work, jobs, progress)
        # The audit takes as long as all the rest, so the drafts can be read meanwhile.
        drafts = [task.id for task in tasks if audit and steps.needs_audit(task)]
        audited = {task.id: task for task in _audit(benchmark, drafts, jobs, progress)}
    tasks = [audited.get(task.id, task) for task in tasks]
    return Built(
        mined, tasks, [*mined.notes, *_without_runner(benchmark, changes), *_astray(benchmark)]
    )


def draft(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> list[Task]:
    """With ids, drafts them anew. A description that someone wrote is kept."""
    steps = Steps(benchmark)
    if ids:
        changes = [require_candidate(find_change(benchmark, one)) for one in ids]
    else:
        ordered = _in_order(benchmark, benchmark.changes.all())
        changes = [one for one in ordered if steps.needs_draft(one, benchmark.tasks.get(one.id))]
    due = {change.id: change for change in changes}

    def work(task_id: str) -> Task:
        task = benchmark.tasks.get(task_id)
        if ids or task is None or steps.needs_draft(due[task_id], task):
            return steps.finish(steps.draft(due[task_id], bool(ids)))
        return task

    return fan_out(benchmark, "Drafting", list(due), work, jobs, progress)


def check(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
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

    def work(task_id: str) -> Task:
        task = find_task(benchmark, task_id)
        if ids and task.checks:
            steps.forget_runs(task_id)
        is_due = task.suite and (ids or steps.needs_check(task))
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
) -> list[Task]:
    """With ids, audits them anew."""
    steps = Steps(benchmark)
    if ids:
        tasks = [require_sound(find_task(benchmark, one), "audited") for one in ids]
    else:
        tasks = [task for task in benchmark.tasks.all() if steps.needs_audit(task)]
    due = list(dict.fromkeys(task.id for task in tasks))
    return _audit(benchmark, due, jobs, progress, anew=bool(ids), mutants=mutants)


def _audit(
    benchmark: Benchmark,
    due: Sequence[str],
    jobs: int | None,
    progress: Progress,
    anew: bool = False,
    mutants: int | None = None,
) -> list[Task]:
    steps = Steps(benchmark)

    def work(task_id: str) -> Task:
        task = find_task(benchmark, task_id)
        is_due = task.soundness == "draft" and (anew or steps.needs_audit(task))
        return steps.finish(steps.audit(task, mutants)) if is_due else task

    return fan_out(benchmark, "Auditing", due, work, jobs, progress)


def _in_order(benchmark: Benchmark, changes: Sequence[Change]) -> list[Change]:
    """Unfinished work first. Broken environments last, so that they cannot use up every limit."""

    def urgency(change: Change) -> int:
        task = benchmark.tasks.get(change.id)
        return {"unchecked": 0, "error": 2}.get(task.state, 1) if task else 1

    runnable = (one for one in changes if not one.drop and _can_run(benchmark, one))
    return sorted(best_first(runnable), key=urgency)


def _can_run(benchmark: Benchmark, change: Change) -> bool:
    return bool(benchmark.runners_for(change))


def _without_runner(benchmark: Benchmark, changes: Sequence[Change]) -> list[str]:
    left = [one.traits for one in changes if not one.drop and not _can_run(benchmark, one)]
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
