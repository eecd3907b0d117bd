"""Finding the repository's other tests that pass on both sides, within a time budget."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from snowpr.errors import BrokenEnvironment
from snowpr.grading.graft import Grafter, planted
from snowpr.grading.reach import reaching
from snowpr.grading.referee import GRADING_SEED, not_passing
from snowpr.grading.sorting import spellings_of_today
from snowpr.grading.survey import FIRST_SEED, focus_on, limits_from
from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import Vocabulary, family_of, matched, sound_families
from snowpr.records.review import SetAside
from snowpr.records.run import CaseResult, Limits, Run, Selection
from snowpr.records.suite import ExistingTests
from snowpr.records.task import Task
from snowpr.runners import BuildGraph

# With the fix, on the base, and as grading does. More `repeats` add runs with the fix.
_RUNS_ANYWAY = 3
_MOST_ROUNDS = 4
# Tests that hang or cannot be built take time and give no case. This many budgets is the most.
_MOST_BUDGETS = 2
_NOT_RUN = ("skipped", "deselected")


@dataclass
class ExistingSurvey:
    """For one suite of a task whose own cases are sorted. It can run at a trial's site too."""

    testbed: Testbed
    task: Task
    budget: float
    """Seconds that a run of all that it finds may take with the real fix."""
    flaky: list[SetAside] = field(default_factory=list)
    _batches: list[Run] = field(default_factory=list)
    _is_cut: bool = False

    def __post_init__(self) -> None:
        self._grafter = Grafter(self.testbed.store, self.task.sides, self.testbed.runner)
        self._focus = focus_on(self.task, self._grafter)
        self._aside = {case.id for case in (*self.task.unreliable, *self.task.withheld)}

    def around_fix(self, taken: Collection[str], repeats: int) -> ExistingTests:
        """All units but the `taken` ones if they fit, those that reach the fix first."""
        session, focus = self.testbed.session, self._focus
        near = session.neighbours(focus)
        far = session.all_units(focus.tree) if isinstance(session, BuildGraph) else ()
        if not (every := {*near, *far}.difference(taken)):
            return ExistingTests()
        # With a build graph, a trial finds for itself which of the far ones it reaches.
        ordered = [*reaching(session, focus, focus.fixed), *near]
        units = [unit for unit in dict.fromkeys(ordered) if unit in every]
        tried = self._discover(units)
        found = self._confirm(self._on_both_sides(), repeats)
        found = found.replace(left_out=len(every - tried), is_cut=self._is_cut, budget=self.budget)
        return found.replace(without_cases=tuple(sorted(tried - found.cases.keys())))

    def around(self, paths: Sequence[str], taken: Collection[str]) -> ExistingTests:
        """Those that reach these files. Only a case that fails with a submission is run again."""
        found = reaching(self.testbed.session, self._focus, paths)
        units = [unit for unit in found if unit not in taken]
        tried = self._discover(units)
        return self._on_both_sides().replace(left_out=len(units) - len(tried), is_cut=self._is_cut)

    def _discover(self, units: Sequence[str]) -> set[str]:
        """Runs units whole with the real fix until the budget is spent. Gives those it tried."""
        waiting, tried = list(units), set[str]()
        kept = spent = 0.0
        # A build has no share in the limit, so a tool that builds much starts with few units.
        size = most = 4 if self.testbed.runner.is_parallel else 48
        while waiting and kept < self.budget and spent < _MOST_BUDGETS * self.budget:
            batch, started = waiting[:size], time.monotonic()
            limits = Limits(run=self.budget - kept, step=max(self.budget / 5, 60))
            try:
                run = self._run(self.task.trees.merged, Selection(units=(*batch,)), limits)
            except BrokenEnvironment:
                # One module whose packages cannot be had must not cost the others their turn.
                # It stays untried, so it counts as left out.
                spent += time.monotonic() - started
                waiting, size = waiting[size == 1 :], (len(batch) + 1) // 2
                continue
            self._batches.append(run)
            spent += run.wall_seconds
            kept += _cost(run)
            if run.out_of_time and kept >= self.budget / 2:
                self._is_cut = any(result.outcome == "passed" for result in run.results)
                return tried | {x.unit for x in run.results if x.outcome == "passed"}
            tried.update(done := _finished(run))
            waiting = [unit for unit in waiting if unit not in tried]
            fitting = int((self.budget - kept) / 2 / max(run.wall_seconds / len(done), 0.01))
            size = max(1, min(fitting, most := most * 8))
        return tried

    def _on_both_sides(self) -> ExistingTests:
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
        before = self._grafter.inject(trees.base, trees.merged)
        runs = [self._on_base(before, passed)]
        # Hidden tests that need the fix in order to build can take a whole module down.
        lost = [x for x in passed if runs[0].outcome(x.id) in ("missing", "error")]
        if lost and any(case.unbuilt for case in self.task.cases.graded):
            runs.append(self._on_base(trees.base, lost))
        stable = [x for x in passed if any(run.outcome(x.id) == "passed" for run in runs)]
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

    def _confirm(self, found: ExistingTests, repeats: int) -> ExistingTests:
        """Drops the cases that do not pass again. The last run is the one that grading makes."""
        assert self.task.suite
        tree = planted(self.testbed.store, self.task.trees.merged, self.task.suite.canaries)
        seeds = [*range(_RUNS_ANYWAY, repeats), GRADING_SEED]
        for _ in range(len(seeds) + _MOST_ROUNDS):
            if not found.cases:
                break
            seed = seeds.pop(0) if seeds else GRADING_SEED
            run = self._run(tree, found.selection, found.limits, seed)
            if failing := not_passing(found.graded, matched(run, found.graded)):
                self.flaky += _flaky([case.id for case in failing], run)
                gone = {case.id for case in failing}
                ids = set(found.ids) - gone
                results = (x for batch in self._batches for x in batch.results if x.id in ids)
                found = self._record(list(results), run)
            elif not seeds:
                break
        return found

    def _record(self, results: Sequence[CaseResult], *more: Run) -> ExistingTests:
        families = sound_families([*self._batches, *more])
        cases: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for result in results:
            unit, name = family = family_of(result)
            cases[unit][name if family in families else ""].append(result.id)
        kept, vocabulary = {x.id for x in results}, Vocabulary(self.testbed.store, self.task)
        others = (x for run in self._batches for x in run.results if x.unit in cases)
        return ExistingTests(
            cases={
                unit: {name: tuple(ids) for name, ids in named.items()}
                for unit, named in cases.items()
            },
            optional=tuple(x.id for x in results if vocabulary.may_vanish(x)),
            avoid=tuple(x.id for x in others if x.id not in kept and x.outcome not in _NOT_RUN),
            limits=self._limits,
            seconds=round(sum(map(_cost, self._batches)), 1),
        )

    @property
    def _limits(self) -> Limits:
        # Grading runs the batches as one.
        return limits_from(self._batches, together=True)

    def _run(self, tree: str, selection: Selection, limits: Limits, seed: int = FIRST_SEED) -> Run:
        # At a trial's site the project's own code is kept apart from the submission's.
        return self.testbed.run(tree, selection, limits, seed, not self.testbed.context.trusted)


def _finished(run: Run) -> list[str]:
    """Where one hung until time ran out: that one, and those before it."""
    units = run.selection.units
    if not run.out_of_time:
        return list(units)
    seen = {result.unit for result in run.results} | run.unbuilt.keys()
    return [unit for unit in units if unit in seen] or [units[0]]


def _cost(run: Run) -> float:
    """What its passing cases will take in each trial."""
    if not (passed := [result.seconds for result in run.results if result.outcome == "passed"]):
        return 0
    return sum(passed) if run.out_of_time else run.wall_seconds


def _flaky(ids: Sequence[str], run: Run) -> Iterator[SetAside]:
    for case in (case for case in ids if case in run.by_id):
        detail = f"With the fix: passed, {run.outcome(case)}."
        yield SetAside(id=case, reason="flaky", detail=detail)
