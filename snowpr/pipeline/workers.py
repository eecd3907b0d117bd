"""Where the work on a task is done: in this process, or on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import Source
from snowpr.progress import Progress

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


@contextmanager
def open_cluster(
    benchmark: Benchmark, address: str | None, jobs: int | None, progress: Progress
) -> Iterator[Workers | None]:
    """With no `jobs`, it does one a thread at once."""
    if address is None:
        yield None
        return
    from snowpr.pipeline.cluster import connected

    with connected(address, jobs, benchmark.machine.stop, progress) as cluster:
        yield cluster
