"""`add`: brings in authored tasks, and drafts and checks them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from snowpr.authoring.blueprint import Blueprint
from snowpr.authoring.compose import compose
from snowpr.authoring.folder import FolderReader, task_folders
from snowpr.authoring.packs import generate
from snowpr.benchmark import Benchmark
from snowpr.checks import DEFAULT_REPEATS, with_description
from snowpr.checks.settings import CheckSettings
from snowpr.errors import InputError
from snowpr.pipeline.build.driver import open_driver
from snowpr.pipeline.build.stage import BuildItem, StageContext
from snowpr.pipeline.build.task_stages import CheckStage, DraftStage
from snowpr.progress import SILENT, Progress
from snowpr.records.base import Decider
from snowpr.records.review import Description
from snowpr.records.task import Task
from snowpr.words import listed


@dataclass(frozen=True)
class AddResult:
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
) -> AddResult:
    """Adds the tasks in these folders or below them. One that was added before is updated."""
    by_root = {f.root.resolve(): f for given in folders for f in task_folders(Path(given))}
    readers = [FolderReader(folder) for folder in by_root.values()]
    blueprints = [reader.read() for reader in readers]
    ignored = [str(path) for reader in readers for path in reader.ignored]
    notes = [f"Left out, as start/.gitignore says: {listed(ignored)}."] if ignored else []
    byline = Description(author=by, name=author or benchmark.user)
    return AddResult(_add(benchmark, blueprints, byline, repeats, jobs, progress), notes)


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
) -> AddResult:
    """Adds the pack's tasks, or `only` these, once for each seed and scale."""
    blueprints = generate(benchmark.data, pack, seeds, scales, only)
    byline = Description(author="model", name=f"of the {pack} pack")
    return AddResult(_add(benchmark, blueprints, byline, repeats, jobs, progress), [])


class _DraftIfChanged(DraftStage):
    """Also drafts a task again when its author has changed what it is made of."""

    def is_due(self, item: BuildItem, context: StageContext) -> bool:
        assert isinstance(item.candidate, Task)
        has_changed = item.task is not None and _material(item.task) != _material(item.candidate)
        return has_changed or super().is_due(item, context)


def _add(
    benchmark: Benchmark,
    blueprints: Sequence[Blueprint],
    byline: Description,
    repeats: int,
    jobs: int | None,
    progress: Progress,
) -> list[Task]:
    _require_free_ids(benchmark, blueprints)
    # All are composed before any is run, so that a fault in the last one shows at once.
    composed = [_composed(benchmark, blueprint, byline) for blueprint in blueprints]
    with open_driver(benchmark, repeats=repeats, jobs=jobs, progress=progress) as driver:
        for task in (task for task in composed if benchmark.tasks.get(task.id)):
            edit = partial(_with_authors_texts, fresh=task, settings=driver.context.check_settings)
            benchmark.tasks.update(task.id, edit)
        driver.run([_DraftIfChanged(), CheckStage()], composed, "Adding")
    return driver.tasks(composed)


def _with_authors_texts(task: Task, fresh: Task, settings: CheckSettings) -> Task:
    """Takes the description and the checklist from `fresh`, each only if its author changed it."""
    before, now = task.authored, fresh.authored
    assert before and now
    if before.description != now.description:
        task = with_description(task, fresh.description, settings)
    if before.checklist != now.checklist:
        task = task.replace(checklist=fresh.checklist)
    texts = now.model_dump(include={"title", "description", "checklist", "samples"})
    return task.replace(authored=before.replace(**texts))


def _composed(benchmark: Benchmark, blueprint: Blueprint, byline: Description) -> Task:
    task = compose(benchmark, blueprint, byline)
    # Adding it again tomorrow must not bring newer packages, and so void its approval.
    earlier = None if blueprint.settings.date else benchmark.tasks.get(task.id)
    return task.replace(dated=earlier.dated) if earlier else task


def _material(task: Task) -> object:
    """Returns all that an author gives and that a draft depends on."""
    return task.trees, task.sides, task.runner, task.authored, task.dated, task.mined_area


def _require_free_ids(benchmark: Benchmark, blueprints: Sequence[Blueprint]) -> None:
    remedy = "Set another `name` or `pack` in task.toml."
    # Some file systems take two ids that differ only in case for one.
    counts = Counter(blueprint.id.lower() for blueprint in blueprints)
    known = {task_id.lower(): task_id for task_id in benchmark.tasks.ids()}
    for blueprint in blueprints:
        if counts[blueprint.id.lower()] > 1:
            raise InputError(f"Two of these tasks have the id {blueprint.id}.", remedy)
        stored = benchmark.tasks.get(known.get(blueprint.id.lower(), blueprint.id))
        if stored and (stored.id != blueprint.id or not stored.authored):
            raise InputError(f"The id {blueprint.id} is taken by the task {stored.id}.", remedy)
