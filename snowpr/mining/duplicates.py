"""Keeps one task for each change, however many commits it has had."""

from collections.abc import Container, Sequence
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.benchmark.duplicates import ChangeVersion, twins
from snowpr.records.change import Change, Drop
from snowpr.records.task import Task


def without_duplicates(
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
                versions.append(ChangeVersion.of_change(change))
        elif is_rewritten(change) and (task := benchmark.tasks.get(change.id)):
            versions.append(ChangeVersion.of_task(task, is_gone=True))
        else:
            versions.append(ChangeVersion.of_change(change))

    for group in twins(benchmark, versions):
        ids = [version.id for version in group]
        tasks = {change_id: task for change_id in ids if (task := benchmark.tasks.get(change_id))}
        rank = partial(_rank, by_id, tasks)
        successor = next((change_id for change_id in ids if change_id not in tasks), None)
        if successor and tasks and is_rewritten(by_id[best := max(tasks, key=rank)]):
            by_id[best] = by_id.pop(successor).replace(id=best)
            ids.remove(successor)
        winner = max(ids, key=rank)
        if _has_rule(by_id[winner], "duplicate"):
            by_id[winner] = by_id[winner].replace(history_drop=None)
        drop = Drop(rule="duplicate", evidence=f"It is the same change as {winner}.")
        for change_id in ids:
            is_duplicate = change_id != winner and _is_kept_or_duplicate(by_id[change_id])
            if is_duplicate and drop.rule not in disabled:
                by_id[change_id] = by_id[change_id].replace(history_drop=drop)
    return sorted(by_id.values(), key=lambda change: change.origin.merged_at)


def is_rewritten(change: Change) -> bool:
    return _has_rule(change, "rewritten")


def _rank(changes: dict[str, Change], tasks: dict[str, Task], change_id: str) -> tuple[bool, ...]:
    """Ranks the versions of a change. Reviewed work counts most, and `max` prefers the oldest."""
    task, change = tasks.get(change_id), changes[change_id]
    return (
        bool(task and task.decision and task.decision.action == "approve"),
        bool(task and (task.decisions or task.log)),
        _is_kept_or_duplicate(change) and not change.own_drop,
        task is not None,
    )


def _is_kept_or_duplicate(change: Change) -> bool:
    return change.history_drop is None or _has_rule(change, "duplicate")


def _has_rule(change: Change, rule: str) -> bool:
    return change.history_drop is not None and change.history_drop.rule == rule
