"""What each command would work on, in order."""

from collections.abc import Sequence

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find, find_task, require_sound
from snowpr.mining import Mined
from snowpr.mining.window import Window
from snowpr.pipeline.build.panel import Panel
from snowpr.pipeline.build.screening import candidates, kept, ranked
from snowpr.pipeline.build.steps import Steps
from snowpr.records.change import Change
from snowpr.records.task import Task


def in_window(benchmark: Benchmark, window: Window | None, mined: Mined) -> Sequence[Change]:
    return mined.changes if window and window.chosen else benchmark.changes.all()


def runnable(benchmark: Benchmark, changes: Sequence[Change]) -> list[Change]:
    return [one for one in changes if not one.drop and benchmark.runners_for(one)]


def to_build(
    benchmark: Benchmark, changes: Sequence[Change], steps: Steps, panel: Panel, audit: bool
) -> list[Change]:
    """What lacks only a model's answer is last, so a server that is down holds up nothing."""
    first, last = [], []
    for change in _in_order(benchmark, changes):
        task = benchmark.tasks.get(change.id)
        if task is None or steps.needs_work(change, task, audit):
            first.append(change)
        elif panel.needs_description(task) or (audit and panel.needs_challenge(task)):
            last.append(change)
    return first + last


def authored(benchmark: Benchmark) -> list[Task]:
    """Without the cost of reading the mined tasks."""
    mined = {one.id for one in benchmark.changes.all()}
    tasks = (benchmark.tasks.get(one) for one in benchmark.tasks.ids() if one not in mined)
    return [one for one in tasks if one and one.authored]


def to_draft(
    benchmark: Benchmark, ids: Sequence[str], steps: Steps, panel: Panel
) -> list[Change | Task]:
    def is_due(change: Change) -> bool:
        task = benchmark.tasks.get(change.id)
        return task is None or steps.needs_draft(change, task) or panel.needs_description(task)

    if ids:
        found = (find(benchmark, one) for one in ids)
        return [
            one if isinstance(one, Task) and one.authored else candidates(benchmark, [one.id])[0]
            for one in {one.id: one for one in found}.values()
        ]
    changes = kept(benchmark, filter(is_due, _in_order(benchmark, candidates(benchmark))))
    return [*changes, *(one for one in authored(benchmark) if steps.needs_draft(one, one))]


def to_audit(benchmark: Benchmark, ids: Sequence[str]) -> list[Task]:
    """These, or all, whether they are due or not."""
    found = (require_sound(find_task(benchmark, one), "audited") for one in ids)
    return list({one.id: one for one in found}.values()) if ids else benchmark.tasks.all()


def _in_order(benchmark: Benchmark, changes: Sequence[Change]) -> list[Change]:
    """Unfinished work first. Broken environments last, so that they cannot use up every limit."""

    def urgency(change: Change) -> int:
        task = benchmark.tasks.get(change.id)
        return {"unchecked": 0, "error": 2}.get(task.state, 1) if task else 1

    return sorted(ranked(benchmark, runnable(benchmark, changes)), key=urgency)
