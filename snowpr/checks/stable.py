"""Over repeated runs of each side, flakiness did not set aside every new case."""

from snowpr.checks.context import NO_NEW_CASE, CheckContext, failed, passed
from snowpr.records.review import CheckResult


def check(context: CheckContext) -> CheckResult:
    cases = context.task.cases
    unreliable = [case for case in cases.set_aside if case.reason in ("flaky", "unstable-id")]
    if not context.lacks_new_cases:
        return passed(
            f"Unreliable cases in {context.repeats} runs of each side: {len(unreliable)}."
        )
    if lost := [case for case in unreliable if case.was_new]:
        return failed(f"Every new case was set aside, such as {lost[0].id}. {lost[0].detail}")
    return NO_NEW_CASE
