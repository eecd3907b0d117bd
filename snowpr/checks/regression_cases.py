"""There are enough regression cases, after borrowing."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds
from snowpr.records.review import CheckResult


def check(subject: Subject) -> CheckResult:
    cases, least = subject.task.cases, subject.settings.regression_cases.least
    count, borrowed = len(cases.regression), sum(case.borrowed for case in cases.regression)
    detail = f"Regression cases: {count}, of which {borrowed} borrowed."
    if count >= least:
        return holds(detail)
    # With no new case, none were borrowed.
    return fails(f"{detail} A task needs {least}.") if cases.new else NO_NEW_CASE
