"""Where the work on a task is done: in this process, or on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from snowpr.benchmark.source import TaskSource

T = TypeVar("T")
Job = Callable[[TaskSource], T]
"""Work on one task. For a cluster, the job and its result must pickle."""


class Workers(Protocol):
    @property
    def width(self) -> int:
        """How many jobs to have under way now."""

    def do(self, job: Job[T], source: TaskSource, lost: Callable[[], None] | None = None) -> T:
        """Runs the job and waits. If its worker dies, it calls `lost` and tries another."""


@dataclass(frozen=True)
class LocalWorkers:
    """Runs each job in this process, on the caller's thread."""

    width: int

    def do(self, job: Job[T], source: TaskSource, lost: Callable[[], None] | None = None) -> T:
        return job(source)
