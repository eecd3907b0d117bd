"""The settings of the judges of submissions, from judge_prompts/rubrics.toml."""

import re
from collections.abc import Iterable

from pydantic import Field

from snowpr.records.base import Record
from snowpr.records.rubric import Aspect
from snowpr.storage.data import DataFiles


class RubricSettings(Record):
    least_labels: int = Field(ge=1)
    least_kappa: float
    aspects: dict[Aspect, str]
    families: dict[str, re.Pattern[str]]

    @classmethod
    def load(cls, data: DataFiles) -> "RubricSettings":
        return data.record("judge_prompts/rubrics.toml", cls)

    def shared_family(self, judge: str, names: Iterable[str]) -> str | None:
        """Returns a family of models that the judge shares with an agent's models or harness."""
        shared = self.families_of(judge).intersection(
            family for name in names for family in self.families_of(name)
        )
        return min(shared, default=None)

    def families_of(self, name: str) -> set[str]:
        # What stands before a slash is the provider, such as `openai/` for any compatible server.
        model = name.lower().rpartition("/")[2]
        known = {family for family, pattern in self.families.items() if pattern.search(model)}
        return known or {*re.findall(r"^[a-z]+", model)}
