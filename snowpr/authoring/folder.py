"""Reads and writes the folder of an authored task."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

import tomlkit
from pydantic import ValidationError

from snowpr.authoring.blueprint import EXECUTABLE, FILE, LINK, Blueprint, File, Files, TaskSettings
from snowpr.config.suites import Suite
from snowpr.errors import InputError
from snowpr.languages.layout import Matcher, matcher
from snowpr.runners.answer import answer_key
from snowpr.storage import TaskFolder
from snowpr.storage.data import DataFiles
from snowpr.storage.files import first_validation_error, read_text, read_toml

MAX_FILES = 100_000
MAX_BYTES = 500_000_000
_SCAFFOLD = "task_templates/scaffold/"
# What editors, file managers and test runs leave behind. Compiled files could hold the solution.
_JUNK = re.compile(
    r"(?i:\.git)|\.venv|__pycache__|\.\w+_cache|node_modules|\.DS_Store|Thumbs\.db|__MACOSX"
    r"|\._.*|.*~|\..*\.swp"
)
_SCAFFOLD_HINT = "`snowpr add --scaffold DIR` writes an example."


def task_folders(given: Path) -> list[TaskFolder]:
    """Returns the folder itself or, if it has no task.toml, those of its subfolders that do."""
    if not given.is_dir():
        raise InputError(f"There is no folder {given}.", _SCAFFOLD_HINT)
    if (folder := TaskFolder(given)).card.exists():
        return [folder]
    if inner := [sub for sub in map(TaskFolder, sorted(given.iterdir())) if sub.card.is_file()]:
        return inner
    raise InputError(f"{given} has no {folder.card.name}, nor has a folder in it.", _SCAFFOLD_HINT)


class FolderReader:
    """Reads a task folder into a blueprint. `ignored` lists what start/.gitignore left out."""

    def __init__(self, folder: TaskFolder) -> None:
        self._folder = folder
        self._count = self._bytes = 0
        rules = folder.start / ".gitignore"
        lines = read_text(rules).split("\n") if rules.is_file() else ()
        self._is_ignored: Matcher = matcher(filter(_is_pattern, lines))
        self.ignored: list[Path] = []

    def read(self) -> Blueprint:
        folder, settings = self._folder, self._settings()
        if not (description := read_text(folder.description).strip()):
            raise InputError(f"{folder.description} is empty.", "Say what the agent should build.")
        self._check_optional_parts()
        blueprint = Blueprint(
            settings,
            f"{description}\n",
            start=self._files(folder.start),
            solution=self._files(folder.solution),
            hidden=self._files(folder.hidden),
            wrong=self._solutions(folder.wrong),
            samples=self._solutions(folder.samples),
            checklist=read_text(folder.checklist) if folder.checklist.exists() else "",
            folder=folder,
        )
        if not (blueprint.solution or settings.deletes):
            raise InputError(f"{folder.solution} has no files.", "Put a right solution there.")
        if not blueprint.hidden:
            raise InputError(f"{folder.hidden} has no files.", "Put the tests there.")
        return blueprint

    def _check_optional_parts(self) -> None:
        """Rejects a misplaced or misspelled optional part, which would be skipped unnoticed."""
        folder = self._folder
        for misplaced, destination in (
            (folder.hidden / folder.checklist.name, folder.root),
            (folder.root / answer_key.FILE, folder.hidden),
        ):
            if misplaced.exists():
                raise InputError(f"{misplaced} would not be read.", f"Move it to {destination}.")
        known = [part.name for part in (folder.wrong, folder.samples, folder.checklist)]
        for path in sorted(folder.root.iterdir()):
            near = get_close_matches(path.name.lower(), known, 1, 0.87)
            if near and not ((folder.root / near[0]).exists() or _JUNK.fullmatch(path.name)):
                raise InputError(f"{path} would not be read.", f"Did you mean {near[0]}?")

    def _solutions(self, top: Path) -> dict[str, Files]:
        inside = [path for path in sorted(top.glob("*")) if not _JUNK.fullmatch(path.name)]
        for stray in (path for path in inside if not path.is_dir()):
            raise InputError(f"{stray} is no folder.", "Give each solution one of its own.")
        return {path.name: self._files(path) for path in inside}

    def _settings(self) -> TaskSettings:
        path = self._folder.card
        name = re.sub(r"[^\w.]+", "-", self._folder.root.resolve().name, flags=re.ASCII).strip("-.")
        try:
            return TaskSettings.model_validate({"name": name} | read_toml(path))
        except ValidationError as error:
            if (fault := error.errors()[0])["type"] != "extra_forbidden":
                message = f"{path} is wrong at {first_validation_error(error)}."
                raise InputError(message, "Correct it there.") from error
            key = ".".join(map(str, fault["loc"]))
            known = [*TaskSettings.model_fields, *(f"tests.{name}" for name in Suite.model_fields)]
            remedy = f"The nearest known key is `{get_close_matches(key, known, 1, 0)[0]}`."
            remedy = "It belongs in snowpr.toml." if key == "tests.timeout" else remedy
            raise InputError(f"{path} has the unknown key `{key}`.", remedy) from error

    def _files(self, top: Path) -> Files:
        files = [(path, path.lstat()) for path in self._paths(top)]
        self._bytes += sum(status.st_size for _, status in files)
        if self._bytes > MAX_BYTES:
            message = f"{self._folder.root} is over the limit of {MAX_BYTES // 10**6} MB."
            raise InputError(message, "Make its data smaller.")
        return {
            path.relative_to(top).as_posix(): _file(path, status.st_mode) for path, status in files
        }

    def _paths(self, top: Path, inside: str = "") -> Iterator[Path]:
        for path in sorted((top / inside).iterdir()) if (top / inside).is_dir() else ():
            is_folder = path.is_dir() and not path.is_symlink()
            if _JUNK.fullmatch(path.name):
                continue
            if self._is_ignored(name := inside + path.name + ("/" if is_folder else "")):
                self.ignored.append(path)
            elif is_folder:
                yield from self._paths(top, name)
            elif (count := self._count + 1) > MAX_FILES:
                message = f"{self._folder.root} is over the limit of {MAX_FILES:,} files."
                raise InputError(message, "Name what is not needed in start/.gitignore.")
            else:
                self._count = count
                yield path


def _is_pattern(line: str) -> bool:
    """Returns whether a line is a valid gitignore pattern. git skips one that is not."""
    try:
        matcher([line])
    except (ValueError, re.error):
        return False
    return True


def _file(path: Path, mode: int) -> File:
    if stat.S_ISLNK(mode):
        return File(os.fsencode(path.readlink()), LINK)
    if not stat.S_ISREG(mode):
        raise InputError(f"{path} is neither a file nor a link.", "Remove it.")
    return File(path.read_bytes(), EXECUTABLE if mode & stat.S_IXUSR else FILE)


def write_scaffold(data: DataFiles, root: Path) -> None:
    names = data.names(f"{_SCAFFOLD}**/*")
    _write(
        root, {name.removeprefix(_SCAFFOLD): File(data.path(name).read_bytes()) for name in names}
    )


def write_folders(blueprints: Sequence[Blueprint], root: Path) -> None:
    files: dict[str, File] = {}
    for blueprint in blueprints:
        folder = TaskFolder(Path(str(blueprint.settings.name)))
        settings = tomlkit.dumps(blueprint.settings.model_dump(exclude_defaults=True))
        files[str(folder.card)] = File(settings.encode())
        files[str(folder.description)] = File(blueprint.description.encode())
        parts = {
            folder.start: blueprint.start,
            folder.solution: blueprint.solution,
            folder.hidden: blueprint.hidden,
        }
        parts |= {folder.wrong / name: tree for name, tree in blueprint.wrong.items()}
        parts |= {folder.samples / name: tree for name, tree in blueprint.samples.items()}
        if blueprint.checklist:
            files[str(folder.checklist)] = File(blueprint.checklist.encode())
        files |= {f"{top}/{path}": file for top in parts for path, file in parts[top].items()}
    _write(root, files)


def _write(root: Path, files: Files) -> None:
    root = root.resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"{root} exists and is not an empty folder.", "Name a new one.")
    for name, file in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
