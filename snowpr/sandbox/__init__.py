"""The seam for sandboxes, in which tests, agents and set-up commands run."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Literal, Protocol

Limit = Literal["time", "memory", "output"]


@dataclass(frozen=True)
class StandIn:
    """A file or folder that a sandbox shows, read-only, in the place of another."""

    path: Path
    source: Path


@dataclass(frozen=True)
class Access:
    """What the commands need from outside. A sandbox that isolates denies them all else.

    Each path must exist, and stay the same file or folder for as long as the sandbox is open.
    """

    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    setup: bool = False
    """It fetches a task's dependencies, so it gets the network and the user's credentials for that.
    No submission's code may run in it."""
    stand_ins: tuple[StandIn, ...] = ()


@dataclass(frozen=True)
class Policy:
    """What holds for every sandbox of one benchmark."""

    memory_bytes: int
    output_bytes: int
    """The limit for what a command prints, and for each file that it writes."""
    stop: Event
    """Set it to end all running commands."""
    network: bool = False
    granted: Access = Access()
    hidden: tuple[Path, ...] = ()
    """These stay out of sight even where they lie in a folder that is seen."""


@dataclass(frozen=True)
class Heartbeat:
    """A file that grows while the command is making progress."""

    path: Path
    patience: float
    """The command is stopped if the file does not grow for this many seconds."""


@dataclass(frozen=True)
class Phase:
    """The later part of a command, such as the tests after their build, with a limit of its own."""

    pattern: str
    """It begins when the command prints a match."""
    timeout: float


@dataclass(frozen=True)
class Command:
    """A command line, with where and how long it may run."""

    arguments: Sequence[str]
    folder: Path
    variables: Mapping[str, str]
    """Its whole environment. Nothing is inherited."""
    timeout: float
    heartbeat: Heartbeat | None = None
    lingers: bool = False
    """What it starts, such as a server, lives on for the next command, unless a limit ends it."""
    phase: Phase | None = None


@dataclass(frozen=True)
class Exit:
    """How a command ended."""

    code: int
    limit: Limit | None
    """The limit at which it was stopped, if any."""
    seconds: float
    output: str
    """The end of what it printed, where the cause is."""
    phase_seconds: float | None = None
    """None if the phase never began."""


class Sandbox(Protocol):
    """An open sandbox, which runs many commands. No process outlives it, even after kill -9."""

    @property
    def variables(self) -> Mapping[str, str]:
        """The environment variables that a shell would have there, for a caller to choose from."""

    def run(self, command: Command) -> Exit: ...


class SandboxKind(Protocol):
    """A way of isolating commands, such as bubblewrap. It opens sandboxes."""

    @property
    def name(self) -> str: ...

    @property
    def image(self) -> str:
        """The id of the image whose programs it runs. Empty where it runs this machine's."""

    @property
    def variables(self) -> Mapping[str, str]:
        """The environment variables that a sandbox of this kind has."""

    def open(self, access: Access) -> AbstractContextManager[Sandbox]: ...
