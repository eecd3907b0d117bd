"""The kind `authored`: a task from a folder or a pack, with its author's tests and description."""

from collections.abc import Sequence
from dataclasses import replace

from snowpr.benchmark import Benchmark
from snowpr.config.suites import Tests
from snowpr.grading.rules import CaseRules
from snowpr.grading.testbed import Testbed
from snowpr.kinds import TaskKind
from snowpr.records.change import Change
from snowpr.records.review import CheckResult
from snowpr.records.task import Task
from snowpr.words import listed


class AuthoredKind(TaskKind):
    name = "authored"
    fix_may_be_data = True
    exports = ("harbor",)

    def candidates(self, benchmark: Benchmark, changes: Sequence[Change]) -> list[Task]:
        """Returns the tasks that `snowpr add` has stored, without reading the mined ones."""
        mined = {change.id for change in changes}
        ids = (task_id for task_id in benchmark.tasks.ids() if task_id not in mined)
        return [task for task in map(benchmark.tasks.get, ids) if task and task.kind == self.name]

    def case_rules(self, task: Task, least_regression: int) -> CaseRules:
        """The author says how the tests are run. A task may start from nothing, with no tests."""
        assert task.authored
        return replace(
            super().case_rules(task, task.authored.regression_cases),
            allows_private=True,
            own_settings=Tests.model_validate(task.authored.tests),
        )

    def wrong_solutions(self, testbed: Testbed, task: Task) -> dict[str, str]:
        assert task.authored
        return {
            name: testbed.store.apply(task.trees.solution, patch.encode())
            for name, patch in task.authored.wrong.items()
        }

    def own_checks(self, testbed: Testbed, task: Task) -> dict[str, CheckResult]:
        """Sorting sets aside a case that the fix fails. But an author meant each one to count."""
        hidden = {*task.case_edits.files, *(task.suite.units if task.suite else ())}
        failing = [
            case
            for case in task.cases.set_aside
            if case.reason == "fails-with-fix" and case.id.partition("::")[0] in hidden
        ]
        if not failing:
            return {}
        detail = f"The solution fails {listed([case.id for case in failing])}: {failing[0].detail}"
        return {"fix-passes": CheckResult(status="fail", detail=detail)}
