"""Detects changes to an agent that its config does not show: its server, program and settings."""

import hashlib
import os
import re
from collections.abc import Iterator
from importlib import metadata
from itertools import islice
from pathlib import Path

from snowpr.agents.command import Preset
from snowpr.agents.events import document
from snowpr.agents.programs import find_program
from snowpr.benchmark import Benchmark
from snowpr.config.agents import Agent
from snowpr.records.base import digest
from snowpr.storage.files import path_from_config
from snowpr.trials.resolved_agent import CODE_SUFFIXES, ResolvedAgent

_SETTINGS = re.compile(r"(?i).*(config|settings|prompt).*\.(json|toml|ya?ml|ini|cfg|txt)")
_LOGIN = re.compile(rb"(?im)^.*(token|password|secret|key)\W*[=:].*$")
_MAX_FILES = 100_000


def backend_of(benchmark: Benchmark, resolved: ResolvedAgent, on_cluster: bool) -> str:
    """Returns a digest of the agent's server or program, or "" if that cannot be seen from here."""
    agent, traits, root = resolved.agent, resolved.traits, benchmark.home.root
    if not isinstance(traits, Preset):
        return digest(agent.llm.url)[:16] if agent.llm.url and not agent.llm.serve else ""
    name = agent.command[0] if agent.command else agent.program or traits.program
    if on_cluster:
        return ""
    if resolved.is_sandboxed and benchmark.config.sandbox.kind == "container":
        version = benchmark.config.sandbox.image
    elif path := _find_program(name, root):
        # A command's program may be a shell or an interpreter, whose version is not the agent's.
        version = _package(path) or ("" if agent.command else _program_digest(path))
    else:
        return ""
    return digest(version, [*_file_digests(agent, root)])[:16]


def _file_digests(agent: Agent, root: Path) -> Iterator[str]:
    """Yields digests of the code in `readable`, and of its and `home`'s settings, less logins."""
    for given in (*agent.readable, *agent.home.values()):
        top = path_from_config(root, given)
        for path in sorted(islice(top.rglob("*"), _MAX_FILES)) if top.is_dir() else [top]:
            is_code = path.suffix in CODE_SUFFIXES and given in agent.readable
            is_settings = _SETTINGS.fullmatch(path.name)
            if (is_code or is_settings) and path.is_file() and os.access(path, os.R_OK):
                content = _LOGIN.sub(b"", path.read_bytes()) if is_settings else path.read_bytes()
                yield hashlib.sha256(content).hexdigest()


def _find_program(name: str, root: Path) -> Path | None:
    if os.sep in name:
        name = str(root / Path(name.replace("{root}", str(root))).expanduser())
    return Path(program.start[-1]).resolve() if (program := find_program(name)) else None


def _package(program: Path) -> str:
    """Returns the name and version of the npm or Python package that a launcher belongs to."""
    for folder in program.parents:
        if "node_modules" in folder.parts and (npm := document(folder / "package.json"))["name"]:
            return f"{npm['name'].text} {npm['version'].text}"
    installed = [str(folder) for folder in program.parent.parent.glob("lib/python*/site-packages")]
    for package in metadata.distributions(path=installed):
        if package.entry_points.select(group="console_scripts", name=program.name):
            return f"{package.name} {package.version}"
    return ""


def _program_digest(program: Path) -> str:
    """Returns a program's digest, with its folder's version, as a launcher may never change."""
    version = program.parent.name if program.parent.parent.name == "versions" else ""
    with program.open("rb") as file:
        return version + hashlib.file_digest(file, "sha256").hexdigest()
