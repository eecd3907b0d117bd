"""Creates a trial folder, for an agent that the user runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import versions
from snowpr.benchmark.lookup import require_unrejected
from snowpr.benchmark.source import TaskSource, find_source
from snowpr.errors import InputError
from snowpr.kinds import kind_of
from snowpr.records.base import digest, now
from snowpr.records.review import MAIN
from snowpr.records.trial import Trial
from snowpr.rubrics.checklist import path_in_repository
from snowpr.storage import BenchmarkHome, TrialFolder, cache_folder
from snowpr.storage.files import lock, remove_folder, write_atomically, write_record
from snowpr.trials.tools import install_tools
from snowpr.workspaces.seal import seal


@dataclass(frozen=True)
class StartedTrial:
    trial: Trial
    folder: TrialFolder


def start_trial(
    benchmark: Benchmark,
    task_id: str,
    folder: Path | str,
    release: str | None = None,
    variant: str = MAIN,
) -> StartedTrial:
    source = find_source(benchmark, task_id, release, variant)
    task, trial_folder = source.task, TrialFolder(Path(folder).resolve())
    require_unrejected(task)
    trial = Trial(
        task=task.id,
        revision=task.revision,
        variant=variant,
        benchmark=str(benchmark.home.root),
        release=reference_to(benchmark, release),
        started_at=now(),
        sandboxed=False,
        withheld=tuple(filter(None, [path_in_repository(benchmark)])),
    )
    instruction = kind_of(task).instruction(task, benchmark.data)
    with lock(BenchmarkHome(cache_folder()).lock(f"trial-{digest(trial_folder.root)[:16]}")):
        _claim(trial_folder)
        write_atomically(trial_folder.instruction, instruction.encode(errors="replace"))
        prepare_folder(source, trial_folder, trial.withheld)
        # A warm-up can take long, and is not the agent's time.
        write_record(trial_folder.record, trial := trial.replace(started_at=now()))
        trial_folder.unfinished.unlink()
    return StartedTrial(trial, trial_folder)


def reference_to(benchmark: Benchmark, release: str | None) -> str | None:
    """Returns how a trial names a release: by version if it is the benchmark's, or else by path."""
    is_own = release is None or release in versions(benchmark.home)
    return release if is_own else str(Path(str(release)).resolve())


def _claim(folder: TrialFolder) -> None:
    """Takes a new or empty folder, or one that an interrupted `start` left. Never anyone's work."""
    if folder.unfinished.exists():
        for part in (folder.workspace, folder.tools):
            remove_folder(part)
    elif folder.root.exists() and (not folder.root.is_dir() or any(folder.root.iterdir())):
        raise InputError(f"{folder.root} exists and is not an empty folder.", "Name a new one.")
    folder.root.mkdir(parents=True, exist_ok=True)
    folder.unfinished.touch()


def prepare_folder(source: TaskSource, folder: TrialFolder, withheld: Sequence[str] = ()) -> None:
    """Creates the sealed workspace and the agent's tools."""
    task = source.task
    # The agent runs on this machine, so its tools must not be an image's.
    with replace(source, machine=source.machine.without_sandbox()).runner_context() as context:
        store = context.checkout.store
        start = store.compose(task.trees.base, dict.fromkeys(withheld))
        seal(store, start, folder.workspace)
        install_tools(context, task, store.tree(start), folder)
