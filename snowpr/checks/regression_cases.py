"""There are enough regression cases, after borrowing."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds, not_applicable
from snowpr.records.review import CheckResult


def check(subject: Subject) -> CheckResult:
    cases, least = subject.task.cases, subject.settings.least_regression(subject.task)
    count, borrowed = len(cases.regression), sum(case.borrowed for case in cases.regression)
    detail = f"Regression cases: {count}, of which {borrowed} borrowed."
    if subject.task.authored and not least:
        return not_applicable(f"Its author asks for none. It has {count}.")
    if count >= least:
        return holds(detail)
    # With no new case, none were borrowed.
    return fails(f"{detail} A task needs {least}.") if cases.new else NO_NEW_CASE
