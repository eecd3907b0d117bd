"""What work on one task can use, whether it runs in this process or on a cluster's worker."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol, TypeVar

from snowpr.benchmark import Benchmark
from snowpr.benchmark.machine import LocalMachine
from snowpr.benchmark.source import TaskSource
from snowpr.git.store import Store
from snowpr.languages.layout import Layout
from snowpr.records.task import Task
from snowpr.runners import RunnerContext
from snowpr.storage.scratch import scratch_folder

T = TypeVar("T")


@dataclass(frozen=True)
class TaskContext:
    """One task with its trees. It has no history, no other task and no model."""

    task: Task
    store: Store
    """Holds the task's trees. What a worker writes to it stays on that worker."""
    machine: LocalMachine
    """Has the config, the team's overrides and the sandbox."""
    runner_context: Callable[[], AbstractContextManager[RunnerContext]]
    """Opens a checkout for running the project's own code. Other tasks may use it afterwards."""
    journal: Path
    """The folder that keeps test runs, so that none is made twice."""
    private_folders: tuple[Path, ...]
    """The folders that hold fixes, of which no workspace may hold a trace."""

    @cached_property
    def layout(self) -> Layout:
        merged = self.store.tree(self.task.trees.merged)
        return Layout.of(self.task, self.machine.data, self.machine.config.paths, merged.text)


class OnWorker(Protocol):
    """Calls `job` for a task, here or on a cluster, for which it and its result must pickle."""

    def __call__(self, job: Callable[[TaskContext], T], task: Task) -> T: ...


@dataclass(frozen=True)
class InProcess:
    """The `OnWorker` that uses no cluster."""

    benchmark: Benchmark

    def __call__(self, job: Callable[[TaskContext], T], task: Task) -> T:
        benchmark = self.benchmark
        benchmark.store.require([task.trees.base, task.trees.merged])
        context = TaskContext(
            task=task,
            store=benchmark.store,
            machine=benchmark.machine,
            runner_context=benchmark.runner_context,
            journal=benchmark.home.runs(task.id),
            private_folders=(benchmark.home.root, benchmark.top),
        )
        return job(context)


def call_on_cluster_worker(job: Callable[[TaskContext], T], source: TaskSource) -> T:
    """Calls `job` on a machine that was sent only the task and its trees."""
    machine = source.machine
    with scratch_folder() as scratch:
        context = TaskContext(
            task=source.task,
            store=Store(source.objects.parent, source.object_format),
            machine=machine,
            runner_context=partial(source.runner_context, trusted=True),
            journal=scratch / "runs",
            private_folders=(machine.root, machine.repository.resolve()),
        )
        return job(context)
