"""checks/checks.toml."""

import re

from pydantic import ConfigDict, Field

from snowpr.records.base import Record
from snowpr.records.task import Task
from snowpr.storage.data import Data


class Advice(Record):
    advice: str
    authored: str = ""
    """In its place, for an authored task."""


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
    def load(cls, data: Data) -> "CheckSettings":
        return data.record("checks/checks.toml", cls)

    def least_regression(self, task: Task) -> int:
        """An authored task may start from nothing, so its author says."""
        return task.authored.regression_cases if task.authored else self.regression_cases.least

    def advice(self, check: str, task: Task) -> str:
        section: Advice = getattr(self, check.replace("-", "_"))
        return section.authored if task.authored and section.authored else section.advice
