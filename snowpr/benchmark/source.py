"""Loads a task with its git objects, from the benchmark or from a release."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, release_copy_at, release_folder
from snowpr.benchmark.lookup import find_task, find_variant, require_sound
from snowpr.benchmark.machine import LocalMachine
from snowpr.errors import InputError
from snowpr.records.release import ObjectFormat
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.runners import RunnerContext


@dataclass(frozen=True)
class TaskSource:
    """A task, the folder of its git objects, and the machine settings that it runs under."""

    task: Task
    objects: Path
    object_format: ObjectFormat
    machine: LocalMachine

    @contextmanager
    def runner_context(self, trusted: bool = False) -> Iterator[RunnerContext]:
        with self.machine.runner_context(self.objects, self.object_format, trusted) as context:
            context.checkout.store.require([tree for _, tree in self.task.trees])
            yield context


def find_source(
    benchmark: Benchmark, task_id: str, version: str | None, variant: str = MAIN
) -> TaskSource:
    """Finds a task in the release `version` or, with None, among the benchmark's checked tasks."""
    if version is None:
        task = require_sound(find_variant(find_task(benchmark, task_id), variant), "tried")
        return benchmark_source(benchmark, task)
    source = released_source(benchmark, open_release(benchmark, version), task_id)
    return replace(source, task=find_variant(source.task, variant))


def benchmark_source(benchmark: Benchmark, task: Task) -> TaskSource:
    return TaskSource(
        task, benchmark.store.objects, benchmark.store.object_format, benchmark.machine
    )


def open_release(benchmark: Benchmark, version: str | None) -> FrozenRelease:
    return FrozenRelease(release_folder(benchmark.home, version))


def released_source(benchmark: Benchmark, release: FrozenRelease, task_id: str) -> TaskSource:
    entry = release.entry(task_id)
    config = release.settings(entry.repository).under(
        benchmark.config, benchmark.home.identity.exists()
    )
    machine = benchmark.machine.under(config, release.folder.root)
    objects = release.folder.objects(entry.object_format)
    return TaskSource(release.task(entry.id), objects, entry.object_format, machine)


def benchmark_for(version: str | None, keeps_trials: bool = False) -> Benchmark:
    """Opens the current folder's benchmark. Outside any, the copy of a release stands in for one.

    Nothing is written to a release, so a command that `keeps_trials` makes a benchmark here.
    """
    try:
        return Benchmark.open()
    except InputError:
        copy = release_copy_at(version) if version else None
        if Benchmark.root_of(".") or not version:
            raise
        if copy is None:
            message = f"There is no release at {version}, and no benchmark here."
            raise InputError(message, "Give the path of a release's folder.") from None
        return Benchmark(Path.cwd() if keeps_trials else copy.root)
