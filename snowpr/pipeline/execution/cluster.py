"""Sends jobs to the workers of a Dask cluster, which share no disk with us.

We choose each job's worker, so that a worker is sent only the git objects that it lacks.
"""

import pickle
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from threading import Event, Lock
from typing import Any

from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import TaskSource
from snowpr.errors import BrokenEnvironment, InputError, MachineError, Stopped
from snowpr.pipeline.execution import cluster_worker
from snowpr.pipeline.execution.workers import Job, T, Workers
from snowpr.progress import Progress

_CONNECTING_SECONDS = 10
_PATIENCE_SECONDS = 900
_MOST_LOSSES = 3


class _WorkerLost(Exception):
    """The worker died, or was stopped, before it returned a result."""


@dataclass
class _Worker:
    address: str
    threads: int
    busy: int = 0
    trees: dict[Path, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By our folder of git objects, the trees that it has been sent."""
    past_jobs: set[int] = field(default_factory=set)
    """The hashes of the jobs that it has had."""
    upload_lock: Lock = field(default_factory=Lock)


class Cluster:
    """The `Workers` of a Dask cluster."""

    def __init__(self, client: Any, jobs: int | None, stop: Event, progress: Progress) -> None:
        self._client, self._jobs, self._stop, self._progress = client, jobs, stop, progress
        self._lock = Lock()
        self._workers: dict[str, _Worker] = {}
        self._listed_at, self._had_worker_at, self._has_warned = 0.0, time.monotonic(), False

    @property
    def width(self) -> int:
        threads = max(sum(worker.threads for worker in self._live_workers().values()), 1)
        return min(threads, self._jobs or threads)

    def do(self, job: Job[T], source: TaskSource, lost: Callable[[], None] | None = None) -> T:
        machine = source.machine
        settings = (source.object_format, machine.config, machine.root, machine.hidden)
        request = pickle.dumps(
            cluster_worker.JobRequest(self._client.id, job, source.task, *settings)
        )
        for _ in range(_MOST_LOSSES):
            with self._reserve_worker(source, hash(request)) as worker:
                has_begun = False
                try:
                    self._upload(worker, source)
                    has_begun = True
                    if not (pickled := self._call(worker, cluster_worker.run_job, request)):
                        raise _WorkerLost
                    result: T = pickle.loads(pickled)
                    return result
                except (_WorkerLost, cluster_worker.TreesMissing):
                    worker.trees.clear()
                    self._progress.say(f"Lost {worker.address}, which had {source.task.id}.")
                    if lost and has_begun:
                        lost()
        message = f"{_MOST_LOSSES} workers were lost while they had this task."
        raise BrokenEnvironment(message, "Read their logs. They may need more memory or disk.")

    def _live_workers(self) -> dict[str, _Worker]:
        with self._lock:
            if (now := time.monotonic()) - self._listed_at > 1:
                try:
                    threads = self._client.nthreads().items()
                except (OSError, RuntimeError, AttributeError, CancelledError) as error:
                    remedy = "Start it again, and the same command resumes."
                    raise MachineError("The cluster's scheduler is gone.", remedy) from error
                known, self._listed_at = self._workers, now
                self._workers = {key: known.get(key) or _Worker(key, n) for key, n in threads}
                self._require_workers(now)
            return self._workers

    def _require_workers(self, now: float) -> None:
        if self._workers:
            self._had_worker_at, self._has_warned = now, False
        elif now - self._had_worker_at > _PATIENCE_SECONDS:
            message = f"The cluster has had no worker for {_PATIENCE_SECONDS // 60} minutes."
            raise MachineError(message, "Start some, and the same command resumes.")
        elif not self._has_warned:
            self._has_warned = True
            self._progress.say("The cluster has no worker. Waiting for one.")

    @contextmanager
    def _reserve_worker(self, source: TaskSource, job: int) -> Iterator[_Worker]:
        """Waits for the least busy worker, preferring one that has the task's trees.

        A job that comes again goes to another, since the first may be what is broken.
        """

        def rank(worker: _Worker) -> tuple[float, bool]:
            has_base = source.task.trees.base in worker.trees[source.objects]
            return worker.busy / worker.threads, not has_base

        while True:
            alive = self._live_workers().values()
            with self._lock:
                fresh = [worker for worker in alive if job not in worker.past_jobs] or alive
                free = (worker for worker in fresh if worker.busy < worker.threads)
                if worker := min(free, key=rank, default=None):
                    worker.busy += 1
                    worker.past_jobs.add(job)
                    break
            if self._stop.wait(0.1):
                raise Stopped
        try:
            yield worker
        finally:
            with self._lock:
                worker.busy -= 1

    def _upload(self, worker: _Worker, source: TaskSource) -> None:
        with worker.upload_lock:
            is_first, known = not any(worker.trees.values()), worker.trees[source.objects]
            if wanted := [tree for _, tree in source.task.trees if tree not in known]:
                with source.runner_context() as context:
                    pack = context.checkout.store.pack_beyond(wanted, [*known])
                upload = cluster_worker.Upload(
                    client=self._client.id,
                    version=metadata.version("snowpr"),
                    object_format=source.object_format,
                    pack=pack,
                    overrides=source.machine.data.overrides() if is_first else {},
                    is_first=is_first,
                    clients=self._client.run_on_scheduler(
                        lambda dask_scheduler: list(dask_scheduler.clients)
                    ),
                )
                self._call(worker, cluster_worker.receive, pickle.dumps(upload))
                known.update(wanted)

    def _call(self, worker: _Worker, function: Callable[[bytes], Any], pickled: bytes) -> Any:
        from distributed import KilledWorker

        def on_worker(request: bytes, name: str = function.__name__) -> Any:
            # Sent by value, so that the scheduler needs no SnowPR.
            module = __import__("snowpr.pipeline.execution.cluster_worker", fromlist=[name])
            return getattr(module, name)(request)

        future = self._client.submit(on_worker, pickled, workers=[worker.address], pure=False)
        ended = Event()
        future.add_done_callback(lambda _: ended.set())
        try:
            while not self._stop.is_set():
                if ended.wait(0.5):
                    return future.result()
                if worker.address not in self._live_workers():
                    raise _WorkerLost
            raise Stopped
        except (KilledWorker, CancelledError) as error:
            raise _WorkerLost from error
        except ModuleNotFoundError as error:
            message = f"The worker {worker.address} cannot import {error.name}."
            raise InputError(
                message, "Install this SnowPR there, with the same plug-ins."
            ) from error
        finally:
            future.release()


@contextmanager
def open_cluster(
    benchmark: Benchmark, address: str | None, jobs: int | None, progress: Progress
) -> Iterator[Workers | None]:
    """Connects to the scheduler at `address`, if any. With no `jobs`, each thread gets one."""
    if address is None:
        yield None
        return
    stop = benchmark.machine.stop
    try:
        from distributed import Client
    except ImportError as error:
        remedy = "Install SnowPR with its extra: `pip install '.[cluster]'` in its folder."
        raise InputError("--cluster needs Dask, which is not installed.", remedy) from error
    try:
        client = Client(address or "?", timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        message = f"{address!r} is not the address of a Dask scheduler: {error}."
        raise InputError(message, "Give it as tcp://HOST:8786.") from error
    except (OSError, RuntimeError) as error:
        remedy = "Check the address, and that `dask scheduler` runs there."
        raise MachineError(f"No Dask scheduler answers at {address}.", remedy) from error
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        yield Cluster(client, jobs, stop, progress)
    finally:
        if client.status == "running" and not stop.is_set():
            with suppress(OSError):
                client.run(cluster_worker.clear, client.id, on_error="ignore")
        client.close()
