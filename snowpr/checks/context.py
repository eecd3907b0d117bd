"""What a check is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from snowpr.checks.analysis import FixAnalysis
from snowpr.checks.settings import CheckSettings
from snowpr.grading.rules import CaseRules
from snowpr.grading.testbed import Testbed
from snowpr.kinds import TaskKind, kind_of
from snowpr.languages.layout import Layout
from snowpr.records.demands import Demands
from snowpr.records.hardening import HardenedTest
from snowpr.records.review import CheckResult
from snowpr.records.task import Task
from snowpr.records.trial import Grade


@dataclass(frozen=True)
class CheckContext:
    """All that a check is given: a task, and the means to run its tests."""

    task: Task
    """Its cases have been sorted over all the repeats."""
    testbed: Testbed
    layout: Layout
    settings: CheckSettings
    repeats: int
    private: Sequence[Path] = ()
    """The folders that hold the fix: the repository's and the benchmark's."""

    @cached_property
    def analysis(self) -> FixAnalysis:
        return FixAnalysis.of(self.task, self.testbed.store, self.layout, self.testbed.data)

    @property
    def kind(self) -> TaskKind:
        return kind_of(self.task)

    @property
    def rules(self) -> CaseRules:
        return self.settings.case_rules(self.task)

    @property
    def lacks_new_cases(self) -> bool:
        """Whether the task needs a new case and has none, which leaves little to check."""
        return self.rules.lacks_new_cases(self.task.cases)

    def grade(self, submission: str) -> Grade:
        return self.kind.grade(self.testbed, self.task, submission)


@dataclass(frozen=True)
class TextCheckContext:
    """All that a text check is given. It reads no code, so it can run after each edit."""

    description: str
    demands: Demands
    settings: CheckSettings
    hardened: Sequence[HardenedTest] = ()
    is_variant: bool = False


Check = Callable[[CheckContext], CheckResult]
TextCheck = Callable[[TextCheckContext], CheckResult]
_LONGEST_LOG = 6000


def passed(detail: str, warnings: Sequence[str] = ()) -> CheckResult:
    return CheckResult(status="pass", detail=detail, warnings=tuple(warnings))


def failed(detail: str, warnings: Sequence[str] = ()) -> CheckResult:
    return CheckResult(status="fail", detail=detail, warnings=tuple(warnings))


def with_log(result: CheckResult, log: str) -> CheckResult:
    """Returns the result with the end of what the tests printed."""
    return result.replace(log=log[-_LONGEST_LOG:])


def skipped(detail: str) -> CheckResult:
    return CheckResult(status="skipped", detail=detail)


def not_applicable(detail: str) -> CheckResult:
    return CheckResult(status="not-applicable", detail=detail)


NO_NEW_CASE = skipped("There is no new case to try it with.")
