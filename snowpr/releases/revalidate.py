"""Runs a released task's checks again, from the release alone."""

from collections import Counter
from typing import Literal

from snowpr.benchmark.source import TaskSource
from snowpr.checks import run_checks
from snowpr.checks.context import CheckContext
from snowpr.checks.settings import CheckSettings
from snowpr.errors import BrokenEnvironment
from snowpr.grading.case_finder import FIRST_SEED, CaseFinder
from snowpr.grading.hardened import graded_by
from snowpr.grading.hidden_tests import not_passing
from snowpr.grading.rules import CaseRules
from snowpr.grading.testbed import Testbed, open_testbed
from snowpr.languages.layout import Layout
from snowpr.records.base import Record
from snowpr.records.review import SetAside
from snowpr.records.suite import Cases, Suite
from snowpr.records.task import Task
from snowpr.words import listed


class Health(Record):
    """Whether a released task still passes its checks, and how often agents have solved it."""

    id: str
    status: Literal["sound", "rotten", "error"]
    faults: tuple[str, ...] = ()
    remedy: str = ""
    flaky: tuple[SetAside, ...] = ()
    trials: int = 0
    passes: int = 0

    @property
    def is_unsolved(self) -> bool:
        return self.trials > 0 and not self.passes


def check_health(source: TaskSource, repeats: int) -> Health:
    """Checks a task with its frozen cases, since those are what trials are graded by."""
    task, machine = source.task, source.machine
    assert task.suite
    settings = CheckSettings.load(machine.data)
    try:
        with (
            source.runner_context() as context,
            open_testbed(context, task.suite.environment, context.scratch / "runs") as testbed,
        ):
            merged = testbed.store.tree(task.trees.merged)
            layout = Layout.of(task, machine.data, machine.config.paths, merged.text)
            now = _sorted_again(testbed, task, settings.case_rules(task), max(repeats, 2))
            unsteady = _unsteady_hardened(testbed, task, max(repeats, 2))
            private = (machine.root, *machine.hidden)
            checked = run_checks(CheckContext(task, testbed, layout, settings, repeats, private))
    except BrokenEnvironment as error:
        return Health(id=task.id, status="error", faults=(error.message,), remedy=error.remedy)
    faults = [f"{name}: {checked.results[name].detail}" for name in checked.failures]
    graded = {case.id for case in task.cases.graded}
    if lost := [*(case for case in now.set_aside if case.id in graded), *unsteady]:
        named = listed([f"{case.id} ({case.reason})" for case in lost])
        faults.append(f"stable: These graded cases can no longer be relied on: {named}.")
    flaky = tuple(case for case in lost if case.reason == "flaky")
    return Health(
        id=task.id, status="rotten" if faults else "sound", faults=tuple(faults), flaky=flaky
    )


def _unsteady_hardened(testbed: Testbed, task: Task, repeats: int) -> list[SetAside]:
    """Runs the hardened cases with the real fix, and returns those that do not always pass."""
    if not task.deciding_tests:
        return []
    part = graded_by(testbed.store, task, task.deciding_tests)
    assert part.suite
    runs = (
        testbed.run(part.trees.merged, part.suite.selection, part.suite.limits, FIRST_SEED + turn)
        for turn in range(repeats)
    )
    fails = Counter(case.id for run in runs for case in not_passing(part.cases.new, run))
    return [
        SetAside(id=case, reason="fails-with-fix" if number == repeats else "flaky")
        for case, number in fails.items()
    ]


def _sorted_again(testbed: Testbed, task: Task, rules: CaseRules, repeats: int) -> Cases:
    """Runs the task's cases again, and returns how they would be classified today."""
    is_viable = bool(task.other_suites) or not rules.needs_new_cases

    def again(part: Task, rules: CaseRules) -> Suite:
        assert part.suite
        suite_testbed = testbed.for_suite(part.suite.environment)
        timeout = testbed.context.config.tests.timeout
        return CaseFinder(suite_testbed, part, timeout, rules).confirm(repeats, is_viable)

    first, *others = task.parts
    suites = [again(first, rules), *(again(part, CaseRules()) for part in others)]
    return task.with_suites(suites).cases
