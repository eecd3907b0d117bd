"""One task for each change, however many commits it has had."""

from collections.abc import Container, Sequence
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.benchmark.twins import Version, twins
from snowpr.records.change import Change, Drop
from snowpr.records.task import Task


def without_repeats(
    changes: Sequence[Change], benchmark: Benchmark, disabled: Container[str]
) -> list[Change]:
    """Gives a rewritten task's id to its new commit, and drops a change's other commits.

    `changes` are oldest first, and have been through the other rules.
    """
    by_id, built = {change.id: change for change in changes}, set(benchmark.tasks.ids())
    versions = []
    for change in changes:
        if change.id not in built:
            if not (change.own_drop or change.history_drop):
                versions.append(Version.of_change(change))
        elif is_rewritten(change) and (task := benchmark.tasks.get(change.id)):
            versions.append(Version.of_task(task, is_gone=True))
        else:
            versions.append(Version.of_change(change))

    for group in twins(benchmark, versions):
        ids = [version.id for version in group]
        tasks = {key: task for key in ids if (task := benchmark.tasks.get(key))}
        rank = partial(_rank, by_id, tasks)
        heir = next((key for key in ids if key not in tasks), None)
        if heir and tasks and is_rewritten(by_id[best := max(tasks, key=rank)]):
            by_id[best] = by_id.pop(heir).replace(id=best)
            ids.remove(heir)
        first = max(ids, key=rank)
        if _has_rule(by_id[first], "duplicate"):
            by_id[first] = by_id[first].replace(history_drop=None)
        drop = Drop(rule="duplicate", evidence=f"It is the same change as {first}.")
        for key in ids:
            if key != first and _is_standing(by_id[key]) and drop.rule not in disabled:
                by_id[key] = by_id[key].replace(history_drop=drop)
    return sorted(by_id.values(), key=lambda change: change.origin.merged_at)


def is_rewritten(change: Change) -> bool:
    return _has_rule(change, "rewritten")


def _rank(changes: dict[str, Change], tasks: dict[str, Task], key: str) -> tuple[bool, ...]:
    """A reviewer's work counts most. Among equals `max` takes the oldest."""
    task, change = tasks.get(key), changes[key]
    return (
        bool(task and task.decision and task.decision.action == "approve"),
        bool(task and (task.decisions or task.log)),
        _is_standing(change) and not change.own_drop,
        task is not None,
    )


def _is_standing(change: Change) -> bool:
    return change.history_drop is None or _has_rule(change, "duplicate")


def _has_rule(change: Change, rule: str) -> bool:
    return change.history_drop is not None and change.history_drop.rule == rule
