"""Where a trial's task comes from: a release, or the benchmark's drafts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, release_folder
from snowpr.benchmark.lookup import find_task, require_sound
from snowpr.benchmark.machine import Machine
from snowpr.records.release import ObjectFormat
from snowpr.records.task import Task
from snowpr.runners import Site


@dataclass(frozen=True)
class Source:
    task: Task
    objects: Path
    object_format: ObjectFormat
    machine: Machine

    @contextmanager
    def site(self) -> Iterator[Site]:
        with self.machine.site(self.objects, self.object_format) as site:
            site.checkout.store.require([tree for _, tree in self.task.trees])
            yield site


def find_source(benchmark: Benchmark, task_id: str, version: str | None) -> Source:
    if version is None:
        task = require_sound(find_task(benchmark, task_id), "tried")
        store = benchmark.store
        return Source(task, store.objects, store.object_format, benchmark.machine)
    release = FrozenRelease(release_folder(benchmark.home, version))
    object_format = release.manifest.object_format
    return Source(release.task(task_id), release.folder.objects, object_format, benchmark.machine)
