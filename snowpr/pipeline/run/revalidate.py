"""`release revalidate`: runs every task of a release again, to find those that have decayed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import TaskSource, open_release, released_source
from snowpr.checks import DEFAULT_REPEATS
from snowpr.pipeline.execution.fanout import default_jobs, stream
from snowpr.progress import SILENT, Progress
from snowpr.records.task import Task
from snowpr.releases.revalidate import Health, check_health
from snowpr.reports.sources import read_scored_trials


@dataclass(frozen=True)
class RevalidationResult:
    version: str
    tasks: list[Health]
    notes: list[str]
    """On the trials that are left out."""


def revalidate(
    benchmark: Benchmark,
    version: str | None = None,
    *,
    trials: Sequence[Path] = (),
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> RevalidationResult:
    """Tries each task. The release stays as it is, but the benchmark's copy of a task that
    fails becomes due for its checks again.
    """
    release = open_release(benchmark, version)
    verdicts: dict[str, list[bool]] = defaultdict(list)
    digests = {entry.id: entry.grading_digest for entry in release.manifest.tasks}
    attempts = read_scored_trials(trials, benchmark)
    for outcome in attempts.outcomes:
        if outcome.task in digests and outcome.grading_digest in ("", digests[outcome.task]):
            verdicts[outcome.task].append(bool(outcome.passed))
    notes = [*attempts.notes]
    if others := len(attempts.outcomes) - sum(map(len, verdicts.values())):
        notes.append(f"Trials that are left out, as they were not graded against it: {others:,}.")
    sources = [released_source(benchmark, release, entry.id) for entry in release.manifest.tasks]
    healths: dict[str, Health] = {}

    def work(source: TaskSource) -> str:
        key, health = source.task.id, check_health(source, repeats)
        healths[key] = health.replace(trials=len(verdicts[key]), passes=sum(verdicts[key]))
        if health.status != "sound" and benchmark.tasks.get(key):
            with benchmark.tasks.work_lock(key):
                benchmark.tasks.update(key, partial(_made_due, source.task, health))
        return f"{key}: {health.status}"

    with progress("Revalidating", len(sources)) as advance:
        width = jobs or default_jobs(benchmark, (source.task for source in sources))
        stream(
            (partial(work, source) for source in sources), advance, width, benchmark.machine.stop
        )
    return RevalidationResult(
        release.manifest.version, [healths[source.task.id] for source in sources], notes
    )


def _made_due(frozen: Task, health: Health, task: Task) -> Task:
    """Drops the task's check results, or the next release would freeze the same fault."""
    if task.grading_digest != frozen.grading_digest:
        return task
    return task.replace(
        checked=None, unreliable=tuple(dict.fromkeys((*task.unreliable, *health.flaky)))
    )
