"""An empty submission gets `fail`, with every new case not passing."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds, with_log
from snowpr.grading.grader import grade
from snowpr.records.review import CheckResult
from snowpr.records.trial import Grade


def check(subject: Subject) -> CheckResult:
    task = subject.task
    if not task.cases.new:
        return NO_NEW_CASE
    result = grade(subject.testbed, task, task.trees.base)
    return with_log(_of(result), result.log)


def _of(result: Grade) -> CheckResult:
    if result.verdict != "fail":
        return fails(f"An empty submission gets `{result.verdict}`. {result.reason}")
    for case in result.cases:
        if case.kind == "new" and case.outcome == "passed":
            return fails(f"The new case {case.id} passes with an empty submission.")
    return holds("An empty submission passes no new case.")
