"""What answers for an agent and can change under one definition: its program, and its server."""

import hashlib
import os
from importlib import metadata
from pathlib import Path

from snowpr.agents.command import Preset
from snowpr.agents.events import document
from snowpr.agents.programs import find_program
from snowpr.benchmark import Benchmark
from snowpr.records.base import digest
from snowpr.trials.entrant import Entrant


def backend_of(benchmark: Benchmark, entrant: Entrant, is_away: bool) -> str:
    """A digest of it, or "" where it has none that shows from here."""
    agent, traits, sandbox = entrant.agent, entrant.traits, benchmark.config.sandbox
    if not isinstance(traits, Preset):
        found = None if agent.llm.serve else agent.llm.url
    elif entrant.is_sandboxed and sandbox.kind == "container":
        found = sandbox.image
    else:
        name = agent.command[0] if agent.command else agent.program or traits.program
        if is_away or not (path := _located(name, benchmark.home.root)):
            return ""
        # A command's program may be a shell or an interpreter, whose version is not the agent's.
        found = _package(path) or ("" if agent.command else _content(path))
    return digest(found)[:16] if found else ""


def _located(name: str, root: Path) -> Path | None:
    if os.sep in name:
        name = str(root / Path(name.replace("{root}", str(root))).expanduser())
    return Path(program.start[-1]).resolve() if (program := find_program(name)) else None


def _package(program: Path) -> str:
    """The name and version of the npm or Python package whose launcher it is."""
    for folder in program.parents:
        if "node_modules" in folder.parts and (card := document(folder / "package.json"))["name"]:
            return f"{card['name'].text} {card['version'].text}"
    installed = [str(folder) for folder in program.parent.parent.glob("lib/python*/site-packages")]
    for package in metadata.distributions(path=installed):
        if package.entry_points.select(group="console_scripts", name=program.name):
            return f"{package.name} {package.version}"
    return ""


def _content(program: Path) -> str:
    """With its folder's name if that is a version, since its launcher may never change."""
    version = program.parent.name if program.parent.parent.name == "versions" else ""
    with program.open("rb") as file:
        return version + hashlib.file_digest(file, "sha256").hexdigest()
