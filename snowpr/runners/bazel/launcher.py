"""Finds the Bazel program, and the files that a sandbox must show for it to start."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.runners import RunnerContext
from snowpr.runners.bazel.project import rc_files
from snowpr.sandbox import Access

_NAMES = ("bazelisk", "bazel")
_LONGEST_SCRIPT = 100_000
_PATH = r"""["']?(/[^\s"':]+)"""
_EXEC = re.compile(rf"\bexec\s+{_PATH}")
_RC = re.compile(rf"(?:--bazelrc=|\bimport\s+){_PATH}")
_INSTALLATION = re.compile(rf"--install_base={_PATH}")
_INPUT = re.compile(
    r"--(?:install_base=|server_javabase=|distdir=|registry=file://|sandbox_add_mount_pair="
    rf"|(?:override_module|override_repository|inject_repository)=[^=\s]+=){_PATH}"
)


def find_bazel(context: RunnerContext) -> str:
    """Returns the program's path. In a container it is a name, to be found on the image's PATH."""
    chosen = context.config.bazel.binary
    if chosen and "/" in chosen:
        chosen = os.path.normpath(context.root / Path(chosen).expanduser())
    if context.sandbox.image:
        return chosen or "bazel"
    if found := next(filter(None, map(shutil.which, [chosen] if chosen else _NAMES)), None):
        return str(Path(found).absolute())
    raise BrokenEnvironment(
        f"{chosen or 'Bazel'} is not installed.",
        "Install bazelisk, or name the program with `binary` under [bazel].",
    )


def needed_access(context: RunnerContext, program: str, trusted: Tree) -> Access:
    """Allows the program, and the files that its launcher script and the settings name by path."""
    if context.sandbox.image:
        return Access()
    texts = [*map(trusted.text, rc_files(trusted))]
    texts += [*context.config.bazel.flags, *context.config.bazel.startup_flags]
    paths = dict.fromkeys(_program(Path(program), texts))
    for text in texts:
        new_rc_files = [path for name in _RC.findall(text) if (path := Path(name)) not in paths]
        paths |= dict.fromkeys([*new_rc_files, *map(Path, _INPUT.findall(text))])
        texts += map(_start_of, new_rc_files)
    # A folder around one of these would show the fix, or the user's secrets.
    private = [path.resolve() for path in (context.root, context.cache, Path.home())]
    existing = (Path(os.path.normpath(path)) for path in paths if path.exists())
    shown = [
        path
        for path in existing
        if not any(folder.is_relative_to(path.resolve()) for folder in private)
    ]
    # Bazel 9 locks its installation by an empty file beside it.
    locks = (Path(f"{name}.lock") for text in texts for name in _INSTALLATION.findall(text))
    return Access(writable=tuple(filter(Path.is_file, locks)), readable=tuple(shown))


def _program(path: Path, texts: list[str]) -> Iterator[Path]:
    """Yields the program's files, following launcher scripts, whose text it adds to `texts`."""
    real = path.resolve()
    yield from (path, real)
    # A conda package needs its environment, and one from npm the binaries beside it.
    yield from (
        parent
        for parent in real.parents[:2]
        if (parent / "conda-meta").is_dir() or (parent / "package.json").is_file()
    )
    if (script := _start_of(real)).startswith("#!") and script not in texts:
        texts.append(script)
        for name in _EXEC.findall(script):
            yield from _program(Path(name), texts)


def _start_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(_LONGEST_SCRIPT).decode(errors="replace")
    except OSError:
        return ""
