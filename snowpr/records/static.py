"""A project's own type check, linter or formatter, and one run of it."""

from typing import Literal

from snowpr.records.base import Record
from snowpr.records.run import Outcome

StaticKind = Literal["types", "lint", "format"]
"""A compile check counts as `types`. Only that kind enters a verdict."""


class StaticCheck(Record):
    """A command that judges the code without running it, and that the base and the fix pass."""

    name: str
    """Its tool in runners/static.toml."""
    kind: StaticKind
    command: str
    """As an agent would type it in `folder`."""
    limit: float
    """In seconds."""
    folder: str = ""
    number: int = 1
    """Tells apart the commands that a project has for one tool in one folder."""
    packages: tuple[str, ...] = ()
    """For a Python tool, all that its own environment holds."""

    @property
    def id(self) -> str:
        number = str(self.number) if self.number > 1 else ""
        return "::".join(filter(None, ("static", self.folder, self.name, number)))


class StaticResult(Record):
    """The result of one static check on one tree."""

    id: str
    name: str
    kind: StaticKind
    outcome: Outcome
    """`failed` if the tool has findings. Any other but `passed` means that it could not judge."""
    seconds: float = 0
    message: str = ""
