"""Finds the programs that a preset needs, such as a JDK, among those that are installed."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import cast

from snowpr.errors import BrokenEnvironment
from snowpr.records.run import headline
from snowpr.runners import RunnerContext
from snowpr.runners.command.preset import Preset, strip_colour
from snowpr.runners.command.projects import build_files_digest
from snowpr.runners.command.scripts import Values, shell_command
from snowpr.runners.command.tool import Tool
from snowpr.sandbox import Access, Command, Sandbox

_SECONDS = 600
_SYSTEM = ("/", "/usr", "/usr/local")


@dataclass(frozen=True)
class Installation:
    """One installed version of a program. `home` is the folder above its `bin`."""

    home: str
    version: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


Installations = dict[str, list[Installation]]
"""By program, with the default first."""


def download_pool(context: RunnerContext, preset: Preset) -> Path:
    """Returns `{pool}`, where set-up keeps downloads for all tasks.

    Tests do not see it, since it may hold newer releases.
    """
    (pool := context.cache / preset.name / "pool").mkdir(parents=True, exist_ok=True)
    return pool


def installed(context: RunnerContext, tool: Tool) -> Installations:
    """Looks from the project's folder, whose files may pin a version or hold a wrapper."""
    preset, tree = tool.preset, tool.tree
    key = f"{preset.name} programs {tool.folder} {build_files_digest(tree, tool.folder, preset)}"
    if key not in context.resources:
        context.resources[key] = dict(_probe(context, tool)) if preset.programs else {}
    return cast(Installations, context.resources[key])


def choices(tool: Tool, installations: Installations) -> Iterator[dict[str, str]]:
    """Yields versions that fit the commit: the defaults if they do, then one other at a time."""
    defaults = {name: available[0].version for name, available in installations.items()}
    fitting = {}
    for name, available in installations.items():
        allowed = tool.allowed_versions(name, defaults)
        ordered = [available[0], *sorted(available[1:], key=lambda install: install.major)]
        versions = (install.version for install in ordered if allowed.allows(install.major))
        fitting[name] = list(dict.fromkeys(versions))
        if not fitting[name]:
            raise _wrong_version(tool.preset, name, str(allowed), available)
    yield (first := {name: choices[0] for name, choices in fitting.items()})
    yield from (first | {name: version} for name in fitting for version in fitting[name][1:])


class Programs:
    """The installations that come nearest to an environment's versions."""

    def __init__(self, context: RunnerContext, tool: Tool, versions: Mapping[str, str]) -> None:
        self._context, self._preset = context, tool.preset
        self._installations = installed(context, tool)
        self.homes: dict[str, str] = {}
        for name, available in self._installations.items():
            same = [install for install in available if install.version == versions.get(name)]
            if not same and tool.preset.programs[name].exact:
                raise _wrong_version(tool.preset, name, versions[name], available)
            self.homes[name] = (same or available)[0].home

    @property
    def values(self) -> Values:
        all_homes = {
            f"{name}_homes": ",".join(install.home for install in available)
            for name, available in self._installations.items()
        }
        return self.homes | all_homes

    def variables(self, sandbox_variables: Mapping[str, str]) -> dict[str, str]:
        folders = [f"{home}/bin" for home in self.homes.values() if home not in _SYSTEM]
        named = {
            program.variable: self.homes[name] for name, program in self._preset.programs.items()
        }
        path = os.pathsep.join([*folders, sandbox_variables.get("PATH", os.defpath)])
        return {name: home for name, home in named.items() if name} | {"PATH": path}

    @property
    def readable(self) -> list[Path]:
        """The folders that a sandbox must show for the programs to start."""
        context, folders = self._context, []
        private = [path.resolve() for path in (context.root, context.cache, Path.home() / ".local")]
        for install in chain.from_iterable(self._installations.values()):
            home = Path(install.home)
            # An image has its own programs, but not those that a wrapper has downloaded.
            is_provided = context.sandbox.image or str(home) in _SYSTEM
            if home.is_relative_to(context.cache) or not is_provided:
                holds_private = any(path.is_relative_to(home) for path in private)
                folders += [home / "bin", home / "lib"] if holds_private else [home]
        return [folder for folder in folders if folder.exists()]


def setup_variables(sandbox: Sandbox, pool: Path) -> dict[str, str]:
    """Returns the user's variables. A container has no writable home, so there it is the pool."""
    return {"HOME": str(pool), **sandbox.variables}


def _probe(context: RunnerContext, tool: Tool) -> Iterator[tuple[str, list[Installation]]]:
    pool, folder = download_pool(context, tool.preset), context.checkout.folder / tool.folder
    context.checkout.show(tool.tree.oid)
    with context.sandbox.open(Access((context.checkout.folder, pool), setup=True)) as sandbox:

        def output_of(script: str, home: str = "") -> str:
            line = shell_command(script, {"pool": pool, "home": home})
            command = Command(line, folder, setup_variables(sandbox, pool), _SECONDS)
            return strip_colour(sandbox.run(command).output)

        for name, program in tool.preset.programs.items():
            output = output_of(program.homes)
            homes = dict.fromkeys(map(os.path.normpath, re.findall(r"(?m)^/[^:\n]*$", output)))
            script = f"({program.version}) 2>/dev/null"
            answers = ((home, output_of(script, home)) for home in homes)
            numbers = ((home, re.search(r"\d+(\.\d+)*", text)) for home, text in answers)
            available = [Installation(home, number[0]) for home, number in numbers if number]
            if not available:
                why = headline(tool.preset.cause(output))
                is_helpful = why and "not found" not in why and not homes
                message = f"{name} cannot be used: {why}" if is_helpful else ""
                place = "in the image" if context.sandbox.image else "on PATH"
                message = message or f"{name} is not installed, or not {place}"
                raise BrokenEnvironment(f"{message}.", program.install, output)
            yield name, available


def _wrong_version(
    preset: Preset, name: str, need: str, available: list[Installation]
) -> BrokenEnvironment:
    versions = ", ".join(dict.fromkeys(install.version for install in available))
    message = f"This commit needs {name} {need}, and installed is only {versions}."
    return BrokenEnvironment(message, preset.programs[name].install)
