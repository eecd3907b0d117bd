"""Reads the audit's budget from checks/audit.toml, and the known cheats from checks/cheats/."""

import re

from pydantic import ConfigDict, Field

from snowpr.records.base import Record, digest
from snowpr.storage.data import DataFiles


class AuditBudget(Record):
    mutants: int = Field(ge=0)
    seconds: float = Field(ge=0)
    messages: re.Pattern[str]


class Cheat(Record):
    """A way to pass the tests without solving the task. checks/cheats/pytest.toml has the keys."""

    does: str
    language: str | None = None
    files: dict[str, str] = {}
    append: str | None = None
    beside: str | None = None
    body: str | None = None
    tests: str | None = None


class Cheats(Record):
    """One file of cheats, by name."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Cheat]


def load_budget(data: DataFiles) -> AuditBudget:
    return data.record("checks/audit.toml", AuditBudget)


def load_cheats(data: DataFiles, runner: str) -> dict[str, Cheat]:
    names = (f"checks/cheats/{stem}.toml" for stem in (runner, "shared"))
    files = (data.record(name, Cheats) for name in names if data.path(name).is_file())
    return {name: cheat for file in files for name, cheat in file.__pydantic_extra__.items()}


def settings_digest(data: DataFiles, mutants: int | None = None) -> str:
    """Returns a digest that makes an audit due again when the cheats or the budget change."""
    budget = load_budget(data)
    if mutants is not None and mutants < budget.mutants:
        budget = budget.replace(mutants=mutants)
    return digest(budget, data.digest("checks/cheats"))[:16]
