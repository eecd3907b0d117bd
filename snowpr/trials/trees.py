"""Grading a submission, wherever its tree comes from."""

from collections.abc import Callable

from snowpr.benchmark.source import Source
from snowpr.errors import BrokenEnvironment, MachineError
from snowpr.git.store import Store
from snowpr.grading.grader import grade
from snowpr.grading.resemblance import resemblance
from snowpr.grading.testbed import open_testbed
from snowpr.records.task import Task
from snowpr.records.trial import Grade


def grade_tree(source: Source, submit: Callable[[Store], str], timeout: float | None) -> Grade:
    """`submit` puts the submission into a store, and names its tree."""
    task = source.task
    assert task.suite
    try:
        with source.site() as site, open_testbed(site, task.suite.environment) as testbed:
            result = grade(testbed, task, tree := submit(store := testbed.store), timeout)
            alike = resemblance(store, task, store.diff(task.trees.base, tree), site.data)
            return result.replace(resemblance=alike.share, flags=result.flags + alike.flags)
    except MachineError as error:
        return ungraded(task, str(error), error.log if isinstance(error, BrokenEnvironment) else "")


def ungraded(task: Task, reason: str, log: str = "") -> Grade:
    digest = task.grading_digest
    return Grade(task=task.id, verdict="error", reason=reason, grading_digest=digest, log=log)
