"""Grading a submission, wherever its tree comes from."""

from collections.abc import Callable

from snowpr.benchmark.source import TaskSource
from snowpr.config.secrets import machine_secrets
from snowpr.errors import BrokenEnvironment, MachineError
from snowpr.git.store import Store
from snowpr.grading.resemblance import resemblance
from snowpr.grading.testbed import open_testbed
from snowpr.kinds import kind_of
from snowpr.plugins import blaming_plugins
from snowpr.records.task import Task
from snowpr.records.trial import Grade
from snowpr.redaction import Redactor
from snowpr.trials.masking import grading_context


def grade_tree(source: TaskSource, submit: Callable[[Store], str], timeout: float | None) -> Grade:
    """`submit` puts the submission into a store, and names its tree."""
    result = _grade(source, submit, timeout)
    # With no sandbox, or from an agent that the user started, the code can know the user's keys.
    redactor = Redactor(machine_secrets(source.machine.config))
    texts = {key: getattr(result, key) for key in ("reason", "log", "flags", "replaced")}
    cases = tuple(
        case.replace(message=redactor.text(case.message)) if case.message else case
        for case in result.cases
    )
    style = tuple(check.replace(message=redactor.text(check.message)) for check in result.style)
    return result.replace(**redactor.data(texts), cases=cases, style=style)


def _grade(source: TaskSource, submit: Callable[[Store], str], timeout: float | None) -> Grade:
    task, kind = source.task, kind_of(source.task)
    assert task.suite
    try:
        with (
            blaming_plugins(),
            grading_context(source) as context,
            open_testbed(context, task.suite.environment) as testbed,
        ):
            tree = submit(store := testbed.store)
            result = kind.grade(testbed, task, tree, timeout)
            alike = resemblance(store, task, store.diff(task.trees.base, tree), context.data)
            flags = result.flags + alike.flags
            return result.replace(resemblance=alike.share, is_copy=alike.is_copy, flags=flags)
    except MachineError as error:
        return ungraded(task, str(error), error.log if isinstance(error, BrokenEnvironment) else "")


def ungraded(task: Task, reason: str, log: str = "") -> Grade:
    digest = task.grading_digest
    return Grade(task=task.id, verdict="error", reason=reason, grading_digest=digest, log=log)
