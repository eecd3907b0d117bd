"""The real fix, submitted as a trial, gets `pass`."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds, with_log
from snowpr.grading.grader import grade
from snowpr.records.review import CheckResult
from snowpr.words import listed


def check(subject: Subject) -> CheckResult:
    task = subject.task
    # Of a mined change, such cases are only set aside. An author meant each of them to count.
    own = {*task.case_edits.files, *(task.suite.units if task.suite else ())}
    lost = [
        one
        for one in (task.cases.set_aside if task.authored else ())
        if one.reason == "fails-with-fix" and one.id.partition("::")[0] in own
    ]
    if lost:
        return fails(f"The solution fails {listed([one.id for one in lost])}: {lost[0].detail}")
    if not task.cases.new:
        return NO_NEW_CASE
    result = grade(subject.testbed, task, task.trees.solution)
    if result.verdict != "pass":
        return with_log(fails(f"The real fix gets `{result.verdict}`. {result.reason}"), result.log)
    warning = "No canary could be placed, so a submission that tampers with the runner can pass."
    is_exposed = not task.is_answer and any(x.cases.new and not x.canaries for x in task.suites)
    return with_log(holds(result.reason, [warning] if is_exposed else []), result.log)
