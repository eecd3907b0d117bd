"""There is at least one new case."""

from snowpr.checks.subject import Subject, fails, holds
from snowpr.records.task import CheckResult


def check(subject: Subject) -> CheckResult:
    cases = subject.task.cases
    if cases.new:
        return holds(f"Cases that pass only with the fix: {len(cases.new)}.")
    return fails(
        f"No case passes only with the fix: {len(cases.regression)} pass without it too, "
        f"and {len(cases.set_aside)} are set aside."
    )
