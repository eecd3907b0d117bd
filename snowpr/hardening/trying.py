"""Runs a proposed test on the real fix, the base and wrong solutions, and says what can be kept."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from snowpr.checks import TEXT_CHECKS
from snowpr.checks.analysis import FixAnalysis
from snowpr.checks.context import TextCheckContext
from snowpr.checks.settings import CheckSettings
from snowpr.grading.case_finder import FIRST_SEED, limits_from, task_files_of
from snowpr.grading.combining import TreeCombiner
from snowpr.grading.hardened import graded_by, with_files
from snowpr.grading.hidden_tests import GRADING_SEED, not_passing
from snowpr.grading.sorting import spellings_of_today
from snowpr.grading.testbed import Testbed
from snowpr.kinds import kind_of
from snowpr.languages.layout import Layout, matcher
from snowpr.records.hardening import HardenedOrigin, HardenedTest, Refusal
from snowpr.records.proof import Ground
from snowpr.records.run import CaseResult, Limits, Run, Selection, headline
from snowpr.records.suite import Case
from snowpr.records.task import Task
from snowpr.words import listed

_MAX_TEST_BYTES = 200_000
# With the run that finds the cases, that makes three, as for a task's own.
_SEEDS = (FIRST_SEED + 1, GRADING_SEED)
_BASE = Ground(source="base")


@dataclass(frozen=True)
class Proposal:
    """A test that may become part of a task."""

    origin: HardenedOrigin
    source: str
    summary: str
    files: dict[str, str]
    """Test files by path, which go on top of the merged tree. The cases that they add count."""
    ground: Ground = _BASE
    """With `base`, only those cases are kept that pass on the base."""
    mark: str = ""
    """If the files are copies, what was put into their names. A variant that the task has under
    its unmarked id does not count again."""
    broken_fix: str | None = None
    """A tree in which the functions of the fix throw. A graded case must fail with it."""
    is_follow_up: bool = False
    """Its change cites the task's, or redoes the lines of its fix."""

    def refused(self, reason: str) -> Refusal:
        return Refusal(origin=self.origin, source=self.source, summary=self.summary, reason=reason)


class _Unfit(Exception):
    """The message says why a test cannot be kept."""


class Trier:
    """Tries proposals for one task. Each that it keeps must work beside those before it."""

    def __init__(self, testbed: Testbed, task: Task, layout: Layout) -> None:
        self._testbed, self._task, self._layout = testbed, task, layout
        self._kept = list(task.hardened_tests)

    def try_out(
        self, proposal: Proposal, rivals: Mapping[str, str] | None = None
    ) -> Sequence[HardenedTest | Refusal]:
        """Returns the graded test and the bonus test that a proposal gives, or why it gives none.

        `rivals` are the trees of solutions, by name. If there are any, a graded case
        must fail with one of them, and a bonus case must pass with one.
        """
        try:
            results = [self.vet(test, rivals or {}, proposal) for test in self._discover(proposal)]
        except _Unfit as unfit:
            return [proposal.refused(str(unfit))]
        return [result for result in results if isinstance(result, HardenedTest)] or results[:1]

    def vet(
        self, test: HardenedTest, rivals: Mapping[str, str], proposal: Proposal | None = None
    ) -> HardenedTest | Refusal:
        """Returns a test whose cases are known with those of them that hold up."""
        try:
            self._kept.append(self._vetted(test, rivals, proposal))
        except _Unfit as unfit:
            return test.refused(str(unfit))
        return self._kept[-1]

    def _discover(self, proposal: Proposal) -> list[HardenedTest]:
        """Runs the files with the real fix. The cases that it fails can only be a bonus."""
        self._require_test_files(proposal.files)
        testbed, paths = self._testbed, sorted(proposal.files)
        task = with_files(testbed.store, self._task, [proposal.files])
        task_files = task_files_of(task, TreeCombiner(testbed.store, task.sides, testbed.runner))
        units = testbed.session.units(replace(task_files, case_files=paths, hidden=paths, data=()))
        if not units:
            raise _Unfit(f"{task.runner} finds no test in {listed(paths)}.")
        timeout = testbed.context.config.tests.timeout
        limits = Limits(run=timeout / 5, step=timeout / 10)
        run = testbed.run(task.trees.merged, Selection(units=tuple(units)), limits, FIRST_SEED)
        for message in run.unbuilt.values():
            raise _Unfit(f"It does not build with the real fix: {headline(message)}.")
        known = {*self._task.graded_ids, *(case.id for case in self._task.cases.set_aside)}
        known |= {case for test in self._kept for case in test.ids}
        added = [r for r in run.results if r.source.path in paths and r.id not in known]
        repeats = {r.id for r in added if r.variant and r.id.replace(proposal.mark, "") in known}
        if not (tests := [*self._tests_of(proposal, added, repeats, run)]):
            raise _Unfit("It adds no case that runs.")
        return tests

    def _require_test_files(self, files: Mapping[str, str]) -> None:
        task, runner = self._task, self._testbed.runner
        combiner = TreeCombiner(self._testbed.store, task.sides, runner)
        is_setting = matcher(runner.config_paths(self._testbed.store.tree(task.trees.merged)))
        taken = {path for test in self._kept for path in test.files if path in files}
        for path in files:
            parts = PurePosixPath(path).parts
            is_plain = parts and "/".join(parts) == path and {"/", "..", ".git"}.isdisjoint(parts)
            if not is_plain or is_setting(path):
                raise _Unfit(f"It may not write {path}.")
            if not (combiner.is_test(path) or runner.is_mixed(path)):
                raise _Unfit(f"{path} is no test file.")
            if path in taken and combiner.is_test(path):
                raise _Unfit(f"Another hardened test has the file {path}.")
        if sum(len(text.encode()) for text in files.values()) > _MAX_TEST_BYTES:
            raise _Unfit(f"It is over the limit of {_MAX_TEST_BYTES // 1000} kB.")

    def _tests_of(
        self, proposal: Proposal, added: Sequence[CaseResult], repeats: set[str], run: Run
    ) -> Iterator[HardenedTest]:
        today = spellings_of_today()
        steady = [result for result in added if not any(day in result.variant for day in today)]
        steady = [result for result in steady if result.id not in repeats]
        for outcome in ("passed", "failed"):
            chosen = (result for result in steady if result.outcome == outcome)
            if cases := tuple(Case(id=r.id, unit=r.unit, source=r.source) for r in chosen):
                yield HardenedTest(
                    origin=proposal.origin,
                    source=proposal.source,
                    summary=proposal.summary,
                    files=proposal.files,
                    cases=cases,
                    other_cases=tuple(
                        r.id for r in added if r.outcome != outcome or r not in steady
                    ),
                    is_bonus=outcome == "failed",
                    ground=proposal.ground,
                    limits=limits_from([run]),
                )

    def _vetted(
        self, test: HardenedTest, rivals: Mapping[str, str], proposal: Proposal | None
    ) -> HardenedTest:
        """Returns the test with the cases that meet every condition."""
        trees, catches = self._task.trees, dict[str, set[str]]()
        on_base = self._passing_on_base(test)
        if test.ground.source == "base":
            test = _with_only(test, on_base, "It fails on the base, so that is no ground for it.")
        if proposal and proposal.broken_fix and not test.is_bonus:
            test = self._running_fix(test, proposal.broken_fix, proposal.is_follow_up)
        self._require_no_new_demand(test)
        if rivals:
            every = set(test.ids)
            catches = {name: every - self._passing(test, tree) for name, tree in rivals.items()}
            if test.is_bonus:
                passed = every - every.intersection(*catches.values())
                test = _with_only(test, passed, "The real fix fails it, and so does each solution.")
            else:
                caught = set[str]().union(*catches.values())
                test = _with_only(test, caught, "It catches nothing: all that was tried passes it.")
        for seed in _SEEDS:
            with_fix = self._passing(test, trees.solution, seed)
            steady = set(test.ids) - with_fix if test.is_bonus else with_fix
            test = _with_only(test, steady, "It is flaky with the real fix.")
        self._require_harmless(test)
        kept = set(test.ids)
        caught_by = (name for name, failed in catches.items() if failed & kept)
        return test.replace(
            passing_on_base=tuple(sorted(kept & on_base)), catches=(*test.catches, *caught_by)
        )

    def _running_fix(self, test: HardenedTest, broken_fix: str, is_follow_up: bool) -> HardenedTest:
        """Returns the test with the cases that run a function which the fix edits."""
        passing, run = self._run([test], broken_fix, GRADING_SEED, self._task)
        near = {case.id for case in test.cases if case.id not in passing}
        test = _with_only(test, near, "It runs none of the functions that the fix edits.")
        if is_follow_up:
            return test
        # If such a function runs on import, even a case that calls nothing of the project fails.
        loaded = {case.id for case in test.cases if case.unit not in run.unbuilt}
        return _with_only(test, loaded, "Only loading its file is known to run the fix.")

    def _passing(self, test: HardenedTest, tree: str, seed: int = GRADING_SEED) -> set[str]:
        return self._passing_of([test], tree, seed)

    def _passing_on_base(self, test: HardenedTest) -> set[str]:
        """Hidden tests that need the fix to build fail their package, so it tries without them."""
        task, trees = self._task, self._task.trees
        passing = self._passing(test, trees.base)
        if passing or not any(case.unbuilt for case in task.cases.graded):
            return passing
        with_old_tests = task.replace(trees=trees.replace(merged=trees.solution))
        return self._passing_of([test], trees.base, GRADING_SEED, with_old_tests)

    def _passing_of(
        self, tests: Sequence[HardenedTest], tree: str, seed: int, task: Task | None = None
    ) -> set[str]:
        return self._run(tests, tree, seed, task or self._task)[0]

    def _run(
        self, tests: Sequence[HardenedTest], tree: str, seed: int, task: Task
    ) -> tuple[set[str], Run]:
        """Runs tests on a tree just as grading would. Returns the ids that pass, and the run."""
        testbed = self._testbed
        part = graded_by(testbed.store, task, tests)
        assert part.suite
        graded = kind_of(part).graded_tree(testbed, part, tree, part.trees.merged).oid
        run = testbed.run(graded, part.suite.selection, part.suite.limits, seed)
        failing = not_passing(part.cases.new, run)
        return {case.id for case in part.cases.new if case not in failing}, run

    def _require_harmless(self, test: HardenedTest) -> None:
        """Grading runs all tests together, where two may clash over a name or some shared state."""
        if not (others := [kept for kept in self._kept if kept.is_bonus == test.is_bonus]):
            return
        # The real fix fails every bonus case, but each was seen to run with it or on the base.
        tree = self._task.trees.base if test.is_bonus else self._task.trees.solution
        together = [*others, test]
        expected = {case.id for kept in together if not kept.is_bonus for case in kept.cases}
        expected |= {case for kept in others if kept.is_bonus for case in kept.passing_on_base}
        if not expected <= self._passing_of(together, tree, GRADING_SEED):
            raise _Unfit("It does not work beside the other hardened tests.")

    def _require_no_new_demand(self, test: HardenedTest) -> None:
        """Puts the test through the text checks: it may need no name or wording of its own."""
        testbed = self._testbed
        settings = CheckSettings.load(testbed.data)
        part = graded_by(testbed.store, self._task, [test])
        analysis = FixAnalysis.of(part, testbed.store, self._layout, testbed.data)
        # What the task's own hidden files import is no demand of this test.
        analysis = replace(analysis, tests=[f for f in analysis.tests if f.path in test.files])
        demands = analysis.demands(settings.names_symbols.mocking)
        private = [name.word for name in demands.names if name.private] + [*demands.mocked]
        if private:
            raise _Unfit(f"It checks form, and not behaviour: it uses {listed(private)}.")
        text = TextCheckContext(self._task.description.text, demands, settings)
        for name in ("names-symbols", "states-wording"):
            if (result := TEXT_CHECKS[name](text)).status == "fail":
                raise _Unfit(result.detail)


def _with_only(test: HardenedTest, ids: set[str], if_none: str) -> HardenedTest:
    if ids.isdisjoint(test.ids):
        raise _Unfit(if_none)
    return test.with_only(ids)
