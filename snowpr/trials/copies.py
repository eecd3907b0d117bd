"""Searches a sandbox for copies of a task's project, such as one in the agent's environment.

The search runs inside the sandbox, so it sees what the agent or the tests would, also in an image.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.sandbox import Command, Sandbox
from snowpr.storage.files import empty_folder
from snowpr.trials.traces import ChangedFile, ProjectTraces

_TIMEOUT = 900
_SYSTEM = ("/usr", "/opt", "/nix", "/gnu")
_LIBRARIES = ("lib*/python*/*-packages", "lib/node_modules")
_ARCHIVE = re.compile(r".*(\.(whl|egg|zip|tar\.gz|tgz|tar\.bz2|conda)|\.(dist|egg)-info)")
# An installer puts the files of such a folder into one of another name.
_UNNAMED_FOLDERS = ("", "src", "lib", "include")
_MIN_LINES = 3

_system_listings: dict[object, list[Path]] = {}
"""A walk of the system's folders takes seconds, and is the same for each trial of a task."""


@dataclass(frozen=True)
class Copy:
    path: Path
    of: str | None = None
    """The file or folder of the tree that it is a copy of. None for an archive or a cache."""


@dataclass(frozen=True)
class CopySearch:
    """A search for copies of one project, in one sandbox."""

    traces: ProjectTraces
    sandbox: Sandbox
    folder: Path
    """It is writable in the sandbox, and is left empty."""
    skipped: Sequence[str]
    """Globs of SnowPR's own folders, which hold nothing newer than the task's packages."""

    def everywhere(self, image: str, shown: Sequence[Path]) -> list[Copy]:
        if not self.run_script("command -v find >/dev/null && command -v grep"):
            message = "The sandbox has no `find` or `grep`, to look for copies of the fix."
            raise BrokenEnvironment(message, "Install them in the image.")
        script = self._find(" ".join(_SYSTEM), ())
        key = (image, script, *(path for path in shown if any(map(path.is_relative_to, _SYSTEM))))
        if key not in _system_listings:
            _system_listings[key] = self._paths(script)
        rest = self._paths(self._find("/", (*_SYSTEM, "/proc", "/sys", "/dev")))
        return self._copies([*_system_listings[key], *rest])

    def in_libraries(self, shown: Sequence[Path]) -> list[Copy]:
        """Searches only where Python and Node install packages, which is quick."""
        homes = ["/usr", "/usr/local", "/opt/*", *(shlex.quote(str(path)) for path in shown)]
        roots = " ".join(f"{home}/{library}" for home in homes for library in _LIBRARIES)
        script = self._find('"$real" -maxdepth 3', ())
        loop = f'for root in {roots}; do real=$(cd "$root" && pwd -P) && {script}; done'
        return self._copies(self._paths(loop))

    def run_script(self, script: str) -> bytes:
        """Returns a script's output. That may hold lines of the fix, so no file is left."""
        (self.folder / "script").write_bytes(os.fsencode(script))
        variables = {"PATH": self.sandbox.variables.get("PATH", os.defpath), "LC_ALL": "C"}
        line = ["sh", "-c", "sh script >answer 2>/dev/null"]
        result = self.sandbox.run(Command(line, self.folder, variables, _TIMEOUT))
        if result.limit:
            message = f"The search for copies of the fix reached the {result.limit} limit."
            raise BrokenEnvironment(message, "Name smaller folders in `readable`.")
        answer = (self.folder / "answer").read_bytes()
        empty_folder(self.folder)
        return answer

    def _paths(self, script: str) -> list[Path]:
        return [Path(os.fsdecode(path)) for path in self.run_script(script).split(b"\0") if path]

    def _find(self, roots: str, pruned: Sequence[str]) -> str:
        traces = self.traces
        names = {re.sub(r"[][*?\\]", r"\\\g<0>", file.path.name) for file in traces.files}
        tests = [("-name", name) for name in sorted(names)]
        tests += [("-path", place) for package in traces.packages for place in package.places]
        tests += [("-iname", f"{name}-[0-9]*") for name in traces.distributions]
        skipped = " -o ".join(f"-path {shlex.quote(path)}" for path in (*self.skipped, *pruned))
        wanted = " -o ".join(map(shlex.join, tests)) or "-name ''"
        return f"find {roots} \\( {skipped} \\) -prune -o ! -type l \\( {wanted} \\) -print0"

    def _copies(self, candidates: Sequence[Path]) -> list[Copy]:
        published = [path for path in candidates if self._is_published(path)]
        copies = [Copy(path) for path in published]
        for package in self.traces.packages:
            for path in candidates:
                if not any(fnmatchcase(str(path), place) for place in package.places):
                    continue
                is_declared = any(other.parent == path.parent for other in published)
                if is_declared or self._defines(path, package.names):
                    is_compiled = path.suffix in (".pyc", ".so")
                    copies.append(Copy(path, None if is_compiled else package.path))
        for file in self.traces.files:
            for path in self._similar_files(file, candidates):
                copies += self._copies_around(file, path)
        outermost = {copy.path: copy for copy in reversed(copies)}
        return [
            copy for copy in outermost.values() if outermost.keys().isdisjoint(copy.path.parents)
        ]

    def _is_published(self, path: Path) -> bool:
        names = (f"{name.lower()}-[0-9]*" for name in self.traces.distributions)
        is_named = any(fnmatchcase(path.name.lower(), name) for name in names)
        return is_named and bool(_ARCHIVE.fullmatch(path.name))

    def _defines(self, path: Path, names: Sequence[str]) -> bool:
        line = shlex.join(["grep", "-rahoF", "-e", "\n".join(names), "--", str(path)])
        return bool(names) and len(set(self.run_script(line).split())) * 2 > len(names)

    def _similar_files(self, file: ChangedFile, candidates: Sequence[Path]) -> Iterator[Path]:
        """Yields the files of the same name that have most of its lines."""
        is_moved = file.path.parent.name in _UNNAMED_FOLDERS and len(file.lines) >= _MIN_LINES
        ending = file.imported or file.path.parts[-1 if is_moved else -2 :]
        if paths := [path for path in candidates if path.parts[-len(ending) :] == ending]:
            line = ["grep", "-aoHF", "-e", "\n".join(file.lines), "--", *map(str, paths)]
            rows = set(os.fsdecode(self.run_script(shlex.join(line))).splitlines())
            for path in paths:
                if sum(f"{path}:{text}" in rows for text in file.lines) * 2 > len(file.lines):
                    yield path

    def _copies_around(self, file: ChangedFile, path: Path) -> Iterator[Copy]:
        """Yields the copy of a file, and whatever beside it holds the same code."""
        beside = []
        if file.package:
            yield Copy(path.parents[len(file.imported) - 2], file.package)
        else:
            yield Copy(path, str(file.path))
            beside += [path.with_name("__pycache__")] if path.suffix == ".py" else []
        if path.parts[-len(file.path.parts) :] == file.path.parts:
            beside.append(path.parents[len(file.path.parts) - 1] / ".git")
        quoted = (shlex.quote(str(sibling)) for sibling in beside)
        tests = "\n".join(
            f"[ -d {folder} ] && [ ! -L {folder} ] && printf '%s\\0' {folder}" for folder in quoted
        )
        yield from map(Copy, self._paths(tests) if beside else ())
