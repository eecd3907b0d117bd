"""An authored task as its author gives it, before it is composed into trees."""

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from snowpr.config.suites import RelativePath, Suite
from snowpr.config.values import Patterns
from snowpr.records.base import Record
from snowpr.records.opinion import Difficulty
from snowpr.storage import TaskFolder

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"


def _name(text: str) -> str:
    if not re.fullmatch(r"(?=.*[A-Za-z])[A-Za-z0-9][\w.-]{0,59}", text, re.ASCII):
        raise ValueError("it takes up to 60 letters, digits and dashes, and needs a letter")
    return text


Name = Annotated[str, AfterValidator(_name)]


class TaskSettings(Record):
    """The schema of task.toml."""

    pack: Name = "authored"
    name: Name | None = None
    area: str = ""
    difficulty: Difficulty | None = None
    date: datetime.date | None = None
    seed: int | None = None
    scale: int | None = Field(default=None, ge=1)
    hidden: Patterns = ()
    """More paths of the test side."""
    deletes: tuple[RelativePath, ...] = ()
    """What the solution removes."""
    regression_cases: int = Field(default=0, ge=0)
    tests: Suite = Suite()


class File(NamedTuple):
    content: bytes
    mode: str = FILE


Files = Mapping[str, File]


@dataclass(frozen=True)
class Blueprint:
    """The settings, description and files of an authored task."""

    settings: TaskSettings
    description: str
    start: Files
    solution: Files
    """The files that the solution writes over the start."""
    hidden: Files
    """The hidden tests, which are written over the solution."""
    wrong: Mapping[str, Files] = field(default_factory=dict)
    """Wrong solutions by name. Each is written over the solution."""
    samples: Mapping[str, Files] = field(default_factory=dict)
    """Sample submissions by name. Each is written over the start."""
    checklist: str = ""
    folder: TaskFolder = field(default=TaskFolder(Path()), compare=False)
    """The folder that it came from, for messages about its files."""

    @property
    def id(self) -> str:
        return f"{self.settings.pack}-{self.settings.name}"

    @property
    def title(self) -> str:
        return self.description.strip().partition("\n")[0].lstrip("# ")[:200]


def as_files(texts: Mapping[str, str]) -> dict[str, File]:
    return {path: File(text.encode()) for path, text in texts.items()}
