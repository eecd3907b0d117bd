"""Reads and writes a benchmark's stored changes, opinions and tasks."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Generic

from filelock import FileLock

from snowpr.errors import InputError
from snowpr.git.copied_trees import copied_trees, copy_trees
from snowpr.git.store import Store
from snowpr.records.change import Change
from snowpr.records.task import Task
from snowpr.records.task_parts import Problem
from snowpr.storage import BenchmarkHome
from snowpr.storage.files import (
    D,
    gc_paused,
    lock,
    read_record,
    read_records,
    write_record,
    write_records,
)

_OBJECTS_LOST = Problem(
    cause="Some of the task's files are gone from the repository, as after a force-push.",
    remedy="`snowpr build` drafts it again if the change is still in the history. If it is not, "
    "fetch its old commit from another clone, and run `snowpr check` on it.",
)


class StoredChanges:
    """The mined changes, in changes.jsonl."""

    def __init__(self, home: BenchmarkHome) -> None:
        self._home = home

    def all(self) -> list[Change]:
        """Returns every change, newest first."""
        return self._read(b"")

    def find(self, given: str) -> Change | None:
        """Finds a change by its id, PR number or commit, without the cost of parsing them all."""
        number = given.removeprefix("#")
        changes = {change.id: change for change in self._read(os.fsencode(number))}
        # Not every id ends in its number: that may have been taken, or have come later.
        matches = [
            change
            for change in changes.values()
            if str(change.origin.pr) == number
            or (len(given) > 6 and change.origin.commit.startswith(given))
        ]
        matches = [change for change in matches if not self._is_superseded(change)] or matches
        if len(matches) > 1:
            listed = "; ".join(f"{change.id} ({change.origin.title})" for change in matches)
            raise InputError(f"{given} may mean any of: {listed}.", "Give the id.")
        if matches:
            return matches[0]
        return changes.get(match_id(given, changes) or "")

    def _is_superseded(self, change: Change) -> bool:
        rule = change.history_drop and change.history_drop.rule
        return rule in ("rewritten", "duplicate") and not self._home.task(change.id).exists()

    def _read(self, containing: bytes) -> list[Change]:
        if not self._home.changes.exists():
            return []
        remedy = "Delete that line, and `snowpr mine` will write it again."
        return read_records(self._home.changes, Change, remedy, containing)

    def lock(self) -> FileLock:
        return lock(self._home.lock("changes"))

    def save(self, changes: Iterable[Change]) -> None:
        """Replaces all changes. The caller holds the lock from reading to saving."""
        newest_first = sorted(changes, key=lambda change: change.origin.merged_at, reverse=True)
        write_records(self._home.changes, newest_first)


class StoredOpinions(Generic[D]):
    """One model's opinions, with a file for each candidate, so that each is stored at once."""

    def __init__(self, folder: Path, kind: type[D]) -> None:
        self._folder, self._kind = folder, kind

    def all(self) -> dict[str, D]:
        names = os.listdir(self._folder) if self._folder.is_dir() else []  # noqa: PTH208
        ids = (name.removesuffix(".json") for name in names if name.endswith(".json"))
        with gc_paused():
            return {change_id: opinion for change_id in ids if (opinion := self.get(change_id))}

    def get(self, change_id: str) -> D | None:
        remedy = "Delete it, and the model will be asked again."
        try:
            return read_record(self._folder / f"{change_id}.json", self._kind, remedy)
        except FileNotFoundError:
            return None

    def put(self, change_id: str, opinion: D) -> None:
        write_records(self._folder / f"{change_id}.json", [opinion])


class StoredTasks:
    """The tasks. Storing one copies its git objects, so that no rewrite of history can break it."""

    def __init__(self, home: BenchmarkHome, store: Callable[[], Store]) -> None:
        self._home, self._store = home, store

    def ids(self) -> list[str]:
        return sorted((path.stem for path in self._home.tasks.glob("*.json")), key=_natural_order)

    def versions(self) -> dict[str, object]:
        """Returns, by id, a value that changes each time that the task's file is written."""
        with suppress(FileNotFoundError), os.scandir(self._home.tasks) as entries:
            files = (file for file in entries if file.name.endswith(".json"))
            return {file.name.removesuffix(".json"): file_version(file) for file in files}
        return {}

    def all(self) -> list[Task]:
        return [task for task_id in self.ids() if (task := self.get(task_id))]

    def get(self, task_id: str) -> Task | None:
        path = self._home.task(task_id)
        if not path.exists():
            return None
        remedy = f"Restore it, or move it away and run `snowpr draft {task_id}`."
        return read_record(path, Task, remedy)

    def put(self, task_id: str, make: Callable[[Task | None], Task]) -> Task:
        """Applies `make` to the stored task under a lock, so that no other edit is lost."""
        with lock(self._home.lock(f"edit-{task_id}")):
            task = make(stored := self.get(task_id))
            is_new = stored is None or stored.trees != task.trees or stored.problem == _OBJECTS_LOST
            if is_new and self._copy_objects([task]):
                task = task.replace(problem=task.problem or _OBJECTS_LOST)
            write_record(self._home.task(task_id), task)
            return task

    def update(self, task_id: str, edit: Callable[[Task], Task]) -> Task:
        def make(task: Task | None) -> Task:
            if task is None:
                raise InputError(f"The record of {task_id} is gone.", "Draft it again.")
            return edit(task)

        return self.put(task_id, make)

    def protect(self) -> None:
        """Copies the git objects of tasks that still borrow them, or marks a task as broken."""
        borrowers = []
        for task_id in sorted(set(self.ids()).difference(copied_trees(self._home.store))):
            # A damaged task is reported by the command that asks for it.
            with suppress(InputError):
                if (task := self.get(task_id)) and task.problem != _OBJECTS_LOST:
                    borrowers.append(task)
        for task_id in self._copy_objects(borrowers) if borrowers else ():
            self.update(task_id, lambda task: task.replace(problem=_OBJECTS_LOST))

    def _copy_objects(self, tasks: Iterable[Task]) -> list[str]:
        """Copies the tasks' objects into the store, and returns the ids whose objects are gone."""
        store = self._store()
        with lock(self._home.lock("objects")):
            return copy_trees(store, {task.id: [tree for _, tree in task.trees] for task in tasks})

    def work_lock(self, task_id: str) -> FileLock:
        """Held while a task's tests run, so that two commands never do the same work."""
        return lock(self._home.lock(f"work-{task_id}"))


def file_version(path: os.PathLike[str]) -> object:
    """Identifies a version of a file. Records are written by rename, so each has a new inode."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def match_id(given: str, known: Iterable[str]) -> str | None:
    """Returns the known id that is meant by a whole id, or by a PR number alone."""
    ids = list(known)
    if given in ids:
        return given
    by_number = [known_id for known_id in ids if known_id.endswith(f"-{given.removeprefix('#')}")]
    return by_number[0] if len(by_number) == 1 else None


def unknown_id(what: str, given: str, known: Iterable[str], remedy: str) -> InputError:
    names = list(known)
    nearest = get_close_matches(given, names, n=1, cutoff=0.8)
    nearest += [name for name in names if f"-{given}-" in f"{name}-"]
    hint = f" The nearest is {nearest[0]}." if nearest else ""
    return InputError(f"There is no {what} {given!r}.{hint}", remedy)


def _natural_order(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]
