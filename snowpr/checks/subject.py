"""What a check is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

from snowpr.checks.settings import CheckSettings
from snowpr.grading.testbed import Testbed
from snowpr.languages.layout import Layout
from snowpr.records.task import CheckResult, Task


@dataclass(frozen=True)
class Subject:
    task: Task
    """With its cases sorted over all the repeats."""
    testbed: Testbed
    layout: Layout
    settings: CheckSettings
    repeats: int


Check = Callable[[Subject], CheckResult]


def holds(detail: str) -> CheckResult:
    return CheckResult(status="pass", detail=detail)


def fails(detail: str) -> CheckResult:
    return CheckResult(status="fail", detail=detail)


def skipped(detail: str) -> CheckResult:
    return CheckResult(status="skipped", detail=detail)


NO_NEW_CASE = skipped("There is no new case to try it with.")
