"""`add`: authored tasks, from their blueprints up to review."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from snowpr.authoring.blueprint import Blueprint
from snowpr.authoring.compose import compose
from snowpr.authoring.folder import Reader, task_folders
from snowpr.authoring.packs import generate
from snowpr.benchmark import Benchmark
from snowpr.checks import DEFAULT_REPEATS
from snowpr.errors import InputError
from snowpr.pipeline.build.steps import Steps
from snowpr.pipeline.execution.fanout import fan_out, width_for
from snowpr.progress import SILENT, Progress
from snowpr.records.base import Decider
from snowpr.records.review import Description
from snowpr.records.task import Task
from snowpr.words import listed


@dataclass(frozen=True)
class Added:
    tasks: list[Task]
    notes: list[str]


def add(
    benchmark: Benchmark,
    folders: Sequence[Path | str],
    *,
    author: str | None = None,
    by: Decider = "person",
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> Added:
    """Each folder is a task's, or holds some. One that was added before is updated."""
    places = {x.root.resolve(): x for one in folders for x in task_folders(Path(one))}
    readers = [Reader(one) for one in places.values()]
    blueprints = [one.read() for one in readers]
    ignored = [str(path) for one in readers for path in one.ignored]
    notes = [f"Left out, as start/.gitignore says: {listed(ignored)}."] if ignored else []
    writer = Description(author=by, name=author or benchmark.user)
    return Added(_add(benchmark, blueprints, writer, repeats, jobs, progress), notes)


def add_pack(
    benchmark: Benchmark,
    pack: str,
    *,
    seeds: Sequence[int] = (),
    scales: Sequence[int] = (),
    only: Sequence[str] = (),
    repeats: int = DEFAULT_REPEATS,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> Added:
    """Its tasks, or `only` these, once for each seed and scale."""
    blueprints = generate(benchmark.data, pack, seeds, scales, only)
    writer = Description(author="model", name=f"of the {pack} pack")
    return Added(_add(benchmark, blueprints, writer, repeats, jobs, progress), [])


def _add(
    benchmark: Benchmark,
    blueprints: Sequence[Blueprint],
    writer: Description,
    repeats: int,
    jobs: int | None,
    progress: Progress,
) -> list[Task]:
    _require_free_ids(benchmark, blueprints)
    # All are composed before any is run, so that a fault in the last one shows at once.
    fresh = {one.id: _composed(benchmark, one, writer) for one in blueprints}
    steps = Steps(benchmark, repeats)

    def work(task_id: str) -> Task:
        new = fresh[task_id]
        task = steps.retell(new) if benchmark.tasks.get(task_id) else None
        if task is None or _material(task) != _material(new) or steps.needs_draft(new, task):
            task = steps.draft(new)
        return steps.finish(steps.check(task) if steps.needs_check(task) else task)

    jobs = jobs or width_for(fresh.values())
    return fan_out(benchmark, "Adding", list(fresh), work, jobs, progress)


def _composed(benchmark: Benchmark, blueprint: Blueprint, writer: Description) -> Task:
    task = compose(benchmark, blueprint, writer)
    # Adding it again tomorrow must not bring newer packages, and so void its approval.
    earlier = None if blueprint.card.date else benchmark.tasks.get(task.id)
    return task.replace(dated=earlier.dated) if earlier else task


def _material(task: Task) -> object:
    return task.trees, task.sides, task.runner, task.authored, task.dated, task.mined_area


def _require_free_ids(benchmark: Benchmark, blueprints: Sequence[Blueprint]) -> None:
    remedy = "Set another `name` or `pack` in task.toml."
    # Some file systems take two ids that differ only in case for one.
    counts = Counter(one.id.lower() for one in blueprints)
    known = {one.lower(): one for one in benchmark.tasks.ids()}
    for one in blueprints:
        if counts[one.id.lower()] > 1:
            raise InputError(f"Two of these tasks have the id {one.id}.", remedy)
        stored = benchmark.tasks.get(known.get(one.id.lower(), one.id))
        if stored and (stored.id != one.id or not stored.authored):
            raise InputError(f"The id {one.id} is taken by the task {stored.id}.", remedy)
