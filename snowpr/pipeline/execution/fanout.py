"""Working on several tasks at once, beside other commands that do the same."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from functools import cache
from queue import SimpleQueue
from threading import Event

from filelock import Timeout

from snowpr.benchmark import Benchmark
from snowpr.benchmark.machine import cores
from snowpr.errors import Stopped
from snowpr.progress import Advance, Progress
from snowpr.records.task import Task
from snowpr.runners.registry import runner_named
from snowpr.words import count


def fan_out(
    benchmark: Benchmark,
    label: str,
    task_ids: Sequence[str],
    work: Callable[[str], Task],
    jobs: int | None,
    progress: Progress,
) -> list[Task]:
    """Threads are enough, since the work is in other processes."""
    if not task_ids:
        return []
    jobs = jobs or (1 if _is_parallel(benchmark, task_ids) else cores())
    stop = benchmark.machine.stop
    stop.clear()
    for note in benchmark.machine.notes:
        progress.say(f"Note: {note}")
    progress.say(f"{label} {count(len(task_ids), 'task')}.")

    def attempt(task_id: str, wait: bool) -> Task | None:
        while not stop.is_set():
            try:
                with benchmark.tasks.work_lock(task_id).acquire(timeout=0.2 if wait else 0):
                    return work(task_id)
            except Timeout:
                if not wait:
                    return None
        raise Stopped

    done: dict[str, Task] = {}
    with (
        progress(label, len(task_ids)) as advance,
        benchmark.sites.reused(),
        ThreadPoolExecutor(jobs) as pool,
    ):
        try:
            # What another command holds is left for last. By then it is usually no longer due.
            for wait in (False, True):
                futures = [pool.submit(attempt, one, wait) for one in task_ids if one not in done]
                for future in as_completed(futures):
                    if task := future.result():
                        done[task.id] = task
                        advance(f"{task.id}: {task.state}")
        except BaseException:
            stop.set()
            raise
    return [done[task_id] for task_id in task_ids]


def stream(jobs: Iterable[Callable[[], str]], advance: Advance, width: int, stop: Event) -> None:
    """Takes jobs only a little ahead of those that run, so that few are in memory."""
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


def width_for(tasks: Iterable[Task]) -> int:
    """One at a time where a runner takes all cores."""
    return 1 if any(runner_named(one.runner).is_parallel for one in tasks) else cores()


def _is_parallel(benchmark: Benchmark, task_ids: Sequence[str]) -> bool:
    """Whether one of these tasks will take all cores."""
    changes = cache(lambda: {one.id: one for one in benchmark.changes.all()})
    for task_id in task_ids:
        if task := benchmark.tasks.get(task_id):
            fitting = [runner_named(task.runner)]
        else:
            fitting = benchmark.runners_for(changes()[task_id]) if task_id in changes() else []
        if any(one.is_parallel for one in fitting):
            return True
    return False
