"""Finds the repository's other tests that pass on both sides, within a time budget."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from snowpr.errors import BrokenEnvironment
from snowpr.grading.case_finder import FIRST_SEED, limits_from, task_files_of
from snowpr.grading.combining import TreeCombiner, with_canaries
from snowpr.grading.dependents import units_reaching
from snowpr.grading.hidden_tests import GRADING_SEED, not_passing
from snowpr.grading.sorting import spellings_of_today
from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import IdSources, family_of, sound_families, with_variants_matched
from snowpr.records.review import SetAside
from snowpr.records.run import CaseResult, Limits, Run, Selection
from snowpr.records.suite import ExistingTests
from snowpr.records.task import Task
from snowpr.runners import BuildGraph

# One with the fix, one on the base, and grading's own. More `repeats` add runs with the fix.
_RUNS_ANYWAY = 3
_MOST_ROUNDS = 4
# Tests that hang or cannot be built take time and give no case. This many budgets is the most.
_MOST_BUDGETS = 2
_NOT_RUN = ("skipped", "deselected")
# Units that only the submission's edits reach must first run with the fix, and on the base.
_RUNS_OF_UNFORESEEN = 3
_LEAST_BUDGET = 30


def unforeseen_budget(budget: float) -> float:
    """Returns the seconds for tests that a trial has to find for itself, given the task's."""
    return max(budget / _RUNS_OF_UNFORESEEN, _LEAST_BUDGET)


@dataclass
class ExistingTestFinder:
    """Finds the existing tests of one suite whose own cases are sorted. A trial can use it too."""

    testbed: Testbed
    task: Task
    budget: float
    """Seconds that a run of all that it finds may take with the real fix."""
    flaky: list[SetAside] = field(default_factory=list)
    _batches: list[Run] = field(default_factory=list)
    _is_cut: bool = False

    def __post_init__(self) -> None:
        self._combiner = TreeCombiner(self.testbed.store, self.task.sides, self.testbed.runner)
        self._task_files = task_files_of(self.task, self._combiner)
        self._aside = {case.id for case in (*self.task.unreliable, *self.task.withheld)}

    def around_fix(self, taken: Collection[str], repeats: int) -> ExistingTests:
        """Returns the tests of all units but the `taken` ones that fit, the nearest first."""
        session, task_files = self.testbed.session, self._task_files
        near = session.neighbours(task_files)
        far = session.all_units(task_files.tree) if isinstance(session, BuildGraph) else ()
        if not (possible := {*near, *far}.difference(taken)):
            return ExistingTests()
        # With a build graph, a trial finds for itself which of the far ones it reaches.
        ordered = [*units_reaching(session, task_files, task_files.fixed), *near]
        units = [unit for unit in dict.fromkeys(ordered) if unit in possible]
        tried = self._discover(units)
        existing = self._confirm(self._on_both_sides(), repeats)
        existing = existing.replace(
            left_out=len(possible - tried), is_cut=self._is_cut, budget=self.budget
        )
        return existing.replace(without_cases=tuple(sorted(tried - existing.cases.keys())))

    def around(self, paths: Sequence[str], taken: Collection[str]) -> ExistingTests:
        """Returns the tests that reach these files, from one run of each side.

        Only a case that then fails with a submission is run again.
        """
        near = units_reaching(self.testbed.session, self._task_files, paths)
        units = [unit for unit in near if unit not in taken]
        tried = self._discover(units)
        return self._on_both_sides().replace(left_out=len(units) - len(tried), is_cut=self._is_cut)

    def _discover(self, units: Sequence[str]) -> set[str]:
        """Runs whole units with the real fix until the budget is spent. Returns those it tried."""
        waiting, tried = list(units), set[str]()
        trial_seconds = spent = 0.0
        # A build has no share in the limit, so a tool that builds much starts with few units.
        batch_size = most = 4 if self.testbed.runner.is_parallel else 48
        while waiting and trial_seconds < self.budget and spent < _MOST_BUDGETS * self.budget:
            batch, started = waiting[:batch_size], time.monotonic()
            limits = Limits(run=self.budget - trial_seconds, step=max(self.budget / 5, 60))
            try:
                run = self._run(self.task.trees.merged, Selection(units=(*batch,)), limits)
            except BrokenEnvironment:
                # One module whose packages cannot be had must not cost the others their turn.
                # It stays untried, so it counts as left out.
                spent += time.monotonic() - started
                waiting, batch_size = waiting[batch_size == 1 :], (len(batch) + 1) // 2
                continue
            self._batches.append(run)
            spent += run.wall_seconds
            trial_seconds += _cost(run)
            if run.out_of_time and trial_seconds >= self.budget / 2:
                self._is_cut = any(result.outcome == "passed" for result in run.results)
                return tried | {result.unit for result in run.results if result.outcome == "passed"}
            tried.update(done := _finished(run))
            waiting = [unit for unit in waiting if unit not in tried]
            fitting = int(
                (self.budget - trial_seconds) / 2 / max(run.wall_seconds / len(done), 0.01)
            )
            batch_size = max(1, min(fitting, most := most * 8))
        return tried

    def _on_both_sides(self) -> ExistingTests:
        """Returns the cases that passed with the fix, and that pass on the base too."""
        today, trees = spellings_of_today(), self.task.trees
        passed = [
            result
            for run in self._batches
            for result in run.results
            if result.outcome == "passed"
            and result.id not in self._aside
            and not any(date in result.variant for date in today)
        ]
        if not passed:
            return ExistingTests()
        before = self._combiner.inject(trees.base, trees.merged)
        runs = [self._on_base(before, passed)]
        # Hidden tests that need the fix in order to build can take a whole module down.
        lost = [result for result in passed if runs[0].outcome(result.id) in ("missing", "error")]
        if lost and any(case.unbuilt for case in self.task.cases.graded):
            runs.append(self._on_base(trees.base, lost))
        stable = [
            result for result in passed if any(run.outcome(result.id) == "passed" for run in runs)
        ]
        return self._record(stable)

    def _on_base(self, tree: str, results: Sequence[CaseResult]) -> Run:
        selection = self._record(results).selection.replace(other_variants=False)
        try:
            return self._run(tree, selection, self._limits, FIRST_SEED + 1)
        except BrokenEnvironment:
            if tree != self.task.trees.base:
                raise
            # The base's own tests may need a package that the change has dropped.
            return Run(selection=selection)

    def _confirm(self, existing: ExistingTests, repeats: int) -> ExistingTests:
        """Drops the cases that do not pass again. The last run is the one that grading makes."""
        assert self.task.suite
        tree = with_canaries(self.testbed.store, self.task.trees.merged, self.task.suite.canaries)
        seeds = [*range(_RUNS_ANYWAY, repeats), GRADING_SEED]
        for _ in range(len(seeds) + _MOST_ROUNDS):
            if not existing.cases:
                break
            seed = seeds.pop(0) if seeds else GRADING_SEED
            run = self._run(tree, existing.selection, existing.limits, seed)
            if failing := not_passing(existing.graded, with_variants_matched(run, existing.graded)):
                self.flaky += _flaky([case.id for case in failing], run)
                gone = {case.id for case in failing}
                ids = set(existing.ids) - gone
                results = (
                    case for batch in self._batches for case in batch.results if case.id in ids
                )
                existing = self._record(list(results), run)
            elif not seeds:
                break
        return existing

    def _record(self, results: Sequence[CaseResult], *more: Run) -> ExistingTests:
        families = sound_families([*self._batches, *more])
        cases: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for result in results:
            unit, name = family = family_of(result)
            cases[unit][name if family in families else ""].append(result.id)
        kept, id_sources = {case.id for case in results}, IdSources(self.testbed.store, self.task)
        others = (case for run in self._batches for case in run.results if case.unit in cases)
        return ExistingTests(
            cases={
                unit: {name: tuple(ids) for name, ids in named.items()}
                for unit, named in cases.items()
            },
            optional=tuple(case.id for case in results if id_sources.may_vanish(case)),
            avoid=tuple(
                case.id for case in others if case.id not in kept and case.outcome not in _NOT_RUN
            ),
            limits=self._limits,
            seconds=round(sum(map(_cost, self._batches)), 1),
        )

    @property
    def _limits(self) -> Limits:
        # Grading runs the batches as one.
        return limits_from(self._batches, together=True)

    def _run(self, tree: str, selection: Selection, limits: Limits, seed: int = FIRST_SEED) -> Run:
        # In a trial, the project's own code is kept apart from the submission's.
        return self.testbed.run(tree, selection, limits, seed, not self.testbed.context.trusted)


def _finished(run: Run) -> list[str]:
    """Returns the units that a run got through. If one hung, that one and those before it."""
    units = run.selection.units
    if not run.out_of_time:
        return list(units)
    seen = {result.unit for result in run.results} | run.unbuilt.keys()
    return [unit for unit in units if unit in seen] or [units[0]]


def _cost(run: Run) -> float:
    """Returns the seconds that a run's passing cases will take in each trial."""
    if not (passed := [result.seconds for result in run.results if result.outcome == "passed"]):
        return 0
    return sum(passed) if run.out_of_time else run.wall_seconds


def _flaky(ids: Sequence[str], run: Run) -> Iterator[SetAside]:
    for case in (case for case in ids if case in run.by_id):
        detail = f"With the fix: passed, {run.outcome(case)}."
        yield SetAside(id=case, reason="flaky", detail=detail)
