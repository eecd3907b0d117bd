"""Grading a trial folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import copy_at
from snowpr.benchmark.source import Source, find_source
from snowpr.errors import BrokenEnvironment, InputError, MachineError
from snowpr.git.store import Store
from snowpr.grading.grader import grade
from snowpr.grading.testbed import open_testbed
from snowpr.home import Home, TrialFolder
from snowpr.home.files import read_record, write_record
from snowpr.records.trial import Grade, Trial
from snowpr.workspaces.capture import capture


@dataclass(frozen=True)
class OpenTrial:
    folder: TrialFolder
    source: Source

    def grade(self, timeout: float | None = None) -> Grade:
        """Always grades anew, writes grade.json, and leaves the workspace as it was."""
        trees, workspace = self.source.task.trees, self.folder.workspace
        # A grade from before an edit must not pass for this one if we are stopped.
        self.folder.grade.unlink(missing_ok=True)
        result = grade_tree(self.source, lambda store: capture(store, trees, workspace), timeout)
        write_record(self.folder.grade, result)
        return result


def grade_tree(source: Source, submit: Callable[[Store], str], timeout: float | None) -> Grade:
    """`submit` puts the submission into a store, and names its tree."""
    task = source.task
    assert task.suite
    try:
        with source.site() as site, open_testbed(site, task.suite.environment) as testbed:
            return grade(testbed, task, submit(testbed.store), timeout)
    except MachineError as error:
        return Grade(
            task=task.id,
            verdict="error",
            reason=str(error),
            grading_digest=task.grading_digest,
            log=error.log if isinstance(error, BrokenEnvironment) else "",
        )


def open_trial(folder: Path | str, here: Path | str = ".") -> OpenTrial:
    """If the trial's benchmark has moved, it is looked for `here`."""
    place = TrialFolder(Path(folder).resolve())
    if place.root.name == "workspace" and TrialFolder(place.root.parent).record.is_file():
        place = TrialFolder(place.root.parent)
    again = "Make one with `snowpr start ID DIR`."
    if place.root.is_file():
        raise InputError(f"{folder} is not a trial folder.", "For predictions, give --predictions.")
    if not place.record.is_file():
        raise InputError(f"{folder} is not a trial folder: it has no trial.json.", again)
    if not place.workspace.is_dir():
        raise InputError(f"{place.workspace} is missing, so there is nothing to grade.", again)
    trial = read_record(place.record, Trial, f"{again} Then copy the workspace into it.")
    return OpenTrial(place, _source(_benchmark(trial, here), trial))


def _source(benchmark: Benchmark, trial: Trial) -> Source:
    """Every variant has its task's tests."""
    source = find_source(benchmark, trial.task, trial.release)
    if trial.release and trial.revision not in (one.revision for one in source.task.tellings):
        raise InputError(
            f"The release {trial.release} holds another revision of {trial.task} than the trial's.",
            "Put back the release that it was started from.",
        )
    return source


def grade_trial(folder: Path | str, timeout: float | None = None) -> Grade:
    return open_trial(folder).grade(timeout)


def _benchmark(trial: Trial, here: Path | str) -> Benchmark:
    if trial.release and Path(trial.release).is_absolute():
        if not copy_at(trial.release):
            remedy = "Put it back, or correct `release` in trial.json."
            raise InputError(f"The trial's release is no longer at {trial.release}.", remedy)
        is_there = Path(trial.benchmark).is_dir()
        return Benchmark(Path(trial.benchmark if is_there else trial.release))
    if Home(Path(trial.benchmark)).state.is_dir():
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
