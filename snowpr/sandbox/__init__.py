"""Where tests and set-up commands run."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

_LOG_TAIL_BYTES = 64_000


@dataclass(frozen=True)
class Access:
    """What the commands need from outside. A sandbox that isolates denies them all else."""

    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    network: bool = False


@dataclass(frozen=True)
class Heartbeat:
    """A file that grows while the command is making progress."""

    path: Path
    patience: float


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    folder: Path
    variables: Mapping[str, str]
    """Its whole environment. Nothing is inherited."""
    log: Path
    """Gets its output and its errors, appended."""
    timeout: float
    heartbeat: Heartbeat | None = None


@dataclass(frozen=True)
class Exit:
    code: int
    timed_out: bool
    seconds: float


class Sandbox(Protocol):
    """Is opened, runs many commands and is closed. No process outlives it, even after kill -9."""

    def run(self, command: Command) -> Exit: ...


class OpenSandbox(Protocol):
    def __call__(self, access: Access) -> AbstractContextManager[Sandbox]: ...


def read_log(path: Path) -> str:
    """The end of a log, where the cause is."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LOG_TAIL_BYTES))
        return file.read().decode(errors="replace")
