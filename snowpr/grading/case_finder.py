"""Finds a suite's cases by running them with the fix and without, as seldom as it can."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Literal

from snowpr.grading.combining import TreeCombiner, with_canaries
from snowpr.grading.hidden_tests import GRADING_SEED
from snowpr.grading.rules import CaseRules
from snowpr.grading.sorting import Evidence, sort_cases
from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import IdSources, with_family
from snowpr.records.run import Limits, Run, Selection
from snowpr.records.suite import Cases, Suite
from snowpr.records.task import Task
from snowpr.runners import TaskFiles

FIRST_SEED = 1
_MOST_BORROWED_UNITS = 40
_MOST_ROUNDS = 4
_MOST_CANARY_TRIES = 4
# A limit is this many times what the real fix took, plus some seconds for a busy machine.
_LIMIT_FACTOR = 10
_LIMIT_MARGIN = Limits(run=60, step=10)


def task_files_of(task: Task, combiner: TreeCombiner) -> TaskFiles:
    """Returns what a runner needs to know of a task's files."""
    store, trees = combiner.store, task.trees
    tree = store.tree(trees.merged)
    return TaskFiles(
        tree=tree,
        case_files=sorted({case.path for case in task.case_edits.touched}),
        data=task.case_edits.data,
        hidden=[edit.path for edit in store.diff(trees.solution, trees.merged)],
        fixed=[edit.path for edit in store.diff(trees.base, trees.solution)],
        test_side=[path for path in tree if combiner.is_test(path)],
        date=task.dated,
        base=trees.base,
    )


class CaseFinder:
    """Finds and sorts the cases of one suite: those of the hidden tests, and any it borrows."""

    def __init__(
        self,
        testbed: Testbed,
        task: Task,
        timeout: float,
        rules: CaseRules,
        task_files: TaskFiles | None = None,
    ) -> None:
        self._testbed = testbed
        self._task = task
        self._rules = rules
        self._open_limits = Limits(run=timeout, step=timeout / 5)
        self._combiner = combiner = TreeCombiner(testbed.store, task.sides, testbed.runner)
        self._task_files = task_files or task_files_of(task, combiner)
        self._before = combiner.inject(task.trees.base, task.trees.merged)
        self.units = tuple(
            task.suite.units if task.suite else testbed.session.units(self._task_files)
        )
        private = task.private.cases if task.private else ()
        unreliable = {case.id: case for case in (*private, *task.unreliable, *task.withheld)}
        id_sources = IdSources(testbed.store, task)
        self._evidence = Evidence(task.case_edits, self.units, unreliable, id_sources)
        self._old_runs: dict[tuple[str, tuple[str, ...]], Run] = {}
        self._rounds: list[tuple[str, ...]] = []

    @cached_property
    def first_run(self) -> Run:
        """The run of the hidden tests with the real fix. It shows whether the environment works."""
        return self._whole(self.first_units)

    @cached_property
    def first_units(self) -> Sequence[str]:
        """The units of the hidden tests or, if a task may have none, the nearest existing unit."""
        if self.units or self._rules.needs_new_cases:
            return self.units
        return tuple(islice(self._neighbours, 1))

    def draft(self) -> Suite:
        """Returns the suite as one run of each side shows it."""
        if not self._rounds:
            self._discover(self.first_run)
        return self._suite(self._borrow(self._sort()))

    def confirm(self, repeats: int, is_viable: bool = False) -> Suite:
        """Returns the suite after `repeats` runs of each side. The last is grading's own run.

        They are not spent on a suite with no new case, unless the task `is_viable` without one.
        """

        def is_worth_repeating(cases: Cases) -> bool:
            return bool(cases.graded if is_viable else cases.new)

        cases = self.draft().cases
        repeated: set[str] = set()
        # Setting cases aside or borrowing more changes the run, and the new one must be tried too.
        for _ in range(_MOST_ROUNDS):
            if is_worth_repeating(cases) and not repeated.issuperset(
                ids := cases.selection.cases or ()
            ):
                repeated.update(ids)
                for seed in range(FIRST_SEED + 1, repeats):
                    self._observe(cases.selection, seed)
                cases = self._sort()
            if not is_worth_repeating(cases):
                break
            tried = self._run_as_grading(cases)
            cases = self._borrow(self._sort())
            if cases.selection == tried.cases.selection:
                return self._suite(cases).replace(canaries=tried.canaries)
        return self._suite(cases)

    def _run_as_grading(self, cases: Cases) -> Suite:
        """Makes grading's own runs, with the first canaries that fail with the real fix."""
        task, testbed = self._task, self._testbed
        choices = testbed.runner.canaries(self._task_files.tree, cases, task.salt)
        for canaries in chain(islice(choices, _MOST_CANARY_TRIES), [()]):
            suite = self._suite(cases).replace(canaries=tuple(canaries))
            tree = with_canaries(testbed.store, task.trees.merged, canaries)
            run = testbed.run(tree, suite.selection, suite.limits, GRADING_SEED)
            if all(
                run.outcome(canary.id) == "failed" and canary.says in run.by_id[canary.id].message
                for canary in canaries
            ):
                break
        self._evidence.with_fix.append(run)
        self._run_base(suite.selection, GRADING_SEED, self._combiner.inject(task.trees.base, tree))
        return suite.replace(canaries=tuple(with_family(canary, run) for canary in canaries))

    def _suite(self, cases: Cases) -> Suite:
        environment = self._testbed.environment
        return Suite(environment=environment, units=self.units, limits=self._limits, cases=cases)

    def _whole(self, units: Sequence[str]) -> Run:
        """Runs every case of these units with the real fix."""
        selection = Selection(units=tuple(units), wanted=self._task.case_edits.touched)
        return self._testbed.run(self._task.trees.merged, selection, self._open_limits, FIRST_SEED)

    def _discover(self, run: Run) -> None:
        """Takes in a run of whole units with the fix, and runs its passing cases on the base."""
        self._rounds.append(run.selection.units)
        self._evidence.with_fix.append(run)
        passed = [result for result in run.results if result.outcome == "passed"]
        if not passed:
            return
        units = tuple(sorted({result.unit for result in passed}))
        selection = Selection(units=units, cases=tuple(sorted(result.id for result in passed)))
        on_base = self._run_base(selection, FIRST_SEED)
        # An id that the base lacks may hold the clock. A second run with the fix tells.
        if any(result.variant and on_base.outcome(result.id) == "missing" for result in passed):
            self._run_fix(selection, FIRST_SEED + 1)

    def _run_base(self, selection: Selection, seed: int, tree: str | None = None) -> Run:
        run = self._testbed.run(tree or self._before, selection, self._limits, seed)
        self._evidence.on_base.append(run)
        # Where many cases hang, those behind them need a turn of their own.
        rest = tuple(case for case in selection.cases or () if case not in run.by_id)
        if run.out_of_time and run.results and rest:
            self._run_base(selection.replace(cases=rest), seed, tree)
        return run

    def _run_fix(self, selection: Selection, seed: int) -> None:
        run = self._testbed.run(self._task.trees.merged, selection, self._limits, seed)
        if run not in self._evidence.with_fix:
            self._evidence.with_fix.append(run)

    def _observe(self, selection: Selection, seed: int) -> None:
        self._run_fix(selection, seed)
        self._run_base(selection, seed)

    def _sort(self) -> Cases:
        return sort_cases(self._evidence, self._old_tests)

    def _borrow(self, cases: Cases) -> Cases:
        """Adds the cases of nearby units until there are enough regression cases."""
        batch, rules = 1, self._rules
        while not rules.lacks_new_cases(cases) and len(cases.regression) < rules.least_regression:
            if not (units := sorted(islice(self._neighbours, batch))):
                break
            self._discover(self._whole(units))
            cases, batch = self._sort(), batch * 3
        return cases

    @cached_property
    def _neighbours(self) -> Iterator[str]:
        near = self._testbed.session.neighbours(self._task_files)
        return islice((unit for unit in near if unit not in self.units), _MOST_BORROWED_UNITS)

    def _old_tests(self, side: Literal["base", "solution"], unit: str) -> Run:
        units = next(units for units in self._rounds if unit in units)
        if (side, units) not in self._old_runs:
            edits = self._task.case_edits
            files = {case.source.path for case in self._evidence.found if case.unit in units}
            earlier = [rename.old for rename in edits.renamed if rename.new.path in files]
            selection = Selection(
                units=tuple(
                    sorted({*units, *self._units_at_base({case.path for case in earlier})})
                ),
                wanted=(*edits.changed, *earlier),
            )
            tree = getattr(self._task.trees, side)
            self._old_runs[side, units] = self._testbed.run(
                tree, selection, self._limits, FIRST_SEED
            )
        return self._old_runs[side, units]

    def _units_at_base(self, files: set[str]) -> list[str]:
        if not files:
            return []
        base, paths = self._testbed.store.tree(self._task.trees.base), sorted(files)
        task_files = replace(
            self._task_files, tree=base, case_files=paths, hidden=paths, data=(), test_side=paths
        )
        return self._testbed.session.units(task_files)

    @property
    def _limits(self) -> Limits:
        return limits_from([run for run in self._evidence.with_fix if run.selection.cases is None])


def limits_from(runs: Sequence[Run], together: bool = False) -> Limits:
    """Derives time limits from the real fix's runs, so that a hang costs seconds, not minutes.

    With `together`, one command may have to do all that these runs did.
    """
    finished = [run for run in runs if all(result.outcome != "timeout" for result in run.results)]
    cases = [result.seconds for run in runs for result in run.results]
    # What a run spends outside its cases goes to starting up and importing.
    overheads = [run.seconds - sum(result.seconds for result in run.results) for run in finished]
    steps = [run.longest_step for run in finished]
    if together and finished:
        overheads, steps = [sum(max(seconds, 0) for seconds in overheads)], [sum(steps)]
    overhead = max(overheads, default=_LIMIT_MARGIN.step)
    return Limits(
        run=round(_LIMIT_MARGIN.run + _LIMIT_FACTOR * (overhead + sum(cases))),
        step=round(_LIMIT_MARGIN.step + _LIMIT_FACTOR * max([overhead, *cases, *steps])),
    )
