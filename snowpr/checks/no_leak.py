"""The description holds no code of the fix, hidden test name, PR number or commit hash."""

from snowpr.checks.context import TextCheckContext, failed, passed
from snowpr.checks.leaks import echoes, leaks
from snowpr.records.review import CheckResult
from snowpr.words import listed


def check(text: TextCheckContext) -> CheckResult:
    secrets = text.demands.secrets
    if leaked := list(leaks(text.description, secrets)):
        return failed(f"The description {listed(leaked)}.")
    alike = [f"`{code}`" for code in dict.fromkeys(echoes(text.description, secrets))]
    warning = f"The description has code that is like the fix's own: {listed(alike)}."
    return passed(
        "It has no line of the fix's code, and names no hidden test or commit.",
        [warning] if alike else [],
    )
