"""Grading a trial folder."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import copy_at
from snowpr.benchmark.source import Source, find_source
from snowpr.benchmark.trials import Kept
from snowpr.errors import InputError
from snowpr.git.state import has_state, owner_of
from snowpr.records.trial import Grade, Trial
from snowpr.storage import Home, TrialFolder
from snowpr.storage.files import read_record, write_record
from snowpr.trials.kept import grade_kept
from snowpr.trials.start import reference_to
from snowpr.trials.trees import grade_tree
from snowpr.workspaces.capture import capture


@dataclass(frozen=True)
class OpenTrial:
    benchmark: Benchmark
    folder: TrialFolder
    source: Source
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
class KeptTrial:
    benchmark: Benchmark
    kept: Kept
    source: Source
    release: str | None
    """Of the source."""

    @property
    def folder(self) -> TrialFolder:
        return self.kept.folder

    @property
    def is_same_question(self) -> bool:
        return self.kept.work.description == self.source.task.description.digest

    def grade(self, timeout: float | None = None) -> Grade:
        """It is stored only if the description is still the one that its agent saw."""
        result, task = grade_kept(self.kept, self.source, timeout=timeout), self.source.task
        if self.is_same_question:
            self.kept.graded(
                self.kept.trial.replace(revision=task.revision, release=self.release), result
            )
        return result


def open_trial(
    folder: Path | str, here: Path | str = ".", release: str | None = None, drafts: bool = False
) -> OpenTrial | KeptTrial:
    """With its own task, or as a `release` or the `drafts` have that now.

    If the trial's benchmark has moved, it is looked for `here`.
    """
    place = TrialFolder(Path(folder).resolve())
    if place.root.name == "workspace" and TrialFolder(place.root.parent).record.is_file():
        place = TrialFolder(place.root.parent)
    again = "Make one with `snowpr start ID DIR`."
    if place.root.is_file():
        raise InputError(f"{folder} is not a trial folder.", "For predictions, give --predictions.")
    if not place.record.is_file():
        raise InputError(f"{folder} is not a trial folder: it has no trial.json.", again)
    if not (place.workspace.is_dir() or place.work.is_file()):
        raise InputError(f"{place.workspace} is missing, so there is nothing to grade.", again)
    trial = read_record(place.record, Trial, f"{again} Then copy the workspace into it.")
    if root := _keeper(place, trial, here):
        trial = trial.replace(benchmark=str(root))
    is_moved = drafts or release is not None
    benchmark = _benchmark(trial.replace(release=None) if is_moved else trial, here)
    version = reference_to(benchmark, release) if is_moved else trial.release
    source = find_source(benchmark, trial.task, version) if is_moved else _source(benchmark, trial)
    if not place.work.is_file():
        return OpenTrial(benchmark, place, source, trial.withheld)
    if trial.variant in source.task.variants:
        source = replace(source, task=source.task.told_as(trial.variant))
    return KeptTrial(benchmark, Kept.read(place), source, version)


def _keeper(place: TrialFolder, trial: Trial, here: Path | str) -> Path | None:
    """The benchmark among whose files the trial lies. It may have been moved or copied."""
    trials = place.root.parent.parent
    if trials.name != Home(place.root).trials.name:
        return None
    likely = (Benchmark.root_of(here), Path(trial.benchmark))
    return owner_of(trials.parent, *filter(None, likely))


def _source(benchmark: Benchmark, trial: Trial) -> Source:
    """Every variant has its task's tests."""
    source = find_source(benchmark, trial.task, trial.release)
    if trial.release and trial.revision not in (one.revision for one in source.task.tellings):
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
        if not copy_at(trial.release):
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
