"""judge_prompts/rubrics.toml."""

import re
from collections.abc import Iterable

from pydantic import Field

from snowpr.records.base import Record
from snowpr.records.rubric import Aspect
from snowpr.storage.data import Data


class Settings(Record):
    least_labels: int = Field(ge=1)
    least_kappa: float
    aspects: dict[Aspect, str]
    families: dict[str, re.Pattern[str]]

    @classmethod
    def load(cls, data: Data) -> "Settings":
        return data.record("judge_prompts/rubrics.toml", cls)

    def shared_family(self, judge: str, names: Iterable[str]) -> str | None:
        """`names` are those of a contestant's models, and of its harness."""
        shared = self._families(judge).intersection(x for one in names for x in self._families(one))
        return min(shared, default=None)

    def _families(self, name: str) -> set[str]:
        # What stands before a slash is who serves it, such as `openai/` for any such server.
        own = name.lower().rpartition("/")[2]
        known = {family for family, pattern in self.families.items() if pattern.search(own)}
        return known or {*re.findall(r"^[a-z]+", own)}
