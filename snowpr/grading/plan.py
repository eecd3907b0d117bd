"""Settles all that a task is graded by: each suite's cases, existing tests and static checks."""

from collections.abc import Sequence
from dataclasses import replace

from snowpr.errors import BrokenEnvironment
from snowpr.grading.case_finder import CaseFinder, task_files_of
from snowpr.grading.combining import TreeCombiner, sides_of
from snowpr.grading.environments import choose_environment, environment_fault
from snowpr.grading.existing import ExistingTestFinder, unforeseen_budget
from snowpr.grading.other_suites import Project, other_projects
from snowpr.grading.private_cases import (
    PrivateCaseFinder,
    keeps_its_cases,
    with_cut_cases_listed,
    with_whole_tests,
)
from snowpr.grading.rules import CaseRules
from snowpr.grading.static import find_static_checks
from snowpr.grading.testbed import Testbed
from snowpr.languages.layout import Layout
from snowpr.records.change import CaseEdits
from snowpr.records.review import SetAside
from snowpr.records.run import Limits
from snowpr.records.suite import Cases, Suite
from snowpr.records.task import Task

_MOST_OPTIONAL = 4
_PROBED_FILES = 5
_OVER_BUDGET = "It does not fit the budget."


def waiting_suites(task: Task) -> list[str]:
    """Returns those of a task's `unrun_suites` that run for a submission which edits them."""
    return [entry for entry in task.unrun_suites if entry.endswith(_OVER_BUDGET)]


class Planner:
    """Turns a drafted task, which has one suite from one run, into the task that is checked."""

    def __init__(self, testbed: Testbed, task: Task, layout: Layout, repeats: int) -> None:
        """`testbed` is for the suite that the task was drafted with."""
        self._testbed, self._layout, self._repeats = testbed, layout, repeats
        self._task = with_whole_tests(testbed.store, task).replace(other_suites=(), unrun_suites=())
        self._tests = testbed.context.config.tests
        self._budget = self._tests.regression_seconds
        self._task_files = task_files_of(
            self._task, TreeCombiner(testbed.store, task.sides, testbed.runner)
        )
        self._parts: list[Task] = []
        self._unrun: list[str] = []
        self._flaky: list[SetAside] = []

    def plan(self, rules: CaseRules) -> Task:
        finders, optional = self._draft(rules)
        drafted = self._whole
        if drafted.cases.new and not (rules.allows_private or keeps_its_cases(drafted)):
            finders = self._set_private_cases_aside(rules) or finders
        for number, (part, finder) in enumerate(zip(self._parts, finders, strict=True)):
            has_new_elsewhere = len(self._whole.cases.new) > len(part.cases.new)
            is_viable = has_new_elsewhere or not rules.needs_new_cases
            self._parts[number] = part.replace(suite=finder.confirm(self._repeats, is_viable))
        if rules.with_existing_tests and not rules.lacks_new_cases(self._whole.cases):
            for number in range(len(self._parts)):
                self._add_existing_tests(number, len(self._parts) - number)
            self._add_optional(optional)
        flaky = [case for case in self._whole.cases.set_aside if case.reason == "flaky"]
        unreliable = {case.id: case for case in (*flaky, *self._flaky, *drafted.unreliable)}
        settings = self._tests.model_dump(mode="json", exclude_defaults=True)
        task = self._whole.replace(
            unreliable=tuple(unreliable.values()),
            test_settings=settings if waiting_suites(self._whole) else None,
        )
        return with_cut_cases_listed(task, drafted)

    def add_edited(self, task: Task, edited: Sequence[str], budget: float) -> Task:
        """Adds to a checked task the projects that did not fit its budget, and hold these files.

        Each gets `budget` seconds. One that cannot run stays among the task's `unrun_suites`.
        """
        self._parts, waiting = task.parts, list(task.unrun_suites)
        for project in other_projects(self._testbed.context, task, self._task_files, self._layout):
            entry, count = f"{project}: {_OVER_BUDGET}", len(self._parts)
            held = [path for path in edited if project.holds(path, self._layout)]
            if held and entry in waiting:
                self._budget = budget
                self._add_optional([replace(project, fixed=held)])
                if self._parts[count:]:
                    waiting.remove(entry)
        return task.with_other_parts(self._parts[1:]).replace(unrun_suites=tuple(waiting))

    def _draft(self, rules: CaseRules) -> tuple[list[CaseFinder], list[Project]]:
        """Drafts the suites that the change touches. Returns their finders, and other projects."""
        task, testbed = self._task, self._testbed
        finder = CaseFinder(testbed, task, self._tests.timeout, rules, self._task_files)
        self._parts = [task.replace(suite=finder.draft())]
        others = []
        if rules.own_settings is None:
            others = other_projects(testbed.context, task, self._task_files, self._layout)
        required = [project for project in others if project.is_touched and project.tests]
        finders = [finder, *map(self._add_required, required)]
        return finders, [project for project in others if project not in required]

    def _set_private_cases_aside(self, rules: CaseRules) -> list[CaseFinder]:
        """Drafts the suites again if a case needs a private name, and returns their new finders."""
        private, merged = PrivateCaseFinder(self._testbed, self._whole, self._layout).find()
        fields = {"private": private, "trees": self._task.trees.replace(merged=merged)}
        self._task = self._task.replace(**fields)
        self._parts = [part.replace(**fields) for part in self._parts]
        finders: list[CaseFinder] = []
        for number, part in enumerate(self._parts if private.cases or private.cut else ()):
            assert part.suite
            testbed = self._testbed.for_suite(part.suite.environment)
            finders.append(
                CaseFinder(testbed, part, self._tests.timeout, CaseRules() if number else rules)
            )
            self._parts[number] = part.replace(suite=finders[-1].draft())
        return finders

    @property
    def _whole(self) -> Task:
        """The task with all the suites that have been found so far."""
        return (
            self._parts[0]
            .with_other_parts(self._parts[1:])
            .replace(unrun_suites=tuple(self._unrun))
        )

    def _add_required(self, project: Project) -> CaseFinder:
        """Adds a suite that the change touches. It must run, or half a solution goes ungraded."""
        try:
            part = self._part(project)
            assert part.suite
            testbed = self._testbed.for_suite(part.suite.environment)
            finder = CaseFinder(testbed, part, self._tests.timeout, CaseRules())
            suite, run = finder.draft(), finder.first_run
            has_nothing_to_grade = part.suite.units and not suite.cases.graded
            if has_nothing_to_grade and (fault := environment_fault(part, run)):
                log = "\n".join([*run.unbuilt.values(), run.log])
                raise BrokenEnvironment(fault, testbed.session.diagnose(run), log)
        except BrokenEnvironment as error:
            message = f"The change also touches the tests of {project}. {error.message}"
            remedy = f"{error.remedy} Or leave that folder out, with `ignore` under [paths]."
            raise BrokenEnvironment(message, remedy, error.log) from error
        self._parts.append(part.replace(suite=suite))
        return finder

    def _add_optional(self, projects: list[Project]) -> None:
        """Adds the suites that can run and have a regression case. The task names the others."""
        added = 0
        for project in projects:
            if self._taken(project.runner.name).issuperset(project.files[:1]):
                continue
            if not project.is_touched and (added >= _MOST_OPTIONAL or self._budget <= 0):
                self._unrun.append(f"{project}: {_OVER_BUDGET}")
                continue
            added, count = added + 1, len(self._parts)
            is_short = self._budget < unforeseen_budget(self._tests.regression_seconds)
            try:
                self._parts.append(self._part(project))
                self._add_existing_tests(count, 1, project.is_touched)
            except BrokenEnvironment as error:
                self._unrun.append(f"{project}: {error.message}")
                del self._parts[count:]
                continue
            if self._parts[-1].regression_ids:
                continue
            # What was left of the budget may have been too little for even one case.
            if self._parts.pop().coverage.units_left_out or is_short:
                self._unrun.append(f"{project}: {_OVER_BUDGET}")

    def _part(self, project: Project) -> Task:
        """Returns the task as this project's runner sees it, with the units of its hidden tests."""
        task, store = self._task, self._testbed.store
        context = project.runner_context(self._testbed.context)
        base, merged = store.tree(task.trees.base), self._task_files.tree
        scripts = context.config.tests.at(project.files[:1]).scripts(merged)
        sides = sides_of(base, merged, self._layout, project.runner, scripts)
        part = task.replace(runner=project.runner.name, sides=sides, suite=None)
        probed = project.hidden or project.files[:_PROBED_FILES]
        task_files = task_files_of(part, TreeCombiner(store, sides, project.runner))
        task_files = replace(task_files, case_files=probed, hidden=probed, data=())
        touched = tuple(case for case in task.case_edits.touched if case.path in project.hidden)
        probe = part.replace(case_edits=CaseEdits(added=touched))
        if project.tests:
            environment = choose_environment(
                context, probe, task_files, CaseRules(), self._testbed.journal
            )
        else:
            environment = next(project.runner.environments(context, task_files))
        hidden_files, units = replace(task_files, case_files=project.hidden, data=project.data), []
        if hidden := [*project.hidden, *project.data]:
            units = self._testbed.for_suite(environment).session.units(
                replace(hidden_files, hidden=hidden)
            )
            units = [unit for unit in units if unit not in self._taken(project.runner.name)]
        limits = Limits(run=self._tests.timeout, step=self._tests.timeout / 5)
        suite = Suite(environment=environment, units=tuple(units), limits=limits, cases=Cases())
        return part.replace(suite=suite)

    def _add_existing_tests(self, number: int, sharing: int, is_touched: bool = True) -> None:
        """Adds a suite's existing tests and static checks.

        `sharing` is how many suites, with this one, share the rest of the time budget.
        """
        part = self._parts[number]
        assert part.suite
        testbed = self._testbed.for_suite(part.suite.environment)
        finder = ExistingTestFinder(testbed, part, max(self._budget, 0) / sharing)
        taken = self._taken(part.runner).union(part.suite.units)
        existing = finder.around_fix(taken, self._repeats)
        self._budget -= existing.seconds
        self._flaky += finder.flaky
        withheld = {case.id for case in part.withheld}
        skipped = withheld | {check.id for check in self._whole.static_checks}
        checks = tuple(
            check for check in find_static_checks(testbed, part) if check.id not in skipped
        )
        suite = part.suite.replace(existing=existing, static_checks=checks, is_touched=is_touched)
        self._parts[number] = part.replace(suite=suite)

    def _taken(self, runner: str) -> set[str]:
        """Returns the units that this runner's suites grade already. Projects may be nested."""
        suites = (part.suite for part in self._parts if part.suite and part.runner == runner)
        return {unit for suite in suites for unit in suite.graded_units}
