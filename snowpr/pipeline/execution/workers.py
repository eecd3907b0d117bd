"""Where the work on a task is done: in this process, or on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from snowpr.benchmark.source import Source

T = TypeVar("T")
Job = Callable[[Source], T]
"""For a cluster it must pickle, as must what it gives."""


class Workers(Protocol):
    @property
    def width(self) -> int:
        """How many jobs to have under way now."""

    def do(self, job: Job[T], source: Source, lost: Callable[[], None] | None = None) -> T:
        """Blocks. If a worker dies with the job, it calls `lost` and gives the job to another."""


@dataclass(frozen=True)
class Here:
    width: int

    def do(self, job: Job[T], source: Source, lost: Callable[[], None] | None = None) -> T:
        return job(source)
