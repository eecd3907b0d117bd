"""An empty submission gets `fail` and passes no new case. The known wrong solutions fail too."""

from snowpr.checks.context import NO_NEW_CASE, CheckContext, failed, passed, with_log
from snowpr.records.review import CheckResult
from snowpr.records.trial import Grade
from snowpr.words import listed


def check(context: CheckContext) -> CheckResult:
    task = context.task
    if context.lacks_new_cases:
        return NO_NEW_CASE
    empty = context.grade(task.trees.base)
    if fault := _fault(empty):
        return with_log(failed(fault), empty.log)
    credits = []
    for name, tree in context.kind.wrong_solutions(context.testbed, task).items():
        wrong = context.grade(tree)
        if wrong.verdict != "fail":
            detail = f"The wrong solution `{name}` gets `{wrong.verdict}`. {wrong.reason}"
            return with_log(failed(detail), wrong.log)
        credits.append(f"`{name}` ({wrong.partial_credit or 0:.0%})")
    detail = f"An empty submission {'passes no new case' if task.cases.new else 'fails'}."
    if credits:
        detail += f" The wrong solutions fail, with this credit: {listed(credits)}."
    return with_log(passed(detail), empty.log)


def _fault(empty: Grade) -> str | None:
    if empty.verdict != "fail":
        return f"An empty submission gets `{empty.verdict}`. {empty.reason}"
    for case in empty.cases:
        if case.kind == "new" and case.outcome == "passed":
            return f"The new case {case.id} passes with an empty submission."
    return None
