"""The seam for harnesses. A harness runs an agent in a workspace, and never sees a grade."""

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
from snowpr.storage.data import DataFiles


class Traits(Record):
    """The properties of a harness that do not depend on its model."""

    keys: tuple[str, ...] = ()
    """The keys of [agents.NAME] that it uses, beside those that any agent has."""
    hosts: tuple[str, ...] = ()
    """The hosts that it may reach, unless the agent names its own."""
    variables: tuple[str, ...] = ()
    """The variables that are passed in if they are set, unless the agent names its own."""
    env: dict[str, str] = {}
    skills: str = ""
    """Where in a workspace it finds skills. With none, the instruction points to them."""
    bills: bool = True
    """Whether it may know its cost without the user's prices."""
    prompt: str = ""
    """Its system prompt. An agent with another prompt counts as another agent."""


class Shell(Protocol):
    """An open sandbox, with the task's test tools and the agent's variables."""

    def run(self, arguments: Sequence[str], timeout: float) -> Exit:
        """Runs a command in the workspace, while the task's services are up."""


@dataclass(frozen=True)
class AgentContext:
    """All that a harness is given for one attempt at a task."""

    agent: Agent
    instruction: Path
    workspace: Path
    output: Path
    """The sandbox may write here, so trust nothing in it."""
    timeout: float
    enter: Callable[[Sequence[Path]], AbstractContextManager[Shell]]
    """Opens the sandbox, given what else must be readable in it. The agent's time starts then."""
    python: str
    """A Python that runs in the sandbox."""
    in_image: bool
    root: Path
    """Where the definition's relative paths start."""
    files: Mapping[str, Path]
    """Where this machine has the files that the definition's command names."""
    data: DataFiles
    stop: Event
    solve: Callable[[], None]
    """Writes the real fix into the workspace."""


class Harness(Protocol):
    """A way to run agents. An entry point in the group `snowpr.agents` names such a class."""

    def traits(self, data: DataFiles) -> Traits: ...

    def lacks(self, agent: Agent, data: DataFiles) -> str | None:
        """Returns what this agent's table must be given before it can run, or None."""

    def work(self, context: AgentContext) -> AgentResult:
        """Runs the agent. Its failures are in the result: only a fault of the machine raises."""
