"""Runs the cases that hardening has added to a task.

They run apart from the change's own cases. So a grade can give both verdicts, and a hardened file
that does not build with a submission costs it no other case.
"""

from collections.abc import Sequence

from snowpr.git.store import Store
from snowpr.grading.graded_tree import Compose
from snowpr.grading.hidden_tests import GRADING_SEED, HiddenTestGrader, outcomes
from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import with_variants_matched
from snowpr.records.hardening import HardenedTest
from snowpr.records.review import SetAside
from snowpr.records.run import Limits, headline
from snowpr.records.suite import Cases, Suite
from snowpr.records.task import Task
from snowpr.records.trial import Grade, GradedCase
from snowpr.words import count


def with_files(store: Store, task: Task, files: Sequence[dict[str, str]]) -> Task:
    """Returns the task with these files in its merged tree. A later one replaces an earlier."""
    contents = {path: text.encode() for group in files for path, text in group.items()}
    merged = store.with_files(task.trees.merged, contents)
    return task.replace(trees=task.trees.replace(merged=merged), other_suites=())


def graded_by(store: Store, task: Task, tests: Sequence[HardenedTest]) -> Task:
    """Returns the task as if these tests were its only hidden ones."""
    assert task.suite
    cases = tuple(case for test in tests for case in test.cases)
    others = {case for test in tests for case in test.other_cases} - {case.id for case in cases}
    # They may share a package with the task's own cases, which the submission may fail.
    others |= {*task.suite.selection.avoid, *(case.id for case in task.suite.cases.graded)}
    aside = tuple(SetAside(id=case, reason="fails-with-fix") for case in sorted(others))
    suite = Suite(
        environment=task.suite.environment,
        units=tuple(sorted({case.unit for case in cases})),
        limits=Limits(
            run=sum(test.limits.run for test in tests), step=max(test.limits.step for test in tests)
        ),
        cases=Cases(new=cases, set_aside=aside),
    )
    return with_files(store, task, [test.files for test in tests]).replace(suite=suite)


def with_hardened_cases(
    own: Grade,
    testbed: Testbed,
    task: Task,
    submission: str,
    compose: Compose,
    timeout: float | None,
) -> Grade:
    """Returns the grade by all cases, given that by the change's own."""
    if not task.hardened_tests or own.verdict == "error":
        return own
    grade, limits = own, Limits(run=timeout, step=timeout) if timeout else None
    # A check or an audit wants only the verdict, and a rigged run has no score worth keeping.
    is_scored = not (testbed.journal or own.tampered)
    if tests := [test for test in task.hardened_tests if not test.is_bonus]:
        grade = own.replace(own_verdict=own.verdict)
        if own.verdict == "pass" or is_scored:
            part = graded_by(testbed.store, task, tests)
            grade = _by_hardened(grade, testbed, part, submission, compose, limits)
    bonus = [test for test in task.hardened_tests if test.is_bonus]
    if bonus and is_scored and grade.verdict != "error":
        part = graded_by(testbed.store, task, bonus)
        assert part.suite
        tree = compose(testbed, part, submission, part.trees.merged).oid
        run = testbed.run(tree, part.suite.selection, limits or part.suite.limits, GRADING_SEED)
        cases = outcomes(part.cases.new, with_variants_matched(run, part.cases.new))
        grade = grade.replace(bonus=tuple(case.replace(kind="hardened") for case in cases))
    return grade


def _by_hardened(
    own: Grade,
    testbed: Testbed,
    part: Task,
    submission: str,
    compose: Compose,
    limits: Limits | None,
) -> Grade:
    assert part.suite
    grader = HiddenTestGrader(testbed, part.suite, part.trees.merged, limits or part.suite.limits)
    result = grader.grade(compose(testbed, part, submission, part.trees.merged).oid)
    if result.verdict == "error":
        # Whatever the change's own cases say, it must not count: only its failures would.
        fields = {"reason": result.reason, "log": result.run.log, "partial_credit": None}
        return own.replace(verdict="error", own_verdict=None, **fields)
    cases = [case.replace(kind="hardened") for case in outcomes(part.cases.new, result.run)]
    grade = own.replace(cases=(*own.cases, *cases), flakes=(*own.flakes, *result.flakes))
    deciding = [case.outcome == "passed" for case in grade.cases if case.kind != "regression"]
    grade = grade.replace(partial_credit=deciding.count(True) / len(deciding))
    if own.verdict == "fail":
        return grade
    if result.verdict == "pass":
        return grade.replace(reason=f"{own.reason} So {_do(cases)}.")
    return grade.replace(verdict="fail", reason=_why_failed(cases), log=result.run.log)


def _do(cases: Sequence[GradedCase]) -> str:
    return f"{'does' if len(cases) == 1 else 'do'} {count(len(cases), 'hardened case')}"


def _why_failed(cases: Sequence[GradedCase]) -> str:
    failing = [case for case in cases if case.outcome != "passed"]
    detail = ": ".join(filter(None, [failing[0].outcome, headline(failing[0].message)]))
    return (
        f"The change's own cases pass, but {len(failing):,} of {len(cases):,} hardened cases do "
        f"not, such as {failing[0].id} ({detail})."
    )
