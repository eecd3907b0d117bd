"""The real fix, submitted as a trial, gets `pass`."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds, with_log
from snowpr.records.review import CheckResult

_NO_CANARY = "No canary could be placed, so a submission that tampers with the runner can pass."


def check(subject: Subject) -> CheckResult:
    task = subject.task
    if subject.lacks_new_cases:
        return NO_NEW_CASE
    grade = subject.grade(task.trees.solution)
    if grade.verdict != "pass":
        return with_log(fails(f"The real fix gets `{grade.verdict}`. {grade.reason}"), grade.log)
    deciding = [suite for suite in task.suites if suite.cases.new]
    deciding = deciding or [suite for suite in task.suites if suite.cases.graded]
    is_exposed = subject.kind.runs_submission and not all(suite.canaries for suite in deciding)
    return with_log(holds(grade.reason, [_NO_CANARY] if is_exposed else []), grade.log)
