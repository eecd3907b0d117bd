"""Checks tasks while a reviewer goes on reading."""

from concurrent.futures import Future, ThreadPoolExecutor

from snowpr.benchmark import Benchmark
from snowpr.pipeline.build import check


class Checker:
    """Runs `check` for the review app, on one task at a time."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self._pool = ThreadPoolExecutor(1)
        self._runs: dict[str, Future[object]] = {}

    def start(self, task_id: str) -> None:
        self._runs[task_id] = self._pool.submit(check, self._benchmark, [task_id], jobs=1)

    def is_busy(self, task_id: str) -> bool:
        return task_id in self._runs and not self._runs[task_id].done()

    def fault(self, task_id: str) -> str:
        """Returns why the task's last check ended without results, or an empty text."""
        run = self._runs.get(task_id)
        return str(run.exception() or "") if run and run.done() else ""

    def close(self) -> None:
        self._benchmark.machine.stop.set()
        self._pool.shutdown(cancel_futures=True)
