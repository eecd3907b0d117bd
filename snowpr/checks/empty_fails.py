"""An empty submission gets `fail`, with every new case not passing."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds
from snowpr.grading.grader import grade
from snowpr.records.task import CheckResult


def check(subject: Subject) -> CheckResult:
    task = subject.task
    if not task.cases.new:
        return NO_NEW_CASE
    result = grade(subject.testbed, task, task.trees.base)
    if result.verdict != "fail":
        return fails(f"An empty submission gets `{result.verdict}`. {result.reason}")
    for case in result.cases:
        if case.kind == "new" and case.outcome == "passed":
            return fails(f"The new case {case.id} passes with an empty submission.")
    return holds("An empty submission passes no new case.")
