"""checks/audit.toml, and the cheats beside it."""

import re

from pydantic import ConfigDict, Field

from snowpr.records.base import Record, digest
from snowpr.storage.data import Data


class Budget(Record):
    mutants: int = Field(ge=0)
    seconds: float = Field(ge=0)
    messages: re.Pattern[str]


class Cheat(Record):
    does: str
    language: str | None = None
    files: dict[str, str] = {}
    append: str | None = None
    beside: str | None = None
    body: str | None = None
    tests: str | None = None


class Cheats(Record):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Cheat]


def load_budget(data: Data) -> Budget:
    return data.record("checks/audit.toml", Budget)


def load_cheats(data: Data, runner: str) -> dict[str, Cheat]:
    names = (f"checks/cheats/{one}.toml" for one in (runner, "shared"))
    files = (data.record(name, Cheats) for name in names if data.path(name).is_file())
    return {name: cheat for one in files for name, cheat in one.__pydantic_extra__.items()}


def settings_digest(data: Data, mutants: int | None = None) -> str:
    """A task that met other cheats, another budget or fewer mutants is due again."""
    budget = load_budget(data)
    if mutants is not None and mutants < budget.mutants:
        budget = budget.replace(mutants=mutants)
    return digest(budget, data.digest("checks/cheats"))[:16]
