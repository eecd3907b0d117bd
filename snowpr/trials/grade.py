"""Grades a trial folder."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import release_copy_at
from snowpr.benchmark.source import TaskSource, find_source
from snowpr.benchmark.trials import StoredTrial
from snowpr.errors import InputError
from snowpr.git.state import has_state, owner_of
from snowpr.records.trial import Grade, Trial
from snowpr.storage import BenchmarkHome, TrialFolder
from snowpr.storage.files import read_record, write_record
from snowpr.trials.kept import grade_kept
from snowpr.trials.start import reference_to
from snowpr.trials.trees import grade_tree
from snowpr.workspaces.capture import capture


@dataclass(frozen=True)
class ManualTrial:
    """A trial that `start` made. Its submission is whatever its workspace holds now."""

    benchmark: Benchmark
    folder: TrialFolder
    source: TaskSource
    withheld: tuple[str, ...] = ()

    def grade(self, timeout: float | None = None) -> Grade:
        """Always grades anew, writes grade.json, and leaves the workspace as it was."""
        trees, workspace = self.source.task.trees, self.folder.workspace
        submit = partial(capture, trees=trees, workspace=workspace, withheld=self.withheld)
        # A grade from before an edit must not pass for this one if we are stopped.
        self.folder.grade.unlink(missing_ok=True)
        result = grade_tree(self.source, submit, timeout)
        write_record(self.folder.grade, result)
        return result


@dataclass(frozen=True)
class RunTrial:
    """A trial that `run` made. Its submission is stored, and it has no workspace."""

    benchmark: Benchmark
    kept: StoredTrial
    source: TaskSource
    release: str | None
    """The release that `source` is from."""

    @property
    def folder(self) -> TrialFolder:
        return self.kept.folder

    @property
    def has_same_description(self) -> bool:
        return self.kept.work.description == self.source.task.description.digest

    def grade(self, timeout: float | None = None) -> Grade:
        """Grades it. The grade is stored only if the description is the one that the agent saw."""
        result, task = grade_kept(self.kept, self.source, timeout=timeout), self.source.task
        if self.has_same_description:
            self.kept.graded(
                self.kept.trial.replace(revision=task.revision, release=self.release), result
            )
        return result


def open_trial(
    folder: Path | str, here: Path | str = ".", release: str | None = None, drafts: bool = False
) -> ManualTrial | RunTrial:
    """Opens a trial with its own task, or with the task as a `release` or the `drafts` have it now.

    If the trial's benchmark has moved, it is looked for `here`.
    """
    paths = TrialFolder(Path(folder).resolve())
    parent = TrialFolder(paths.root.parent)
    if paths.root.name == "workspace" and parent.record.is_file():
        paths = parent
    remedy = "Make one with `snowpr start ID DIR`."
    if paths.root.is_file():
        raise InputError(f"{folder} is not a trial folder.", "For predictions, give --predictions.")
    if not paths.record.is_file():
        raise InputError(f"{folder} is not a trial folder: it has no trial.json.", remedy)
    if not (paths.workspace.is_dir() or paths.work.is_file()):
        raise InputError(f"{paths.workspace} is missing, so there is nothing to grade.", remedy)
    trial = read_record(paths.record, Trial, f"{remedy} Then copy the workspace into it.")
    if root := _owning_benchmark(paths, trial, here):
        trial = trial.replace(benchmark=str(root))
    has_other_source = drafts or release is not None
    benchmark = _benchmark(trial.replace(release=None) if has_other_source else trial, here)
    version = reference_to(benchmark, release) if has_other_source else trial.release
    if has_other_source:
        source = find_source(benchmark, trial.task, version)
    else:
        source = _source(benchmark, trial)
    if not paths.work.is_file():
        return ManualTrial(benchmark, paths, source, trial.withheld)
    if trial.variant in source.task.variants:
        source = replace(source, task=source.task.with_variant(trial.variant))
    return RunTrial(benchmark, StoredTrial.read(paths), source, version)


def _owning_benchmark(folder: TrialFolder, trial: Trial, here: Path | str) -> Path | None:
    """Returns the benchmark whose files hold the trial. It may have been moved or copied."""
    trials = folder.root.parent.parent
    if trials.name != BenchmarkHome(folder.root).trials.name:
        return None
    likely = (Benchmark.root_of(here), Path(trial.benchmark))
    return owner_of(trials.parent, *filter(None, likely))


def _source(benchmark: Benchmark, trial: Trial) -> TaskSource:
    """Returns the trial's task. Any variant will do, since all have the same tests."""
    source = find_source(benchmark, trial.task, trial.release)
    if trial.release and trial.revision not in (
        variant.revision for variant in source.task.all_variants
    ):
        raise InputError(
            f"The release {trial.release} holds another revision of {trial.task} than the trial's.",
            "Put back the release that it was started from.",
        )
    return source


def grade_trial(
    folder: Path | str,
    timeout: float | None = None,
    *,
    release: str | None = None,
    drafts: bool = False,
) -> Grade:
    return open_trial(folder, release=release, drafts=drafts).grade(timeout)


def _benchmark(trial: Trial, here: Path | str) -> Benchmark:
    if trial.release and Path(trial.release).is_absolute():
        if not release_copy_at(trial.release):
            remedy = "Put it back, or correct `release` in trial.json."
            raise InputError(f"The trial's release is no longer at {trial.release}.", remedy)
        is_there = Path(trial.benchmark).is_dir()
        return Benchmark(Path(trial.benchmark if is_there else trial.release))
    if has_state(Path(trial.benchmark)):
        return Benchmark(Path(trial.benchmark))
    try:
        benchmark = Benchmark.open(here)
    except InputError:
        benchmark = None
    if benchmark is None or not benchmark.home.state.is_dir():
        raise InputError(
            f"The trial's benchmark is no longer at {trial.benchmark}.",
            "Name its new place: `snowpr -C BENCHMARK grade DIR`.",
        )
    return benchmark
