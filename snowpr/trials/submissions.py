"""Reads what graded trials submitted, without running any of it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find_task
from snowpr.benchmark.source import TaskSource, benchmark_source, find_source
from snowpr.errors import InputError
from snowpr.git.store import Store
from snowpr.kinds import kind_of
from snowpr.records.task import Task
from snowpr.records.trial import Grade, Trial
from snowpr.records.work import AgentWork
from snowpr.rubrics.submission import Submission
from snowpr.storage import TrialFolder
from snowpr.storage.files import read_record
from snowpr.storage.scratch import scratch_folder
from snowpr.workspaces.capture import capture


@dataclass(frozen=True)
class GradedTrial:
    """A trial that has a verdict, with its task."""

    folder: TrialFolder
    source: TaskSource
    task: Task
    """The task as the benchmark has it now, since a checklist may be written after the trial."""
    grade: Grade
    work: AgentWork | None
    withheld: tuple[str, ...] = ()

    @property
    def is_ungrounded(self) -> bool:
        """Whether it is an answer that failed the check of its facts."""
        return not kind_of(self.task).runs_submission and self.grade.verdict == "fail"


class Submissions:
    def __init__(self, benchmark: Benchmark, scratch: Path) -> None:
        self._benchmark, self._scratch, self._lock = benchmark, scratch, Lock()
        self._stores: dict[Path, Store] = {}
        self._task, self._source = cache(benchmark.tasks.get), cache(self._find)

    def graded(self, root: Path) -> GradedTrial | None:
        """Returns the trial in a folder, or None unless its verdict is `pass` or `fail`."""
        folder, grade = TrialFolder(root), None
        if not folder.record.is_file():
            raise InputError(f"{root} is not a trial folder.", "Name one, or a folder of them.")
        with suppress(FileNotFoundError, InputError):
            grade = read_record(folder.grade, Grade, "")
        if not grade or grade.verdict == "error":
            return None
        trial = read_record(folder.record, Trial, "Restore it.")
        work = read_record(folder.work, AgentWork, "Restore it.") if folder.work.exists() else None
        source = self._source(trial.task, trial.release)
        task = self._task(trial.task) or source.task
        return GradedTrial(folder, source, task, grade, work, trial.withheld)

    def read(self, trial: GradedTrial) -> Submission:
        store, trees = self._store(trial.source), trial.source.task.trees
        if trial.work:
            # Loose, since git would search a thousand packs one by one.
            store.git("unpack-objects", "-q", feed=trial.folder.submission.read_bytes())
        elif (
            capture(store, trees, trial.folder.workspace, trial.withheld) != trial.grade.submission
        ):
            raise InputError("Its workspace has changed since it was graded.", "Grade it again.")
        base = trial.work.base if trial.work else trees.base
        return Submission.between(store, base, str(trial.grade.submission))

    def _find(self, task_id: str, release: str | None) -> TaskSource:
        benchmark = self._benchmark
        if release:
            return find_source(benchmark, task_id, release)
        return benchmark_source(benchmark, find_task(benchmark, task_id))

    def _store(self, source: TaskSource) -> Store:
        with self._lock:
            if source.objects not in self._stores:
                folder = self._scratch / f"{len(self._stores)}.git"
                self._stores[source.objects] = Store.create(
                    folder, source.object_format, source.objects
                )
            return self._stores[source.objects]


@contextmanager
def open_submissions(benchmark: Benchmark) -> Iterator[Submissions]:
    with scratch_folder() as scratch:
        yield Submissions(benchmark, scratch)
