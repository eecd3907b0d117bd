"""Grades submissions that come as patches."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, versions
from snowpr.benchmark.source import TaskSource, find_source, open_release, released_source
from snowpr.errors import InputError
from snowpr.git.command import GitError
from snowpr.git.store import Store
from snowpr.progress import SILENT, Progress
from snowpr.records.task import Trees
from snowpr.records.trial import Grade
from snowpr.trials.predictions import read_predictions
from snowpr.trials.trees import grade_tree
from snowpr.words import listed
from snowpr.workspaces.capture import without_leftovers
from snowpr.workspaces.leftovers import Leftovers

_FILE_HEADER = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_NEW_FILE = re.compile(rb'diff --git "?a/(.+?)"? "?b/\1"?\nnew file ')


@dataclass(frozen=True)
class GradedPredictions:
    release: str | None
    grades: list[tuple[str, Grade]]
    """The agent and the grade of each prediction, in the order of the file."""
    notes: list[str]


class _UnusablePatch(Exception):
    """The patch cannot be turned into a tree, and the fault is its own."""


def grade_predictions(
    benchmark: Benchmark,
    path: Path,
    version: str | None = None,
    timeout: float | None = None,
    progress: Progress = SILENT,
) -> GradedPredictions:
    """Grades a file of predictions against a release: by default the newest, or else the drafts."""
    predictions = read_predictions(path)
    is_released = version is not None or versions(benchmark.home)
    release = open_release(benchmark, version) if is_released else None
    sources = _sources(benchmark, release, [prediction.task for prediction in predictions])
    grades = []
    with progress("Grading", len(predictions)) as advance:
        for prediction in predictions:
            result = grade_patch(sources[prediction.task], prediction.patch, timeout)
            grades.append((prediction.agent, result))
            advance(f"{prediction.agent}: {result.verdict} ({result.task})")
    notes = dict.fromkeys(note for source in sources.values() for note in source.machine.notes)
    return GradedPredictions(release.manifest.version if release else None, grades, list(notes))


def grade_patch(source: TaskSource, patch: bytes, timeout: float | None = None) -> Grade:
    task = source.task
    try:
        if not patch.strip():
            raise _UnusablePatch("The patch is empty.")
        return grade_tree(source, lambda store: _patched(store, task.trees, patch), timeout)
    except _UnusablePatch as fault:
        return Grade(
            task=task.id,
            verdict="fail",
            reason=str(fault),
            partial_credit=0,
            grading_digest=task.grading_digest,
        )


def _patched(store: Store, trees: Trees, patch: bytes) -> str:
    if not (patch := _without_binary_leftovers(store, trees, patch)):
        return trees.base
    try:
        # Harnesses often strip the last line break, without which git calls a patch corrupt.
        # A binary part also needs an empty line after it.
        tree = store.apply(trees.base, patch.removesuffix(b"\n") + b"\n\n")
    except GitError as error:
        if not error.stderr:
            # git was killed, and has not judged the patch.
            raise
        raise _UnusablePatch(f"The patch does not apply to the base: {error.cause}.") from error
    return without_leftovers(store, trees, tree)


def _without_binary_leftovers(store: Store, trees: Trees, patch: bytes) -> bytes:
    """Drops binary leftovers, which cannot apply: a plain `git diff` omits their content."""
    parts = _FILE_HEADER.split(patch)
    new = {part: os.fsdecode(match[1]) for part in parts if (match := _NEW_FILE.match(part))}
    if not (binary := [part for part in new if b"\nBinary files " in part]):
        return patch
    known = {*store.tree(trees.base), *store.tree(trees.solution)}
    leftovers = Leftovers(known, {*known, *new.values()}, lambda path: b"")
    dropped = {part for part in binary if not leftovers.is_own(new[part])}
    return b"".join(part for part in parts if part not in dropped)


def _sources(
    benchmark: Benchmark, release: FrozenRelease | None, ids: Sequence[str]
) -> dict[str, TaskSource]:
    known = (
        {entry.id for entry in release.manifest.tasks} if release else set(benchmark.tasks.ids())
    )
    ids = list(dict.fromkeys(ids))
    if unknown := [task_id for task_id in ids if task_id not in known]:
        named = listed([*map(repr, unknown)])
        owner = f"Release {release.manifest.version}" if release else "This benchmark"
        example = f" Its ids look like {min(known)}." if known else ""
        raise InputError(
            f"{owner} does not have {named}, so nothing was graded.{example}",
            "Name the release that was exported with --release, or remove those predictions.",
        )
    if release:
        return {task_id: released_source(benchmark, release, task_id) for task_id in ids}
    return {task_id: find_source(benchmark, task_id, None) for task_id in ids}
