"""Runs proposals where a task's tests run, and adds what comes of them to its record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from snowpr.benchmark.task_context import TaskContext
from snowpr.checks import with_description
from snowpr.checks.settings import CheckSettings
from snowpr.grading.testbed import open_testbed
from snowpr.hardening.trying import Proposal, Trier
from snowpr.records.hardening import HardenedTest, Hardening, Refusal
from snowpr.records.task import Task

Result = HardenedTest | Refusal
_MOST_REFUSALS = 40


@dataclass(frozen=True)
class Solution:
    """A blind solution, in a form that can be sent to a worker."""

    tree: str
    pack: bytes
    """A git pack of the objects that the base lacks."""


def try_all(
    proposals: Sequence[Proposal], solutions: Mapping[str, Solution], context: TaskContext
) -> list[Result]:
    """Tries each proposal in turn, against these solutions if there are any."""
    task = context.task
    assert task.suite
    with (
        context.runner_context() as runner_context,
        open_testbed(runner_context, task.suite.environment, context.journal) as testbed,
    ):
        for solution in solutions.values():
            testbed.store.unpack(solution.pack)
        trier = Trier(testbed, task, context.layout)
        rivals = {name: solution.tree for name, solution in solutions.items()}
        return [result for proposal in proposals for result in trier.try_out(proposal, rivals)]


def renewed(context: TaskContext) -> Hardening:
    """Returns the record with those of its tests that still hold. No model is asked again."""
    task, earlier = context.task, context.task.hardening
    assert task.suite and earlier
    with (
        context.runner_context() as runner_context,
        open_testbed(runner_context, task.suite.environment, context.journal) as testbed,
    ):
        trier = Trier(testbed, task.replace(hardening=None), context.layout)
        results = [trier.vet(test, {}) for test in earlier.tests]
    return with_results(earlier.replace(trees=task.trees_digest, tests=()), results)


def with_results(hardening: Hardening, results: Sequence[Result]) -> Hardening:
    tests = (result for result in results if isinstance(result, HardenedTest))
    refusals = (result for result in results if isinstance(result, Refusal))
    return hardening.replace(
        tests=(*hardening.tests, *tests),
        refusals=(*hardening.refusals, *refusals)[-_MOST_REFUSALS:],
    )


def with_hardening(task: Task, hardening: Hardening, settings: CheckSettings) -> Task:
    """Returns the task with this record. Its checks still hold, since each test was tried alone."""
    checks, task = task.checks, task.replace(hardening=hardening)
    if checks is None:
        return task
    task = task.replace(checked=checks.replace(revision=task.revision))
    return with_description(task, task.description, settings)
