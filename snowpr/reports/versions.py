"""Finds a report's tasks in the versions that were tried, since a caveat holds for only one."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, versions
from snowpr.checks.caveats import KNOWN_UNFAIR, ids_by_caveat
from snowpr.errors import InputError
from snowpr.records.review import Description
from snowpr.records.task import Task
from snowpr.reports.grid import AgentTrials
from snowpr.reports.outcome import Outcome


def tried_versions(
    agents: Sequence[AgentTrials], tasks: Mapping[str, Task], benchmark: Benchmark | None
) -> list[Task]:
    """Returns each version of a task on which an agent is scored."""
    samples = (trials.outcomes[0] for agent in agents for trials in agent.by_task.values())
    return sorted(_versions(samples, tasks, benchmark).values(), key=lambda task: task.id)


def without_unfair(
    outcomes: Sequence[Outcome], tasks: Mapping[str, Task], benchmark: Benchmark | None
) -> tuple[list[Outcome], list[str]]:
    """Returns the trials of versions that are not known to be unfair, and the other tasks' ids."""
    unfair = {
        key: task.id
        for key, task in _versions(outcomes, tasks, benchmark).items()
        if ids_by_caveat([task], benchmark, only=KNOWN_UNFAIR)
    }
    return [o for o in outcomes if _key(o) not in unfair], sorted(set(unfair.values()))


def _key(outcome: Outcome) -> Hashable:
    return outcome.task, outcome.variant, outcome.grading_digest, outcome.prompt_digest


def _versions(
    outcomes: Iterable[Outcome], tasks: Mapping[str, Task], benchmark: Benchmark | None
) -> dict[Hashable, Task]:
    distinct = {_key(outcome): outcome for outcome in outcomes if outcome.task in tasks}
    is_stale = any(not _as_tried(tasks[outcome.task], outcome) for outcome in distinct.values())
    releases = list(_releases(benchmark)) if benchmark and is_stale else []
    return {key: _version(o, tasks[o.task], releases) for key, o in distinct.items()}


def _version(outcome: Outcome, task: Task, releases: Sequence[FrozenRelease]) -> Task:
    if current := _as_tried(task, outcome):
        return current
    for release in releases:
        with suppress(InputError):
            if released := _as_tried(release.task(task.id), outcome):
                return released
    # A change of the tests alone is mostly one of the existing tests, which no proof rests on.
    is_repaired = task.proved and task.proved.repairs
    if not is_repaired and (alike := _as_tried(task, outcome._replace(grading_digest=""))):
        return alike
    # No record of that version is left, and what is known of today's does not hold for it.
    return task.replace(description=Description(), proved=None)


def _as_tried(task: Task, outcome: Outcome) -> Task | None:
    """Returns the task with the description that the trial had, unless it had another version."""
    if outcome.grading_digest not in ("", task.grading_digest):
        return None
    for version in task.all_variants:
        scheme, digest = outcome.prompt_digest or ("", "")
        own = {
            version.variant: version.description.digest,
            f"revision of {version.variant}": version.revision,
        }
        if version.variant == outcome.variant and own.get(scheme, digest) == digest:
            return version
    return None


def _releases(benchmark: Benchmark) -> Iterator[FrozenRelease]:
    for version in versions(benchmark.home):
        with suppress(InputError):
            yield FrozenRelease(benchmark.home.release(version))
