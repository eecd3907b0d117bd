"""The seam for harnesses. One works in a workspace and gives an account; it never sees a grade."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Protocol

from snowpr.agents.result import AgentResult
from snowpr.config.agents import Agent
from snowpr.records.base import Record
from snowpr.sandbox import Exit
from snowpr.storage.data import Data


class Traits(Record):
    """What holds for a harness whatever its model."""

    keys: tuple[str, ...] = ()
    """Those of a definition that it heeds, beside the ones that hold for any agent."""
    hosts: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """Like `hosts`, for a definition that gives none. Each is passed in if it is set."""
    env: dict[str, str] = {}
    skills: str = ""
    """Where in a workspace it finds skills. With none, the instruction points to them."""
    bills: bool = True
    """Whether it may know its cost without the user's prices."""
    prompt: str = ""
    """What it tells every model. With another, it is another agent."""


class Shell(Protocol):
    """An open sandbox, with the task's test tools and the agent's variables."""

    def run(self, arguments: Sequence[str], timeout: float) -> Exit:
        """In the workspace, while the task's services are up."""


@dataclass(frozen=True)
class AgentContext:
    """Where one attempt is made."""

    agent: Agent
    instruction: Path
    workspace: Path
    output: Path
    """The sandbox may write here, so trust nothing in it."""
    timeout: float
    enter: Callable[[Sequence[Path]], AbstractContextManager[Shell]]
    """Takes what else must be readable there. The agent's time starts once it is open."""
    python: str
    """One that runs in the sandbox."""
    in_image: bool
    root: Path
    """Where the definition's relative paths start."""
    files: Mapping[str, Path]
    """Where this machine has the files that the definition's command names."""
    data: Data
    stop: Event
    solve: Callable[[], None]
    """Writes the real fix into the workspace."""


class Harness(Protocol):
    def traits(self, data: Data) -> Traits: ...

    def lacks(self, agent: Agent, data: Data) -> str | None:
        """What this definition must be given before it can run."""

    def work(self, context: AgentContext) -> AgentResult:
        """Whatever the agent does shows in the account. Only a fault of the machine raises."""
