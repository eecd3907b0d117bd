"""Over repeated runs of each side, flakiness did not set aside every new case."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds
from snowpr.records.review import CheckResult


def check(subject: Subject) -> CheckResult:
    cases = subject.task.cases
    unreliable = [case for case in cases.set_aside if case.reason in ("flaky", "unstable-id")]
    if not subject.lacks_new_cases:
        return holds(f"Unreliable cases in {subject.repeats} runs of each side: {len(unreliable)}.")
    if lost := [case for case in unreliable if case.was_new]:
        return fails(f"Every new case was set aside, such as {lost[0].id}. {lost[0].detail}")
    return NO_NEW_CASE
