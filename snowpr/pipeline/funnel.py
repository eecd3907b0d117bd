"""How many changes got how far, and why the others did not."""

from collections import Counter
from typing import get_args

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import versions
from snowpr.records.base import Record
from snowpr.records.task import State


class Funnel(Record):
    changes: int
    dropped: dict[str, int]
    """By rule."""
    candidates: int
    unbuilt: int
    tasks: int
    states: dict[str, int]
    failed_checks: dict[str, int]
    blocked: int
    """Drafts that a cheat passes."""
    releases: list[str]


def funnel(benchmark: Benchmark) -> Funnel:
    changes, tasks = benchmark.changes.all(), benchmark.tasks.all()
    candidates = {change.id for change in changes if not change.drop}
    states = Counter(task.state for task in tasks)
    failed = (task.checks for task in tasks if task.state == "failed")
    return Funnel(
        changes=len(changes),
        dropped=dict(Counter(one.drop.rule for one in changes if one.drop).most_common()),
        candidates=len(candidates),
        unbuilt=len(candidates - {task.id for task in tasks}),
        tasks=len(tasks),
        states={state: states[state] for state in get_args(State)},
        failed_checks=dict(Counter(name for one in failed if one for name in one.failures)),
        blocked=sum(task.state == "draft" for task in tasks if task.blockers),
        releases=versions(benchmark.home),
    )
