"""Calls uv to find Pythons, to resolve versions, and to install each set of packages once."""

import json
import os
import re
import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from pathlib import Path

from uv import find_uv_bin

from snowpr.errors import BrokenEnvironment, DiskFull
from snowpr.git.store import Tree
from snowpr.records.base import digest
from snowpr.records.run import Environment
from snowpr.runners import RunnerContext
from snowpr.sandbox import Access, Command
from snowpr.storage.files import lock, staged, write_atomically

_TIMEOUT = 1800
_OLDEST_MINOR = 8
# A pytest that is older than its Python cannot start, so these may be as new as that Python.
_PYTEST = ("pytest", "pluggy", "iniconfig", "py", "toml", "tomli", "exceptiongroup", "setuptools")
_NETWORK_SIGNS = ("Failed to fetch", "dns error", "error sending request", "Network connectivity")
_REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.-]*(\[.*\])?(==| @ )")


@dataclass(frozen=True)
class Interpreter:
    version: str
    path: str


@dataclass(frozen=True)
class Request:
    """What is to be resolved to exact versions."""

    python: str
    requirements: tuple[str, ...]
    constraints: tuple[str, ...]
    excluded: tuple[str, ...]
    """The project's own packages, which a dependency may depend on."""
    indexes: tuple[str, ...]
    date: datetime


def release_date(minor: str) -> datetime:
    """Since 3.8, a new Python has come out every October."""
    return datetime(2011 + int(minor.split(".")[1]), 11, 1, tzinfo=UTC)


class Uv:
    def __init__(self, context: RunnerContext) -> None:
        self._context = context
        self.own_python = None if context.sandbox.image else _own_python()
        """The Python that SnowPR runs on, or None if the tests run in a container."""

    def resolve(self, request: Request, lock_file: str | None) -> tuple[tuple[str, ...], str]:
        """Returns exact versions, and a phrase that says where they came from."""
        day = request.date.astimezone(UTC).date()
        cutoff = datetime.combine(day + timedelta(days=1), time(), UTC)
        dated = ["--exclude-newer", cutoff.isoformat()]
        if (floor := release_date(request.python)) > cutoff:
            dated += [f"--exclude-newer-package={name}={floor.isoformat()}" for name in _PYTEST]
        origin = lock_file or f"the declared dependencies as of {day}"
        try:
            return self._compile(request, dated), origin
        except BrokenEnvironment as error:
            if any(sign in error.log for sign in _NETWORK_SIGNS):
                raise
        # Some indexes give no dates, and a lock file or the config may ask for something newer.
        origin = lock_file or f"today's dependencies, since those of {day} cannot be resolved"
        return self._compile(request, []), origin

    def export(self, tree: Tree, folder: str) -> list[str]:
        """Returns every version in a uv.lock with its markers, or none if uv cannot read it."""
        self._context.checkout.show(tree.oid)
        output = self._scratch_file("")
        everything = ("--all-packages", "--all-extras", "--all-groups", "--no-emit-local")
        try:
            self._call(
                "read uv.lock",
                ["export", "--frozen", "--no-config", "--no-hashes", *everything, "-o", output],
                self._context.checkout.folder / folder,
            )
        except BrokenEnvironment:
            return []
        return _pins(Path(output).read_text(encoding="utf-8"))

    def install(self, environment: Environment) -> Path:
        """Returns a virtual environment with these packages and no others."""
        python = self._interpreter(environment.tools["python"])
        inputs = (self._context.sandbox.image, environment.packages, environment.indexes)
        key = digest(python.path, python.version, inputs)[:24]
        folder = self._context.cache / "environments" / key
        with lock(folder.with_suffix(".lock")):
            if not folder.exists():
                with staged(folder.with_suffix(".partial"), folder) as partial:
                    venv = ["venv", "--relocatable", "--no-project", "--python", python.path]
                    self._call("create an environment", [*venv, str(partial)])
                    pip = ["pip", "install", "--no-deps", "--compile-bytecode"]
                    pip += ["--python", str(partial / "bin/python")]
                    pip += ["--requirements", self._scratch_file("\n".join(environment.packages))]
                    pip += _index_options(environment.indexes)
                    self._call("install the test dependencies", pip)
        return folder

    @cached_property
    def pythons(self) -> dict[str, Interpreter]:
        """The installed Pythons, by minor version."""
        by_minor = {}
        for python in self._installed():
            minor = ".".join(python.version.split(".")[:2])
            if minor.startswith("3.") and int(minor[2:]) >= _OLDEST_MINOR:
                by_minor[minor] = python
        return by_minor

    def _installed(self) -> Iterator[Interpreter]:
        log = self._call(
            "list Pythons", ["python", "list", "--only-installed", "--output-format=json"]
        )
        for line in log.splitlines():
            for entry in reversed(json.loads(line) if line.startswith("[{") else []):
                is_cpython = (entry["implementation"], entry["variant"]) == ("cpython", "default")
                if is_cpython and "/shims/" not in entry["path"]:
                    path = Path(entry["path"])
                    path = path.resolve() if self.own_python else path
                    yield Interpreter(entry["version"], str(path))
        if not self.own_python:
            return
        # uv sees only the version that pyenv has made active.
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        for path in sorted(pyenv.glob("versions/*/bin/python")):
            if re.fullmatch(r"3\.\d+\.\d+", version := path.parent.parent.name):
                yield Interpreter(version, str(path.resolve()))
        yield self.own_python

    def _interpreter(self, minor: str) -> Interpreter:
        if self.own_python and self.own_python.version.startswith(f"{minor}."):
            return self.own_python
        if minor not in self.pythons:
            place = "installed" if self.own_python else "in the image"
            raise BrokenEnvironment(
                f"This task needs Python {minor}, which is not {place}.",
                f"Install it, for example with `uv python install {minor}`.",
            )
        return self.pythons[minor]

    def _compile(self, request: Request, options: Sequence[str]) -> tuple[str, ...]:
        lists = (request.requirements, request.constraints, request.excluded)
        key = digest(request.python, sys.platform, lists, request.indexes, options)[:24]
        cached = self._context.cache / "versions" / f"{key}.txt"
        if not cached.exists():
            output = self._scratch_file("")
            requirements, constraints, excluded = (
                self._scratch_file("\n".join(lines)) for lines in lists
            )
            self._call(
                "resolve the test dependencies",
                [
                    *("pip", "compile", requirements, "--no-header", "--no-annotate"),
                    *("--constraints", constraints, "--excludes", excluded, "-o", output),
                    *("--python", self._interpreter(request.python).path),
                    *_index_options(request.indexes),
                    *options,
                ],
            )
            write_atomically(cached, Path(output).read_bytes())
        return tuple(_pins(cached.read_text(encoding="utf-8")))

    def _scratch_file(self, text: str) -> str:
        path = self._context.scratch / f"uv-{uuid.uuid4().hex[:8]}.txt"
        path.write_text(text, encoding="utf-8")
        return str(path)

    def _call(self, purpose: str, arguments: Sequence[str], folder: Path | None = None) -> str:
        context, uv = self._context, find_uv_bin()
        line = [uv, *arguments, "--no-progress", "--color=never"]
        context.cache.mkdir(parents=True, exist_ok=True)
        access = Access((context.scratch, context.cache), (Path(uv),), setup=True)
        with context.sandbox.open(access) as sandbox:
            # Set-up needs the user's own variables: they hold the proxy and the index's password.
            variables = {**sandbox.variables, "UV_PYTHON_DOWNLOADS": "never"}
            if context.sandbox.image:
                variables["UV_CACHE_DIR"] = str(context.cache / "uv")
            if index := variables.get("PIP_INDEX_URL"):
                variables.setdefault("UV_INDEX_URL", index)
            result = sandbox.run(Command(line, folder or context.scratch, variables, _TIMEOUT))
        text = result.output
        if "No space left on device" in text:
            raise DiskFull(context.cache)
        if result.code:
            raise BrokenEnvironment(f"uv could not {purpose}.", _remedy(text), text)
        return text


def _own_python() -> Interpreter:
    return Interpreter("{}.{}.{}".format(*sys.version_info), str(Path(sys.executable).resolve()))


def _pins(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if _REQUIREMENT.match(line)]


def _index_options(indexes: Sequence[str]) -> list[str]:
    # The project's indexes come first, as with pip, and may lack a version that the next one has.
    options = [f"--index={url}" for url in indexes]
    return [*options, "--index-strategy=unsafe-first-match"] if options else []


def _remedy(log: str) -> str:
    if any(sign in log for sign in _NETWORK_SIGNS):
        return "Check the network, or name your package index in UV_DEFAULT_INDEX."
    if "Failed to build" in log:
        return (
            "A dependency has no wheel for this Python and does not compile. Install the system "
            "libraries that the log names, or set `python` or `packages` under [tests]."
        )
    return "Choose the dependencies under [tests] in snowpr.toml, with `groups` and `packages`."
