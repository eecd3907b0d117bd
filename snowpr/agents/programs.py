"""Finds an agent's program on this machine, and what a sandbox has to show for it to start."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snowpr import logs

_BY_NAME = re.compile(rb"#!\s*\S*/env\s+(?:-S\s+)?([^-\s][^\r\n]*)")
_BY_PATH = re.compile(rb"#!\s*(/\S+)")
# What pip writes where the path of its Python is too long for the first line.
_BY_EXEC = re.compile(rb"""^'''exec' ['"]?(/[^'"\s]+)""", re.MULTILINE)
_INSTALLATION_SIGNS = ("pyvenv.cfg", "conda-meta", "lib/node_modules", "lib/python3*/os.py")
_SYSTEM = (Path("/"), Path("/usr"), Path("/usr/local"))
_MAX_LINKS = 20
_WHICH_SECONDS = 30


@dataclass(frozen=True)
class Program:
    """The start of a program's command line, and the paths that it needs to read."""

    start: list[str]
    readable: list[Path]


def find_program(name: str) -> Program | None:
    """Returns how to start a program, or None if it is not installed.

    The task's tools come first on the agent's PATH, so a script's interpreter is found here too.
    """
    if not (path := _which(name)):
        return None
    with path.open("rb") as file:
        head = file.read(1000)
    needed = list(_paths_needed(path))
    if (named := _BY_NAME.match(head)) and (words := shlex.split(os.fsdecode(named[1]))):
        if interpreter := _which(words[0]):
            start = [str(interpreter), *words[1:], str(path)]
            return Program(start, [*needed, *_paths_needed(interpreter)])
    elif head.startswith(b"#!") and (given := _BY_EXEC.search(head) or _BY_PATH.match(head)):
        needed += _paths_needed(Path(os.fsdecode(given[1])))
    return Program([str(path)], needed)


def _which(name: str) -> Path | None:
    if not (found := shutil.which(name)):
        return None
    path = Path(found).absolute()
    if path.parent.name == "shims":
        # pyenv and its kin choose a version by files that the sandbox does not have.
        manager = path.parent.parent.name.lstrip(".")
        line = [shutil.which(manager) or str(path.parent.parent / "bin" / manager), "which", name]
        with suppress(OSError, subprocess.SubprocessError):
            done = logs.run(line, timeout=_WHICH_SECONDS)
            done.check_returncode()
            return Path(os.fsdecode(done.stdout).strip())
    return path


def _paths_needed(path: Path) -> Iterator[Path]:
    """Yields each link on the way to a program, or the installation that it lies in."""
    for _ in range(_MAX_LINKS):
        if not path.exists():
            return
        if place := _installation(path):
            yield place
        elif not path.is_symlink():
            yield path
        if not path.is_symlink():
            return
        target = Path(os.path.normpath(path.parent / path.readlink()))
        if not place and not _is_system(path):
            # A link cannot be shown by itself, and its target may look beside its real path.
            yield path
        path = target


def _installation(path: Path) -> Path | None:
    top = path.parent.parent
    if path.parent.name == "bin" and any(any(top.glob(sign)) for sign in _INSTALLATION_SIGNS):
        return None if top in (*_SYSTEM, Path.home(), Path.home() / ".local") else top
    packages = [parent for parent in path.parents if parent.name == "node_modules"]
    if packages:
        return packages[-1]
    # A release that unpacks into a folder of its own.
    return path.parent if path.parent.parent.name == "versions" else None


def _is_system(path: Path) -> bool:
    return path.parts[1] in ("usr", "bin", "sbin", "opt", "etc", "nix")
