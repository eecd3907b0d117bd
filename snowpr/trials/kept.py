"""Grades the submission that `run` stored."""

from collections.abc import Callable
from functools import partial

from snowpr.benchmark.source import TaskSource
from snowpr.benchmark.trials import StoredTrial
from snowpr.errors import BrokenEnvironment, InputError
from snowpr.git.store import Store
from snowpr.records.trial import Grade
from snowpr.trials.trees import grade_tree, ungraded

Executor = Callable[[Callable[[TaskSource], Grade], TaskSource], Grade]
"""Runs a grading job on a task's source, here or on a cluster."""


def grade_kept(
    kept: StoredTrial,
    source: TaskSource,
    execute: Executor | None = None,
    timeout: float | None = None,
) -> Grade:
    work, task = kept.work, source.task
    if work.base != task.trees.base:
        message = f"{kept.folder.root} started from other code than {task.id} now does."
        raise InputError(message, "Run the agent again.")
    # A trial with a fault is never graded: if its passes counted, outages would favour the agent.
    if work.fault or work.submission is None:
        return ungraded(task, work.fault.message if work.fault else "Nothing was submitted.")
    try:
        job = partial(_grade, kept.folder.submission.read_bytes(), work.submission, timeout)
        grade = execute(job, source) if execute else job(source)
    except FileNotFoundError:
        grade = ungraded(task, f"{kept.folder.submission} is gone. Delete its folder.")
    except BrokenEnvironment as error:
        grade = ungraded(task, str(error), error.log)
    if grade.verdict != "fail":
        return grade
    causes = ("The agent overflowed its model's context.", work.complaint)
    reasons = (*(causes if work.ending == "context" else ()), grade.reason)
    return grade.replace(reason=" ".join(filter(None, reasons)))


def _grade(pack: bytes, tree: str, timeout: float | None, source: TaskSource) -> Grade:
    def submit(store: Store) -> str:
        store.unpack(pack)
        return tree

    return grade_tree(source, submit, timeout)
