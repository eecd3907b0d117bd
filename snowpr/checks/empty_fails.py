"""An empty submission gets `fail`, and passes no new case. An author's wrong solutions fail."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds, with_log
from snowpr.grading.grader import grade
from snowpr.records.review import CheckResult
from snowpr.records.trial import Grade
from snowpr.words import listed


def check(subject: Subject) -> CheckResult:
    task, testbed = subject.task, subject.testbed
    if not task.cases.new:
        return NO_NEW_CASE
    empty = grade(testbed, task, task.trees.base)
    if fault := _fault(empty):
        return with_log(fails(fault), empty.log)
    credits = []
    for name, patch in task.authored.wrong.items() if task.authored else ():
        wrong = grade(testbed, task, testbed.store.apply(task.trees.solution, patch.encode()))
        if wrong.verdict != "fail":
            detail = f"The wrong solution `{name}` gets `{wrong.verdict}`. {wrong.reason}"
            return with_log(fails(detail), wrong.log)
        credits.append(f"`{name}` ({wrong.partial_credit:.0%})")
    others = f" The wrong solutions fail, with this credit: {listed(credits)}." * bool(credits)
    return with_log(holds(f"An empty submission passes no new case.{others}"), empty.log)


def _fault(empty: Grade) -> str | None:
    if empty.verdict != "fail":
        return f"An empty submission gets `{empty.verdict}`. {empty.reason}"
    passed = (case.id for case in empty.cases if case.kind == "new" and case.outcome == "passed")
    return next((f"The new case {one} passes with an empty submission." for one in passed), None)
