"""Works on several tasks at once, beside other commands that do the same.

Threads are enough, since the work itself is done in other processes.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from queue import SimpleQueue
from threading import Event

from filelock import Timeout

from snowpr.benchmark import Benchmark
from snowpr.benchmark.machine import cores
from snowpr.errors import Stopped
from snowpr.progress import Advance
from snowpr.records.change import Change
from snowpr.records.task import Task
from snowpr.runners.registry import runner_named


def for_each_task(
    benchmark: Benchmark,
    task_ids: Sequence[str],
    work: Callable[[str], str],
    advance: Advance,
    jobs: int,
) -> None:
    """Calls `work` with each id while holding that task's work lock, and reports its outcome."""
    stop, done = benchmark.machine.stop, set[str]()

    def attempt(task_id: str, wait: bool) -> str | None:
        while not stop.is_set():
            try:
                with benchmark.tasks.work_lock(task_id).acquire(timeout=0.2 if wait else 0):
                    return work(task_id)
            except Timeout:
                if not wait:
                    return None
        raise Stopped

    stop.clear()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            # What another command holds is left for last. By then it is usually no longer due.
            for wait in (False, True):
                left = (task_id for task_id in task_ids if task_id not in done)
                futures = {pool.submit(attempt, task_id, wait): task_id for task_id in left}
                for future in as_completed(futures):
                    if (outcome := future.result()) is not None:
                        done.add(futures[future])
                        advance(outcome)
        except BaseException:
            stop.set()
            raise


def stream(jobs: Iterable[Callable[[], str]], advance: Advance, width: int, stop: Event) -> None:
    """Runs `width` jobs at once. It reads only a little ahead, so that few are in memory."""
    finished: SimpleQueue[Future[str]] = SimpleQueue()
    pending = 0
    stop.clear()
    with ThreadPoolExecutor(width) as pool:
        try:
            for job in jobs:
                pool.submit(job).add_done_callback(finished.put)
                if (pending := pending + 1) >= 2 * width:
                    advance(finished.get().result())
                    pending -= 1
            for _ in range(pending):
                advance(finished.get().result())
        except BaseException:
            stop.set()
            pool.shutdown(cancel_futures=True)
            raise


def default_jobs(benchmark: Benchmark, subjects: Iterable[Change | Task]) -> int:
    """Returns how many to work on at once: one a core, or only one if a runner takes all cores."""
    for subject in subjects:
        if isinstance(subject, Task):
            runners = [runner_named(subject.runner, benchmark.data)]
        else:
            runners = benchmark.runners_for(subject)
        if any(runner.is_parallel for runner in runners):
            return 1
    return cores()
