"""Making the runs that sort a task's cases, and no others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Literal

from snowpr.grading.graft import Grafter, planted
from snowpr.grading.referee import GRADING_SEED
from snowpr.grading.rules import CaseRules
from snowpr.grading.sorting import Evidence, sort_cases
from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import Vocabulary, with_family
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


def focus_on(task: Task, grafter: Grafter) -> TaskFiles:
    store, trees = grafter.store, task.trees
    tree = store.tree(trees.merged)
    return TaskFiles(
        tree=tree,
        case_files=sorted({case.path for case in task.case_edits.touched}),
        data=task.case_edits.data,
        hidden=[edit.path for edit in store.diff(trees.solution, trees.merged)],
        fixed=[edit.path for edit in store.diff(trees.base, trees.solution)],
        test_side=[path for path in tree if grafter.is_test(path)],
        date=task.dated,
        base=trees.base,
    )


class Survey:
    def __init__(
        self,
        testbed: Testbed,
        task: Task,
        timeout: float,
        rules: CaseRules,
        focus: TaskFiles | None = None,
    ) -> None:
        self._testbed = testbed
        self._task = task
        self._rules = rules
        self._open_limits = Limits(run=timeout, step=timeout / 5)
        self._grafter = grafter = Grafter(testbed.store, task.sides, testbed.runner)
        self._focus = focus or focus_on(task, grafter)
        self._before = grafter.inject(task.trees.base, task.trees.merged)
        self.units = tuple(task.suite.units if task.suite else testbed.session.units(self._focus))
        unreliable = {one.id: one for one in (*task.unreliable, *task.withheld)}
        vocabulary = Vocabulary(testbed.store, task)
        self._evidence = Evidence(task.case_edits, self.units, unreliable, vocabulary)
        self._old_runs: dict[tuple[str, tuple[str, ...]], Run] = {}
        self._rounds: list[tuple[str, ...]] = []

    @cached_property
    def first_run(self) -> Run:
        """The hidden tests with the real fix. It shows whether the environment works."""
        return self._whole(self.first_units)

    @cached_property
    def first_units(self) -> Sequence[str]:
        """Those of the hidden tests. A task that needs none starts from the nearest unit."""
        if self.units or self._rules.needs_new_cases:
            return self.units
        return tuple(islice(self._neighbours, 1))

    def draft(self) -> Suite:
        """From one run of each side."""
        if not self._rounds:
            self._discover(self.first_run)
        return self._suite(self._borrow(self._sort()))

    def confirm(self, repeats: int, is_viable: bool = False) -> Suite:
        """From `repeats` runs of each side. The last is exactly the run that grading makes.

        They are not spent on a suite with no new case, unless the task `is_viable` without one.
        """

        def is_worth(cases: Cases) -> bool:
            return bool(cases.graded if is_viable else cases.new)

        cases = self.draft().cases
        repeated: set[str] = set()
        # Setting cases aside or borrowing more changes the run, and the new one must be tried too.
        for _ in range(_MOST_ROUNDS):
            if is_worth(cases) and not repeated.issuperset(ids := cases.selection.cases or ()):
                repeated.update(ids)
                for seed in range(FIRST_SEED + 1, repeats):
                    self._observe(cases.selection, seed)
                cases = self._sort()
            if not is_worth(cases):
                break
            tried = self._rehearse(cases)
            cases = self._borrow(self._sort())
            if cases.selection == tried.cases.selection:
                return self._suite(cases).replace(canaries=tried.canaries)
        return self._suite(cases)

    def _rehearse(self, cases: Cases) -> Suite:
        """Makes grading's own runs, with the first canaries that fail with the real fix."""
        task, testbed = self._task, self._testbed
        ways = testbed.runner.canaries(self._focus.tree, cases, task.salt)
        for canaries in chain(islice(ways, _MOST_CANARY_TRIES), [()]):
            suite = self._suite(cases).replace(canaries=tuple(canaries))
            tree = planted(testbed.store, task.trees.merged, canaries)
            run = testbed.run(tree, suite.selection, suite.limits, GRADING_SEED)
            if all(
                run.outcome(one.id) == "failed" and one.says in run.by_id[one.id].message
                for one in canaries
            ):
                break
        self._evidence.with_fix.append(run)
        self._run_base(suite.selection, GRADING_SEED, self._grafter.inject(task.trees.base, tree))
        return suite.replace(canaries=tuple(with_family(canary, run) for canary in canaries))

    def _suite(self, cases: Cases) -> Suite:
        environment = self._testbed.environment
        return Suite(environment=environment, units=self.units, limits=self._limits, cases=cases)

    def _whole(self, units: Sequence[str]) -> Run:
        selection = Selection(units=tuple(units), wanted=self._task.case_edits.touched)
        return self._testbed.run(self._task.trees.merged, selection, self._open_limits, FIRST_SEED)

    def _discover(self, run: Run) -> None:
        self._rounds.append(run.selection.units)
        self._evidence.with_fix.append(run)
        passed = [result for result in run.results if result.outcome == "passed"]
        if not passed:
            return
        units = tuple(sorted({result.unit for result in passed}))
        selection = Selection(units=units, cases=tuple(sorted(result.id for result in passed)))
        on_base = self._run_base(selection, FIRST_SEED)
        # An id that the base lacks may hold the clock. A second run with the fix tells.
        if any(one.variant and on_base.outcome(one.id) == "missing" for one in passed):
            self._run_fix(selection, FIRST_SEED + 1)

    def _run_base(self, selection: Selection, seed: int, tree: str | None = None) -> Run:
        run = self._testbed.run(tree or self._before, selection, self._limits, seed)
        self._evidence.on_base.append(run)
        # Where many cases hang, those behind them need a turn of their own.
        rest = tuple(one for one in selection.cases or () if one not in run.by_id)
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
        batch, rules = 1, self._rules
        while not rules.lacks_new_cases(cases) and len(cases.regression) < rules.least_regression:
            if not (units := sorted(islice(self._neighbours, batch))):
                break
            self._discover(self._whole(units))
            cases, batch = self._sort(), batch * 3
        return cases

    @cached_property
    def _neighbours(self) -> Iterator[str]:
        others = (
            one for one in self._testbed.session.neighbours(self._focus) if one not in self.units
        )
        return islice(others, _MOST_BORROWED_UNITS)

    def _old_tests(self, side: Literal["base", "solution"], unit: str) -> Run:
        units = next(units for units in self._rounds if unit in units)
        if (side, units) not in self._old_runs:
            edits = self._task.case_edits
            files = {one.source.path for one in self._evidence.found if one.unit in units}
            earlier = [one.old for one in edits.renamed if one.new.path in files]
            selection = Selection(
                units=tuple(sorted({*units, *self._units_at_base({one.path for one in earlier})})),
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
        focus = replace(
            self._focus, tree=base, case_files=paths, hidden=paths, data=(), test_side=paths
        )
        return self._testbed.session.units(focus)

    @property
    def _limits(self) -> Limits:
        return limits_from([run for run in self._evidence.with_fix if run.selection.cases is None])


def limits_from(whole: Sequence[Run], together: bool = False) -> Limits:
    """From the real fix's own times, so that code which hangs costs seconds, not minutes.

    With `together`, one command may have to do all that these runs did.
    """
    finished = [run for run in whole if all(one.outcome != "timeout" for one in run.results)]
    cases = [result.seconds for run in whole for result in run.results]
    # What a run spends outside its cases goes to starting up and importing.
    overheads = [run.seconds - sum(one.seconds for one in run.results) for run in finished]
    steps = [run.longest_step for run in finished]
    if together and finished:
        overheads, steps = [sum(max(x, 0) for x in overheads)], [sum(steps)]
    overhead = max(overheads, default=_LIMIT_MARGIN.step)
    return Limits(
        run=round(_LIMIT_MARGIN.run + _LIMIT_FACTOR * (overhead + sum(cases))),
        step=round(_LIMIT_MARGIN.step + _LIMIT_FACTOR * max([overhead, *cases, *steps])),
    )
