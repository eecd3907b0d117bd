"""A task's folder, read and written."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

import tomlkit
from pydantic import ValidationError

from snowpr.authoring.blueprint import FILE, LINK, PROGRAM, Blueprint, Card, File, Files
from snowpr.config.suites import Suite
from snowpr.errors import InputError
from snowpr.languages.layout import Matcher, matcher
from snowpr.runners.answer import grounds
from snowpr.storage import TaskFolder
from snowpr.storage.data import Data
from snowpr.storage.files import first_fault, read_text, read_toml

MOST_FILES = 100_000
MOST_BYTES = 500_000_000
_SCAFFOLD = "task_templates/scaffold/"
# What editors, file managers and a trial run leave behind. Compiled files could hold the solution.
_LITTER = re.compile(
    r"(?i:\.git)|\.venv|__pycache__|\.\w+_cache|node_modules|\.DS_Store|Thumbs\.db|__MACOSX"
    r"|\._.*|.*~|\..*\.swp"
)
_SCAFFOLDING = "`snowpr add --scaffold DIR` writes an example."


def task_folders(given: Path) -> list[TaskFolder]:
    """The folder itself or, if it has no task.toml, those in it that do."""
    if not given.is_dir():
        raise InputError(f"There is no folder {given}.", _SCAFFOLDING)
    if (own := TaskFolder(given)).card.exists():
        return [own]
    if inner := [x for x in map(TaskFolder, sorted(given.iterdir())) if x.card.is_file()]:
        return inner
    raise InputError(f"{given} has no {own.card.name}, nor has a folder in it.", _SCAFFOLDING)


class Reader:
    def __init__(self, folder: TaskFolder) -> None:
        self._folder = folder
        self._count = self._bytes = 0
        rules = folder.start / ".gitignore"
        lines = read_text(rules).split("\n") if rules.is_file() else ()
        self._is_ignored: Matcher = matcher(filter(_is_pattern, lines))
        self.ignored: list[Path] = []

    def read(self) -> Blueprint:
        folder, card = self._folder, self._card()
        if not (description := read_text(folder.description).strip()):
            raise InputError(f"{folder.description} is empty.", "Say what the agent should build.")
        self._require_spelling()
        found = Blueprint(
            card,
            f"{description}\n",
            start=self._files(folder.start),
            solution=self._files(folder.solution),
            hidden=self._files(folder.hidden),
            wrong=self._each(folder.wrong),
            samples=self._each(folder.samples),
            checklist=read_text(folder.checklist) if folder.checklist.exists() else "",
            home=folder,
        )
        if not (found.solution or card.deletes):
            raise InputError(f"{folder.solution} has no files.", "Put a right solution there.")
        if not found.hidden:
            raise InputError(f"{folder.hidden} has no files.", "Put the tests there.")
        return found

    def _require_spelling(self) -> None:
        """Of the parts that may be absent, and so would not be missed."""
        folder = self._folder
        for wrong, right in (
            (folder.hidden / folder.checklist.name, folder.root),
            (folder.root / grounds.FILE, folder.hidden),
        ):
            if wrong.exists():
                raise InputError(f"{wrong} would not be read.", f"Move it to {right}.")
        known = [one.name for one in (folder.wrong, folder.samples, folder.checklist)]
        for other in sorted(folder.root.iterdir()):
            near = get_close_matches(other.name.lower(), known, 1, 0.87)
            if near and not ((folder.root / near[0]).exists() or _LITTER.fullmatch(other.name)):
                raise InputError(f"{other} would not be read.", f"Did you mean {near[0]}?")

    def _each(self, top: Path) -> dict[str, Files]:
        inside = [x for x in sorted(top.glob("*")) if not _LITTER.fullmatch(x.name)]
        for stray in (one for one in inside if not one.is_dir()):
            raise InputError(f"{stray} is no folder.", "Give each solution one of its own.")
        return {one.name: self._files(one) for one in inside}

    def _card(self) -> Card:
        path = self._folder.card
        name = re.sub(r"[^\w.]+", "-", self._folder.root.resolve().name, flags=re.ASCII).strip("-.")
        try:
            return Card.model_validate({"name": name} | read_toml(path))
        except ValidationError as error:
            if (fault := error.errors()[0])["type"] != "extra_forbidden":
                message = f"{path} is wrong at {first_fault(error)}."
                raise InputError(message, "Correct it there.") from error
            key = ".".join(map(str, fault["loc"]))
            known = [*Card.model_fields, *(f"tests.{one}" for one in Suite.model_fields)]
            remedy = f"The nearest known key is `{get_close_matches(key, known, 1, 0)[0]}`."
            remedy = "It belongs in snowpr.toml." if key == "tests.timeout" else remedy
            raise InputError(f"{path} has the unknown key `{key}`.", remedy) from error

    def _files(self, top: Path) -> Files:
        found = [(path, path.lstat()) for path in self._paths(top)]
        self._bytes += sum(about.st_size for _, about in found)
        if self._bytes > MOST_BYTES:
            message = f"{self._folder.root} is over the limit of {MOST_BYTES // 10**6} MB."
            raise InputError(message, "Make its data smaller.")
        return {path.relative_to(top).as_posix(): _file(path, x.st_mode) for path, x in found}

    def _paths(self, top: Path, inside: str = "") -> Iterator[Path]:
        for path in sorted((top / inside).iterdir()) if (top / inside).is_dir() else ():
            is_folder = path.is_dir() and not path.is_symlink()
            if _LITTER.fullmatch(path.name):
                continue
            if self._is_ignored(name := inside + path.name + "/" * is_folder):
                self.ignored.append(path)
            elif is_folder:
                yield from self._paths(top, name)
            elif (count := self._count + 1) > MOST_FILES:
                message = f"{self._folder.root} is over the limit of {MOST_FILES:,} files."
                raise InputError(message, "Name what is not needed in start/.gitignore.")
            else:
                self._count = count
                yield path


def _is_pattern(line: str) -> bool:
    """git passes over a line that is none."""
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
    return File(path.read_bytes(), PROGRAM if mode & stat.S_IXUSR else FILE)


def write_scaffold(data: Data, root: Path) -> None:
    names = data.names(f"{_SCAFFOLD}**/*")
    _write(root, {x.removeprefix(_SCAFFOLD): File(data.path(x).read_bytes()) for x in names})


def write_folders(blueprints: Sequence[Blueprint], root: Path) -> None:
    files: dict[str, File] = {}
    for one in blueprints:
        folder = TaskFolder(Path(str(one.card.name)))
        card = tomlkit.dumps(one.card.model_dump(exclude_defaults=True))
        files[str(folder.card)] = File(card.encode())
        files[str(folder.description)] = File(one.description.encode())
        parts = {folder.start: one.start, folder.solution: one.solution, folder.hidden: one.hidden}
        parts |= {folder.wrong / name: own for name, own in one.wrong.items()}
        parts |= {folder.samples / name: own for name, own in one.samples.items()}
        files |= {str(folder.checklist): File(one.checklist.encode())} if one.checklist else {}
        files |= {f"{top}/{path}": file for top in parts for path, file in parts[top].items()}
    _write(root, files)


def _write(root: Path, files: Files) -> None:
    root = root.resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"{root} exists and is not an empty folder.", "Name a new one.")
    for name, file in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
