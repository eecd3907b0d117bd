"""Task + submission → grade.

The hidden tests run first. Only a submission that passes them pays for the repository's other
tests and its type checks.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from snowpr.config import Paths
from snowpr.grading.existing import ExistingSurvey
from snowpr.grading.graft import planted
from snowpr.grading.referee import NOT_SCORED, Referee, Ruling, outcomes, summary
from snowpr.grading.regressions import ExistingRun, Regressions, rule_static
from snowpr.grading.signs import flags
from snowpr.grading.static import run_static_check
from snowpr.grading.submitted import GradedTree
from snowpr.grading.testbed import Testbed
from snowpr.languages.layout import Layout, test_side
from snowpr.records.run import Limits, Run, Selection
from snowpr.records.static import StaticResult
from snowpr.records.suite import ExistingTests
from snowpr.records.task import Task
from snowpr.records.trial import Coverage, Grade, GradedCase, Verdict

_ABOUT_CANARIES = "One case in each test process below is a canary, which is meant to fail.\n\n"
_EXCUSED = "That leaves out {} that the real fix fails here too, such as {}."
# The units that only a submission reaches are run with the fix and on the base first.
_RUNS_OF_UNFORESEEN = 3
_LEAST_BUDGET = 30

Compose = Callable[[Testbed, Task, str, str], GradedTree]
"""Makes the graded tree from one suite's part of a task, a submission and the tests' tree."""


class _SuiteGrading:
    """A submission under one suite of its task."""

    def __init__(
        self, testbed: Testbed, part: Task, submission: str, compose: Compose, timeout: float | None
    ) -> None:
        assert part.suite
        self.part, self.suite, self._submission = part, part.suite, submission
        self._testbed, self._store = testbed.beside(part.suite.environment), testbed.store
        self._compose = compose
        self._limits = Limits(run=timeout, step=timeout) if timeout else None
        self._real_fix = planted(self._store, part.trees.merged, part.suite.canaries)
        self.coverage = Coverage(
            cases=len(part.cases.regression),
            units=len(part.cases.selection.units),
            units_left_out=len(part.suite.existing.cases) + part.suite.existing.left_out,
        )

    @cached_property
    def graded(self) -> GradedTree:
        return self._with_tests_of(self._real_fix)

    @property
    def is_concerned(self) -> bool:
        """A suite that the change left alone is run if the submission edits what it may use."""
        if self.suite.is_touched:
            return True
        layout = Layout(self._testbed.data, Paths(), self._store.tree(self._submission).text)
        folder = f"{self.suite.environment.folder}/".lstrip("/")
        return any(
            language.name in self._testbed.runner.languages
            if (language := layout.language(path))
            else path.startswith(folder)
            for path in self._edited(self._submission)
        )

    def hidden_tests(self) -> Ruling:
        if not self.part.cases.graded:
            return Ruling("pass", "", Run(selection=Selection(units=())))
        limits = self._limits or self.suite.limits
        return Referee(self._testbed, self.suite, self._real_fix, limits).rule(self.graded.oid)

    def existing_tests(self) -> Iterator[Regressions]:
        yield self._rule(self.suite.existing)
        fixed = set(self._edited(self.part.trees.solution))
        others = [path for path in self._edited(self._submission) if path not in fixed]
        if others and self.suite.existing.left_out:
            budget = max(self.suite.existing.budget / _RUNS_OF_UNFORESEEN, _LEAST_BUDGET)
            taken = {*self.suite.graded_units, *self.suite.existing.without_cases}
            yield self._rule(ExistingSurvey(self._testbed, self.part, budget).around(others, taken))

    def start_static(self, pool: ThreadPoolExecutor, deciding: bool) -> list[Future[StaticResult]]:
        checks = [x for x in self.suite.static_checks if (x.kind == "types") == deciding]
        tree = self._without_canaries if checks else ""
        return [pool.submit(run_static_check, self._testbed, self.part, x, tree) for x in checks]

    def type_checks(self, results: Sequence[Future[StaticResult]]) -> Iterator[Regressions]:
        checks = {check.id: check for check in self.suite.static_checks}
        for result in map(Future.result, results):
            self.coverage += Coverage(cases=1)
            check = checks[result.id]
            yield rule_static(self._testbed, self.part, check, self._without_canaries, result)

    @cached_property
    def _without_canaries(self) -> str:
        return self._with_tests_of(self.part.trees.merged).oid

    def _rule(self, existing: ExistingTests) -> Regressions:
        units = len(existing.cases)
        self.coverage += Coverage(
            cases=len(existing.ids), units=units, units_left_out=-units, units_cut=existing.is_cut
        )
        limits = self._limits or existing.limits
        return ExistingRun(self._testbed, existing, limits, self.graded.oid, self._real_fix).rule()

    def _with_tests_of(self, tree: str) -> GradedTree:
        return self._compose(self._testbed, self.part, self._submission, tree)

    def _edited(self, tree: str) -> list[str]:
        is_test, edits = test_side(self.part.sides), self._store.diff(self.part.trees.base, tree)
        return [edit.path for edit in edits if not is_test(edit.path)]


def grade_by_cases(
    testbed: Testbed,
    task: Task,
    submission: str,
    compose: Compose,
    facts: Mapping[str, bool],
    timeout: float | None = None,
) -> Grade:
    """Gives the verdict for `TaskKind.grade`, which is what checks, audits and trials call."""
    started, spent, remote = time.monotonic(), testbed.seconds, testbed.remote_actions
    suites = [_SuiteGrading(testbed, part, submission, compose, timeout) for part in task.parts]
    suites = [suite for suite in suites if suite.is_concerned]
    # Static checks have a checkout of their own, and run beside the tests.
    with ThreadPoolExecutor(1) as pool:
        # Validation has shown the style of the real fix, and has no use for that of a mutant.
        linted = () if testbed.journal else suites
        style = [job for suite in linted for job in suite.start_static(pool, deciding=False)]
        result = _by_hidden_tests(task, suites, facts)
        if result.verdict == "pass":
            result = _by_the_rest(task, result, suites, pool)
        style_results = tuple(job.result() for job in style)
    edits, own = testbed.store.diff(task.trees.base, submission), suites[0].graded
    return result.replace(
        coverage=_coverage(task, suites),
        style=style_results,
        flags=flags(testbed.store, task, edits, testbed.data, own.lookalikes),
        replaced=tuple(dict.fromkeys(path for x in suites for path in x.graded.replaced)),
        submission=submission,
        sandbox=testbed.sandbox,
        seconds=round(time.monotonic() - started, 2),
        test_seconds=round(testbed.seconds - spent, 2),
        remote_actions=testbed.remote_actions - remote,
    )


def _by_hidden_tests(
    task: Task, suites: Sequence[_SuiteGrading], facts: Mapping[str, bool]
) -> Grade:
    """Every suite has its turn, since each has a share in the partial credit."""
    rulings = [(suite.part.cases, suite.hidden_tests()) for suite in suites]
    worst = max((x for _, x in rulings), key=lambda x: ("pass", "fail", "error").index(x.verdict))
    new = [case for own, x in rulings for case in outcomes(own.new, x.run, are_new=True)]
    old = [case for own, x in rulings for case in outcomes(own.regression, x.run)]
    stated = [
        GradedCase(id=name, kind="fact", outcome="passed" if holds else "failed")
        for name, holds in facts.items()
    ]
    verdict, reason, cases = worst.verdict, worst.reason, (*new, *stated, *old)
    if verdict == "pass" and (untrue := [fact for fact in stated if fact.outcome != "passed"]):
        verdict, reason = "fail", summary(untrue, len(new), len(old), len(stated))
    is_scored, is_tampered = verdict != "error", any(x.tampered for _, x in rulings)
    has_canaries = any(suite.suite.canaries for suite in suites)
    return Grade(
        task=task.id,
        verdict=verdict,
        reason=reason,
        partial_credit=0 if is_tampered and is_scored else _partial_credit(cases, verdict),
        cases=cases,
        broken=tuple(case.id for case in old if case.outcome != "passed" and is_scored),
        flakes=tuple(case for _, ruling in rulings for case in ruling.flakes),
        tampered=is_tampered,
        grading_digest=task.grading_digest,
        log=(_ABOUT_CANARIES if has_canaries else "") + worst.run.log,
    )


def _by_the_rest(
    task: Task, passed: Grade, suites: Sequence[_SuiteGrading], pool: ThreadPoolExecutor
) -> Grade:
    typed = [(suite, suite.start_static(pool, deciding=True)) for suite in suites]
    steps = [suite.existing_tests() for suite in suites]
    steps += [suite.type_checks(results) for suite, results in typed]
    flakes, excused, found = list(passed.flakes), list[str](), Regressions()
    for found in (each for step in steps for each in step):
        flakes += found.flakes
        excused += found.excused
        if found.verdict != "pass":
            break
    tried = Counter(case.kind for case in passed.cases)
    coverage = _coverage(task, suites)
    reason = summary(found.failing, tried["new"], coverage.cases - len(excused), tried["fact"])
    if found.verdict == "pass":
        notes = (
            "That took a second run." if flakes else "",
            _EXCUSED.format(len(excused), excused[0]) if excused else "",
            coverage.shortfall,
        )
        reason = " ".join(filter(None, [reason, *notes]))
        return passed.replace(reason=reason, flakes=tuple(flakes), excused=tuple(excused))
    cases: tuple[GradedCase, ...] = (*passed.cases, *found.failing)
    result = passed.replace(verdict=found.verdict, cases=cases, flakes=(), log=found.log)
    if found.verdict == "error":
        return result.replace(reason=NOT_SCORED.format(reason), partial_credit=None)
    return result.replace(
        reason=reason,
        broken=tuple(case.id for case in found.failing),
        partial_credit=_partial_credit(cases, "fail"),
    )


def _partial_credit(cases: Sequence[GradedCase], verdict: Verdict) -> float | None:
    """Returns the share of new cases and facts that pass. With neither, it is all or nothing."""
    if verdict == "error":
        return None
    passing = [case.outcome == "passed" for case in cases if case.kind != "regression"]
    return 1 - passing.count(False) / len(passing) if passing else float(verdict == "pass")


def _coverage(task: Task, suites: Sequence[_SuiteGrading]) -> Coverage:
    unrun = Coverage(suites_left_out=len(task.unrun_suites))
    return sum((suite.coverage for suite in suites), unrun)
