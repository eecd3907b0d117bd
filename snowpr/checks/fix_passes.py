"""The real fix, submitted as a trial, gets `pass`."""

from snowpr.checks.context import NO_NEW_CASE, CheckContext, failed, passed, with_log
from snowpr.records.review import CheckResult

_NO_CANARY = "No canary could be placed, so a submission that tampers with the runner can pass."


def check(context: CheckContext) -> CheckResult:
    task = context.task
    if context.lacks_new_cases:
        return NO_NEW_CASE
    grade = context.grade(task.trees.solution)
    if grade.verdict != "pass":
        return with_log(failed(f"The real fix gets `{grade.verdict}`. {grade.reason}"), grade.log)
    deciding = [suite for suite in task.suites if suite.cases.new]
    deciding = deciding or [suite for suite in task.suites if suite.cases.graded]
    is_exposed = context.kind.runs_submission and not all(suite.canaries for suite in deciding)
    return with_log(passed(grade.reason, [_NO_CANARY] if is_exposed else []), grade.log)
