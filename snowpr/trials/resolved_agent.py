"""An agent's definition, checked and made whole, with the files that go wherever it runs."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from snowpr.agents import Traits
from snowpr.agents.registry import HARNESSES, harness_named
from snowpr.benchmark import Benchmark
from snowpr.config import Config
from snowpr.config.agents import BASELINES, Agent, Price
from snowpr.errors import InputError
from snowpr.records.base import digest
from snowpr.records.review import MAIN
from snowpr.rubrics.checklist import path_in_repository
from snowpr.workspaces.instruction import TEMPLATES

_OF_SOME_HARNESSES = {"command", "program", "options", "mode", "steps", "tokens", "llm"}
_USUAL_SKILLS = ".agents/skills"
_SYSTEM = ("usr", "bin", "sbin", "proc", "sys")
CODE = (".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".md", ".j2", ".toml", ".yaml", ".yml")
_MOST_FILES = 1000
_MOST_BYTES = 20_000_000
# They say how to reach a server, and alter no answer. Which server it is, the backend says.
_PLUMBING = {"url", "key_variable", "concurrency", "timeout", "retries", "start_timeout", "enabled"}


@dataclass(frozen=True)
class File:
    content: bytes
    is_program: bool


@dataclass(frozen=True)
class ResolvedAgent:
    name: str
    agent: Agent
    traits: Traits
    is_sandboxed: bool
    context: Mapping[str, File]
    """What is added to each workspace, by path."""
    named: Mapping[str, tuple[Path, File | None]]
    """By a word of its command, the file that it names. One that is too large does not travel."""
    keyed: Collection[str]
    """Of those words, the ones whose content is part of the definition."""
    prices: Mapping[str, Price]
    family: str
    """A digest of all but its variant and its backend."""
    backend: str = ""
    """A digest of its program or server, if that is not the one that it first had."""
    checklist: str | None = None
    """Where a base may hold the shared checklist, which no agent gets."""

    @property
    def definition(self) -> str:
        return digest(self.family, self.agent.variant, *filter(None, [self.backend]))[:16]

    @property
    def skills(self) -> list[str]:
        return [f"{place}/SKILL.md" for place in _skills(self.agent, self.traits)]

    @property
    def is_online(self) -> bool:
        hosts = self.traits.hosts if self.agent.hosts is None else self.agent.hosts
        return bool(hosts) or not self.is_sandboxed

    @property
    def can_be_costed(self) -> bool:
        return self.traits.bills or self.agent.model in self.prices


def enter(
    benchmark: Benchmark, name: str, timeout: float | None, is_sandboxed: bool
) -> ResolvedAgent:
    config, root = benchmark.config, benchmark.home.root
    agent = _defined(config, name, ())
    harness, place = harness_named(agent.harness), f"[agents.{name}]"
    traits = harness.traits(benchmark.data)
    own = config.agents[name].model_fields_set if name in config.agents else set()
    for key in sorted(own & _OF_SOME_HARNESSES - {*traits.keys}):
        remedy = "Remove it, or name another `harness`."
        raise InputError(
            f"{place} has `{key}`, which the harness {agent.harness} has no use for.", remedy
        )
    agent = agent.replace(timeout=timeout or agent.timeout)
    if "llm" in traits.keys:
        llm = agent.llm.over(config.llm)
        model = agent.model or llm.model
        agent = agent.replace(model=model, llm=llm.replace(model=model))
    if lacking := harness.lacks(agent, benchmark.data):
        raise InputError(f"{place} needs {lacking}.", f"Add it in {benchmark.home.config}.")

    context = dict(_context(agent, traits, root, place))
    named = {word: (path, _file(path)) for word, path in _named(agent, root)}
    # With no sandbox, a file that it names may be one that it writes.
    keyed = {k: file for k, (path, file) in named.items() if is_sandboxed or _is_code(path)}
    llm_keys = agent.llm.model_dump(exclude=_PLUMBING, exclude_defaults=True)
    told = agent.replace(llm=llm_keys, variant=MAIN)
    settings = {key: value for key, value in told if value not in (getattr(Agent(), key), {})}
    frames = [benchmark.data.text(one) for one in TEMPLATES]
    parts = (settings, context, keyed, [*_code(agent, root)])
    family = digest(*parts, traits, is_sandboxed, frames)[:16]
    return ResolvedAgent(
        name,
        agent,
        traits,
        is_sandboxed,
        context,
        named,
        {*keyed},
        config.prices,
        family,
        checklist=path_in_repository(benchmark),
    )


def twin_of(benchmark: Benchmark, name: str) -> ResolvedAgent | None:
    """The agent that differs from this one only in context: its parent, or one that has none."""
    config = benchmark.config
    if name not in config.agents:
        return None
    own = _defined(config, name, ())
    for other in filter(None, (parent := config.agents[name].extends, *config.agents)):
        # One that is broken is refused when it is itself run.
        with suppress(InputError):
            theirs = _defined(config, other, ())
            is_alike = _bare(theirs) == _bare(own)
            is_bare = _bare(theirs) == digest(theirs)
            if is_alike and (is_bare or other == parent) and digest(theirs) != digest(own):
                return enter(benchmark, other, None, True)
    return None


def _bare(agent: Agent) -> str:
    """A digest of it without its context."""
    return digest(agent.replace(add={}, remove=(), skills=()))


def _defined(config: Config, name: str, heirs: tuple[str, ...]) -> Agent:
    if name in BASELINES:
        return Agent(harness=name)
    if name in heirs:
        raise InputError(f"The agent {name} extends itself.", "Remove one `extends`.")
    if name not in config.agents:
        known = [*config.agents, *BASELINES]
        near = "".join(f" The nearest is {one}." for one in get_close_matches(name, known, 1))
        needs = f'harness = "{name}" and a model' if name in HARNESSES.names() else "its command"
        remedy = (
            f"There are: {', '.join(known)}. Or add [agents.{name}] to snowpr.toml, with {needs}."
        )
        raise InputError(f"There is no agent {name!r}.{near}", remedy)
    agent = config.agents[name]
    return agent.over(_defined(config, agent.extends, (*heirs, name))) if agent.extends else agent


def _skills(agent: Agent, traits: Traits) -> dict[str, str]:
    folder = traits.skills or _USUAL_SKILLS
    given = (one.removesuffix("/SKILL.md") for one in agent.skills)
    return {f"{folder}/{Path(one).name}": one for one in given}


def _context(agent: Agent, traits: Traits, root: Path, place: str) -> Iterator[tuple[str, File]]:
    skills, room, count = _skills(agent, traits), _MOST_BYTES, 0
    for inside, given in (agent.add | skills).items():
        top = root / Path(given).expanduser()
        if not (wanted := top / "SKILL.md" if inside in skills else top).exists():
            raise InputError(f"{place} needs {wanted}, which does not exist.", "Correct the path.")
        for path in top.rglob("*") if top.is_dir() else [top]:
            parts = path.relative_to(top).parts
            if path.is_file() and not {".git", "__pycache__", ".DS_Store"} & {*parts}:
                room, count = room - path.stat().st_size, count + 1
                if room < 0 or count > _MOST_FILES or not (file := _file(path)):
                    limit = f"{_MOST_FILES:,} files or {_MOST_BYTES // 10**6} MB"
                    raise InputError(f"{place} adds over {limit}, with {top}.", "Add less.")
                yield "/".join([inside, *parts]), file


def _named(agent: Agent, root: Path) -> Iterator[tuple[str, Path]]:
    program = agent.command[0] if agent.command else agent.program or ""
    for word in (program, *agent.command[1:], *agent.options):
        text = word.replace("{root}", str(root))
        text = text.partition("=")[2] if text.startswith("--") else text
        if word == program and os.sep in text:
            text = os.path.normpath(root / Path(text).expanduser())
        if os.path.isabs(text) and os.path.isfile(text) and Path(text).parts[1] not in _SYSTEM:  # noqa: PTH113, PTH117
            with Path(text).open("rb") as file:
                if word != program or file.read(2) == b"#!":
                    yield word, Path(text)


def _code(agent: Agent, root: Path) -> Iterator[File | None]:
    """In `readable` and `home`. Data and logins change by themselves, as do whole installations."""
    for given in (*agent.readable, *agent.home.values()):
        top = root / Path(given).expanduser()
        paths = [*islice(top.rglob("*"), _MOST_FILES + 1)] if top.is_dir() else [top]
        for path in sorted(paths) if len(paths) <= _MOST_FILES else ():
            if path.is_file() and (
                _is_code(path) if given in agent.readable else path.suffix == ".md"
            ):
                yield _file(path)


def _is_code(path: Path) -> bool:
    return path.suffix in CODE or os.access(path, os.X_OK)


def _file(path: Path) -> File | None:
    is_small = path.stat().st_size <= _MOST_BYTES
    return File(path.read_bytes(), os.access(path, os.X_OK)) if is_small else None
