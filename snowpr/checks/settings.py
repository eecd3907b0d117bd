"""The thresholds and the advice of the checks, from checks/checks.toml."""

import re

from pydantic import ConfigDict, Field

from snowpr.grading.rules import CaseRules
from snowpr.kinds import kind_of
from snowpr.records.base import Record
from snowpr.records.task import Task
from snowpr.storage.data import DataFiles


class Advice(Record):
    """What a reviewer is told to do when a check fails."""

    advice: str
    authored: str = ""
    """Takes the place of `advice` for a task that has an author."""


class RegressionCases(Advice):
    least: int = Field(ge=0)


class MainChange(Advice):
    least_share: float = Field(ge=0, le=1)
    most_runs: int = Field(ge=1)


class NamesSymbols(Advice):
    mocking: tuple[re.Pattern[str], ...]


class StatesWording(Advice):
    least_words: int = Field(ge=0)


class CheckSettings(Record):
    """The file checks/checks.toml, which has a table for each check."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))

    splits_cleanly: Advice
    fix_passes: Advice
    empty_fails: Advice
    new_case: Advice
    regression_cases: RegressionCases
    stable: Advice
    main_change_tested: MainChange
    names_symbols: NamesSymbols
    states_wording: StatesWording
    no_leak: Advice
    sealed_workspace: Advice

    @classmethod
    def load(cls, data: DataFiles) -> "CheckSettings":
        return data.record("checks/checks.toml", cls)

    def case_rules(self, task: Task) -> CaseRules:
        return kind_of(task).case_rules(task, self.regression_cases.least)

    def advice(self, check: str, task: Task) -> str:
        """Returns what to do when a check fails. A kind's own checks have no advice here."""
        section = vars(self).get(check.replace("-", "_"))
        if not isinstance(section, Advice):
            return ""
        return section.authored if task.authored and section.authored else section.advice
