"""Grades a submission by its task's cases.

The hidden tests run first. Only a submission that passes them pays for the repository's other
tests and its type checks.
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from itertools import chain

from snowpr.config import Paths
from snowpr.grading.combining import with_canaries
from snowpr.grading.edited_projects import with_edited_projects
from snowpr.grading.existing import ExistingTestFinder, unforeseen_budget
from snowpr.grading.graded_tree import Compose, GradedTree
from snowpr.grading.hardened import with_hardened_cases
from snowpr.grading.hidden_tests import (
    NOT_SCORED,
    HiddenTestGrader,
    SuiteVerdict,
    outcomes,
    summary,
)
from snowpr.grading.regressions import ExistingTestGrader, RegressionVerdict, grade_type_check
from snowpr.grading.signs import flags
from snowpr.grading.static import run_static_check
from snowpr.grading.testbed import Testbed
from snowpr.languages.layout import Layout, test_side
from snowpr.records.run import Limits, Run, Selection
from snowpr.records.static import StaticResult
from snowpr.records.suite import ExistingTests
from snowpr.records.task import Task
from snowpr.records.trial import Coverage, Grade, GradedCase, Verdict

_ABOUT_CANARIES = "One case in each test process below is a canary, which is meant to fail.\n\n"
_EXCUSED = "That leaves out {} that the real fix fails here too, such as {}."


class _SuiteGrading:
    """Grades a submission by one suite of its task, and counts what that has covered."""

    def __init__(
        self, testbed: Testbed, part: Task, submission: str, compose: Compose, timeout: float | None
    ) -> None:
        assert part.suite
        self.part, self.suite, self._submission = part, part.suite, submission
        self._testbed, self._store = testbed.for_suite(part.suite.environment), testbed.store
        self._compose = compose
        self._limits = Limits(run=timeout, step=timeout) if timeout else None
        self._real_fix = with_canaries(self._store, part.trees.merged, part.suite.canaries)
        self.coverage = Coverage(
            cases=len(part.cases.regression),
            units=len(part.cases.selection.units),
            units_left_out=len(part.suite.existing.cases) + part.suite.existing.left_out,
        )

    @cached_property
    def graded(self) -> GradedTree:
        return self._with_tests_of(self._real_fix)

    @property
    def must_run(self) -> bool:
        """Whether to run it. One that the fix leaves alone runs if the submission may affect it."""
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

    def hidden_tests(self) -> SuiteVerdict:
        if not self.part.cases.graded:
            return SuiteVerdict("pass", "", Run(selection=Selection(units=())))
        limits = self._limits or self.suite.limits
        return HiddenTestGrader(self._testbed, self.suite, self._real_fix, limits).grade(
            self.graded.oid
        )

    def existing_tests(self) -> Iterator[RegressionVerdict]:
        """Runs the stored existing tests, then any left-out ones that the submission may break."""
        yield self._grade_existing(self.suite.existing)
        fixed = set(self._edited(self.part.trees.solution))
        others = [path for path in self._edited(self._submission) if path not in fixed]
        if others and self.suite.existing.left_out:
            budget = unforeseen_budget(self.suite.existing.budget)
            taken = {*self.suite.graded_units, *self.suite.existing.without_cases}
            yield self._grade_existing(
                ExistingTestFinder(self._testbed, self.part, budget).around(others, taken)
            )

    def start_static(self, pool: ThreadPoolExecutor, deciding: bool) -> list[Future[StaticResult]]:
        """Starts the type checks if `deciding`, and otherwise the linters and formatters."""
        checks = [
            check for check in self.suite.static_checks if (check.kind == "types") == deciding
        ]
        tree = self._without_canaries if checks else ""
        return [
            pool.submit(run_static_check, self._testbed, self.part, check, tree) for check in checks
        ]

    def type_checks(self, results: Sequence[Future[StaticResult]]) -> Iterator[RegressionVerdict]:
        checks = {check.id: check for check in self.suite.static_checks}
        for result in map(Future.result, results):
            self.coverage += Coverage(cases=1)
            check = checks[result.id]
            yield grade_type_check(self._testbed, self.part, check, self._without_canaries, result)

    @cached_property
    def _without_canaries(self) -> str:
        return self._with_tests_of(self.part.trees.merged).oid

    def _grade_existing(self, existing: ExistingTests) -> RegressionVerdict:
        units = len(existing.cases)
        self.coverage += Coverage(
            cases=len(existing.ids), units=units, units_left_out=-units, units_cut=existing.is_cut
        )
        limits = self._limits or existing.limits
        return ExistingTestGrader(
            self._testbed, existing, limits, self.graded.oid, self._real_fix
        ).grade()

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
    started = time.monotonic()
    test_seconds = testbed.seconds
    remote_actions = testbed.remote_actions
    suites = [_SuiteGrading(testbed, part, submission, compose, timeout) for part in task.parts]
    suites = [suite for suite in suites if suite.must_run]
    # Static checks have a checkout of their own, and run beside the tests.
    with ThreadPoolExecutor(1) as pool:
        # Validation has shown the style of the real fix, and has no use for that of a mutant.
        linted = () if testbed.journal else suites
        style = [job for suite in linted for job in suite.start_static(pool, deciding=False)]
        result, whole = _by_hidden_tests(task, suites, facts), task
        if result.verdict == "pass":
            whole = with_edited_projects(testbed, task, submission)
            edited = whole.parts[len(task.parts) :]
            suites += [
                _SuiteGrading(testbed, part, submission, compose, timeout) for part in edited
            ]
            result = _by_existing_tests(whole, result, suites, pool)
        result = with_hardened_cases(result, testbed, task, submission, compose, timeout)
        style_results = tuple(job.result() for job in style)
    edits = testbed.store.diff(task.trees.base, submission)
    return result.replace(
        coverage=_coverage(whole, suites),
        style=style_results,
        flags=flags(testbed.store, task, edits, testbed.data, suites[0].graded.lookalikes),
        replaced=tuple(dict.fromkeys(path for suite in suites for path in suite.graded.replaced)),
        submission=submission,
        sandbox=testbed.sandbox,
        seconds=round(time.monotonic() - started, 2),
        test_seconds=round(testbed.seconds - test_seconds, 2),
        remote_actions=testbed.remote_actions - remote_actions,
    )


def _by_hidden_tests(
    task: Task, suites: Sequence[_SuiteGrading], facts: Mapping[str, bool]
) -> Grade:
    """Grades by the facts and the hidden tests. All suites run, as each has a share of credit."""
    results = [suite.hidden_tests() for suite in suites]
    worst = max(results, key=lambda result: ("pass", "fail", "error").index(result.verdict))
    new, old = list[GradedCase](), list[GradedCase]()
    for suite, result in zip(suites, results, strict=True):
        new += outcomes(suite.part.cases.new, result.run, are_new=True)
        old += outcomes(suite.part.cases.regression, result.run)
    stated = [
        GradedCase(id=name, kind="fact", outcome="passed" if holds else "failed")
        for name, holds in facts.items()
    ]
    verdict, reason, cases = worst.verdict, worst.reason, (*new, *stated, *old)
    if verdict == "pass" and (untrue := [fact for fact in stated if fact.outcome != "passed"]):
        verdict, reason = "fail", summary(untrue, len(new), len(old), len(stated))
    is_scored, is_tampered = verdict != "error", any(result.tampered for result in results)
    has_canaries = any(suite.suite.canaries for suite in suites)
    return Grade(
        task=task.id,
        verdict=verdict,
        reason=reason,
        partial_credit=0 if is_tampered and is_scored else _partial_credit(cases, verdict),
        cases=cases,
        broken=tuple(case.id for case in old if case.outcome != "passed" and is_scored),
        flakes=tuple(case for result in results for case in result.flakes),
        tampered=is_tampered,
        grading_digest=task.grading_digest,
        log=(_ABOUT_CANARIES if has_canaries else "") + worst.run.log,
    )


def _by_existing_tests(
    task: Task, passed: Grade, suites: Sequence[_SuiteGrading], pool: ThreadPoolExecutor
) -> Grade:
    """Goes on to the existing tests and the type checks, and stops at the first failure."""
    type_checks = [(suite, suite.start_static(pool, deciding=True)) for suite in suites]
    steps = [suite.existing_tests() for suite in suites]
    steps += [suite.type_checks(results) for suite, results in type_checks]
    flakes, excused, last = list(passed.flakes), list[str](), RegressionVerdict()
    for last in chain.from_iterable(steps):
        flakes += last.flakes
        excused += last.excused
        if last.verdict != "pass":
            break
    tried = Counter(case.kind for case in passed.cases)
    coverage = _coverage(task, suites)
    reason = summary(last.failing, tried["new"], coverage.cases - len(excused), tried["fact"])
    if last.verdict == "pass":
        notes = (
            "That took a second run." if flakes else "",
            _EXCUSED.format(len(excused), excused[0]) if excused else "",
            coverage.shortfall,
        )
        reason = " ".join(filter(None, [reason, *notes]))
        return passed.replace(reason=reason, flakes=tuple(flakes), excused=tuple(excused))
    cases: tuple[GradedCase, ...] = (*passed.cases, *last.failing)
    result = passed.replace(verdict=last.verdict, cases=cases, flakes=(), log=last.log)
    if last.verdict == "error":
        return result.replace(reason=NOT_SCORED.format(reason), partial_credit=None)
    return result.replace(
        reason=reason,
        broken=tuple(case.id for case in last.failing),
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
