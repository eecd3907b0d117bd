"""checks/audit.toml, and the cheats beside it."""

import re

from pydantic import ConfigDict, Field

from snowpr.home.data import Data
from snowpr.records.base import Record, digest


class Budget(Record):
    mutants: int = Field(ge=0)
    seconds: float = Field(ge=0)
    messages: re.Pattern[str]


class Cheat(Record):
    does: str
    language: str | None = None
    files: dict[str, str] = {}
    append: str | None = None
    body: str | None = None
    tests: str | None = None


class Cheats(Record):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Cheat]


def load_budget(data: Data) -> Budget:
    return data.record("checks/audit.toml", Budget)


def load_cheats(data: Data, runner: str) -> dict[str, Cheat]:
    name = f"checks/cheats/{runner}.toml"
    return data.record(name, Cheats).__pydantic_extra__ if data.path(name).is_file() else {}


def settings_digest(data: Data) -> str:
    """A task that met other cheats or another budget is due again."""
    return digest(load_budget(data), data.digest("checks/cheats"))[:16]
