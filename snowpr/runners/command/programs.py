"""Finding the programs that a preset needs, among those that are installed."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from snowpr.errors import BrokenEnvironment
from snowpr.records.run import headline
from snowpr.runners import RunnerContext
from snowpr.runners.command.preset import Preset, plain
from snowpr.runners.command.projects import declared
from snowpr.runners.command.scripts import Values, shell
from snowpr.runners.command.tool import Tool
from snowpr.sandbox import Access, Command, Sandbox

_SECONDS = 600
_SYSTEM = ("/", "/usr", "/usr/local")


@dataclass(frozen=True)
class Install:
    home: str
    version: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


Installs = dict[str, list[Install]]
"""By program, the default first."""


def pool_of(context: RunnerContext, preset: Preset) -> Path:
    """What set-up keeps for all tasks. Tests do not see it, since it may hold newer releases."""
    (pool := context.cache / preset.name / "pool").mkdir(parents=True, exist_ok=True)
    return pool


def installed(context: RunnerContext, tool: Tool) -> Installs:
    """Asked in the project's folder, whose files may pin a version or hold a wrapper."""
    preset, tree = tool.preset, tool.tree
    key = f"{preset.name} programs {tool.folder} {declared(tree, tool.folder, preset)}"
    if key not in context.kept:
        context.kept[key] = dict(_probe(context, tool)) if preset.programs else {}
    return cast(Installs, context.kept[key])


def choices(tool: Tool, installs: Installs) -> Iterator[dict[str, str]]:
    """Versions that fit the commit: the defaults where they do, then one other at a time."""
    defaults = {name: found[0].version for name, found in installs.items()}
    fitting = {}
    for name, found in installs.items():
        need = tool.need(name, defaults)
        ordered = [found[0], *sorted(found[1:], key=lambda one: one.major)]
        fitting[name] = [*dict.fromkeys(x.version for x in ordered if need.allows(x.major))]
        if not fitting[name]:
            raise _lacking(tool.preset, name, str(need), found)
    yield (first := {name: versions[0] for name, versions in fitting.items()})
    yield from (first | {name: one} for name in fitting for one in fitting[name][1:])


class Programs:
    """The installs that come nearest to an environment's versions."""

    def __init__(self, context: RunnerContext, tool: Tool, versions: Mapping[str, str]) -> None:
        self._context, self._preset = context, tool.preset
        self._installs = installed(context, tool)
        self.homes: dict[str, str] = {}
        for name, found in self._installs.items():
            same = [one for one in found if one.version == versions.get(name)]
            if not same and tool.preset.programs[name].exact:
                raise _lacking(tool.preset, name, versions[name], found)
            self.homes[name] = (same or found)[0].home

    @property
    def values(self) -> Values:
        every = {f"{k}_homes": ",".join(x.home for x in v) for k, v in self._installs.items()}
        return self.homes | every

    def variables(self, usual: Mapping[str, str]) -> dict[str, str]:
        folders = [f"{home}/bin" for home in self.homes.values() if home not in _SYSTEM]
        named = {one.variable: self.homes[name] for name, one in self._preset.programs.items()}
        path = os.pathsep.join([*folders, usual.get("PATH", os.defpath)])
        return {name: home for name, home in named.items() if name} | {"PATH": path}

    @property
    def readable(self) -> list[Path]:
        context, found = self._context, []
        private = [one.resolve() for one in (context.root, context.cache, Path.home() / ".local")]
        for home in (Path(one.home) for each in self._installs.values() for one in each):
            # An image has its own programs, but not those that a wrapper has downloaded.
            if home.is_relative_to(context.cache) or not (
                context.sandbox.image or str(home) in _SYSTEM
            ):
                is_wide = any(one.is_relative_to(home) for one in private)
                found += [home / "bin", home / "lib"] if is_wide else [home]
        return [one for one in found if one.exists()]


def as_the_user(sandbox: Sandbox, pool: Path) -> dict[str, str]:
    """For set-up. A container has no home that can be written."""
    return {"HOME": str(pool), **sandbox.variables}


def _probe(context: RunnerContext, tool: Tool) -> Iterator[tuple[str, list[Install]]]:
    pool, folder = pool_of(context, tool.preset), context.checkout.folder / tool.folder
    context.checkout.show(tool.tree.oid)
    with context.sandbox.open(Access((context.checkout.folder, pool), setup=True)) as sandbox:

        def ask(script: str, home: str = "") -> str:
            line = shell(script, {"pool": pool, "home": home})
            command = Command(line, folder, as_the_user(sandbox, pool), _SECONDS)
            return plain(sandbox.run(command).output)

        for name, program in tool.preset.programs.items():
            said = ask(program.homes)
            homes = dict.fromkeys(map(os.path.normpath, re.findall(r"(?m)^/[^:\n]*$", said)))
            answers = ((home, ask(f"({program.version}) 2>/dev/null", home)) for home in homes)
            numbers = ((home, re.search(r"\d+(\.\d+)*", text)) for home, text in answers)
            if not (found := [Install(home, number[0]) for home, number in numbers if number]):
                why = headline(tool.preset.cause(said))
                is_telling = why and "not found" not in why and not homes
                message = f"{name} cannot be used: {why}" if is_telling else ""
                place = "in the image" if context.sandbox.image else "on PATH"
                message = message or f"{name} is not installed, or not {place}"
                raise BrokenEnvironment(f"{message}.", program.install, said)
            yield name, found


def _lacking(preset: Preset, name: str, need: str, found: list[Install]) -> BrokenEnvironment:
    versions = ", ".join(dict.fromkeys(one.version for one in found))
    message = f"This commit needs {name} {need}, and installed is only {versions}."
    return BrokenEnvironment(message, preset.programs[name].install)
