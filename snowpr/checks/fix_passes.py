"""The real fix, submitted as a trial, gets `pass`."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds, with_log
from snowpr.grading.grader import grade
from snowpr.records.review import CheckResult


def check(subject: Subject) -> CheckResult:
    task = subject.task
    if not task.cases.new:
        return NO_NEW_CASE
    result = grade(subject.testbed, task, task.trees.solution)
    if result.verdict != "pass":
        return with_log(fails(f"The real fix gets `{result.verdict}`. {result.reason}"), result.log)
    assert task.suite
    warning = "No canary could be placed, so a submission that tampers with the runner can pass."
    return with_log(holds(result.reason, [] if task.suite.canaries else [warning]), result.log)
