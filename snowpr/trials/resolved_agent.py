"""An agent's config, checked and completed, with the files that go wherever it runs."""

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

_HARNESS_SPECIFIC_KEYS = {"command", "program", "options", "mode", "steps", "tokens", "llm"}
_DEFAULT_SKILLS_FOLDER = ".agents/skills"
_SYSTEM = ("usr", "bin", "sbin", "proc", "sys")
CODE_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".md", ".j2", ".toml", ".yaml", ".yml")
_MAX_FILES = 1000
_MAX_BYTES = 20_000_000
# These say how to reach a server, and change no answer. `backend` tells which server it is.
_CONNECTION_KEYS = {
    "url",
    "key_variable",
    "concurrency",
    "timeout",
    "retries",
    "start_timeout",
    "enabled",
}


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
    """The files that are added to each workspace, by path."""
    named: Mapping[str, tuple[Path, File | None]]
    """The files that its command names, by the word that does so. One too large to send is None."""
    keyed: Collection[str]
    """The words in `named` whose file's content is part of the definition."""
    prices: Mapping[str, Price]
    family: str
    """A digest of its whole definition except the variant and the backend."""
    backend: str = ""
    """A digest of its program or server, if that has changed since its first trial."""
    checklist: str | None = None
    """The path at which a base may hold the shared checklist, which no agent may see."""

    @property
    def definition(self) -> str:
        return digest(self.family, self.agent.variant, *filter(None, [self.backend]))[:16]

    @property
    def skills(self) -> list[str]:
        return [f"{place}/SKILL.md" for place in _skills(self.agent, self.traits)]

    @property
    def named_paths(self) -> list[Path]:
        return [path for path, _ in self.named.values()]

    @property
    def is_online(self) -> bool:
        hosts = self.traits.hosts if self.agent.hosts is None else self.agent.hosts
        return bool(hosts) or not self.is_sandboxed

    @property
    def can_be_costed(self) -> bool:
        return self.traits.bills or self.agent.model in self.prices


def resolve_agent(
    benchmark: Benchmark, name: str, timeout: float | None, is_sandboxed: bool
) -> ResolvedAgent:
    """Resolves the agent of this name. It raises if its config is incomplete or wrong."""
    config, root = benchmark.config, benchmark.home.root
    agent = _configured(config, name, ())
    harness, section = harness_named(agent.harness), f"[agents.{name}]"
    traits = harness.traits(benchmark.data)
    given_keys = config.agents[name].model_fields_set if name in config.agents else set()
    for key in sorted(given_keys & _HARNESS_SPECIFIC_KEYS - {*traits.keys}):
        message = f"{section} has `{key}`, which the harness {agent.harness} has no use for."
        raise InputError(message, "Remove it, or name another `harness`.")
    agent = agent.replace(timeout=timeout or agent.timeout)
    if "llm" in traits.keys:
        llm = agent.llm.over(config.llm)
        model = agent.model or llm.model
        agent = agent.replace(model=model, llm=llm.replace(model=model))
    if lacking := harness.lacks(agent, benchmark.data):
        raise InputError(f"{section} needs {lacking}.", f"Add it in {benchmark.home.config}.")

    context = dict(_context_files(agent, traits, root, section))
    named = {word: (path, _file(path)) for word, path in _command_files(agent, root)}
    # With no sandbox, a file that it names may be one that it writes.
    keyed = {word: file for word, (path, file) in named.items() if is_sandboxed or _is_code(path)}
    llm_keys = agent.llm.model_dump(exclude=_CONNECTION_KEYS, exclude_defaults=True)
    normalised = agent.replace(llm=llm_keys, variant=MAIN)
    settings = {key: value for key, value in normalised if value not in (getattr(Agent(), key), {})}
    templates = [benchmark.data.text(template) for template in TEMPLATES]
    parts = (settings, context, keyed, [*_code_files(agent, root)])
    family = digest(*parts, traits, is_sandboxed, templates)[:16]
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


def context_baseline(benchmark: Benchmark, name: str) -> ResolvedAgent | None:
    """Returns the agent that differs only in its context: the parent, or one without any."""
    config = benchmark.config
    if name not in config.agents:
        return None
    agent = _configured(config, name, ())
    for other_name in filter(None, (parent := config.agents[name].extends, *config.agents)):
        # One that is broken is refused when it is itself run.
        with suppress(InputError):
            theirs = _configured(config, other_name, ())
            is_alike = _digest_without_context(theirs) == _digest_without_context(agent)
            has_no_context = _digest_without_context(theirs) == digest(theirs)
            differs_in_context = is_alike and digest(theirs) != digest(agent)
            if differs_in_context and (has_no_context or other_name == parent):
                return resolve_agent(benchmark, other_name, None, True)
    return None


def _digest_without_context(agent: Agent) -> str:
    return digest(agent.replace(add={}, remove=(), skills=()))


def _configured(config: Config, name: str, children: tuple[str, ...]) -> Agent:
    """Returns an agent's config with all that it extends."""
    if name in BASELINES:
        return Agent(harness=name)
    if name in children:
        raise InputError(f"The agent {name} extends itself.", "Remove one `extends`.")
    if name not in config.agents:
        known = [*config.agents, *BASELINES]
        near = "".join(f" The nearest is {match}." for match in get_close_matches(name, known, 1))
        needs = f'harness = "{name}" and a model' if name in HARNESSES.names() else "its command"
        remedy = (
            f"There are: {', '.join(known)}. Or add [agents.{name}] to snowpr.toml, with {needs}."
        )
        raise InputError(f"There is no agent {name!r}.{near}", remedy)
    agent = config.agents[name]
    if not agent.extends:
        return agent
    return agent.over(_configured(config, agent.extends, (*children, name)))


def _skills(agent: Agent, traits: Traits) -> dict[str, str]:
    folder = traits.skills or _DEFAULT_SKILLS_FOLDER
    given = (skill.removesuffix("/SKILL.md") for skill in agent.skills)
    return {f"{folder}/{Path(skill).name}": skill for skill in given}


def _context_files(
    agent: Agent, traits: Traits, root: Path, section: str
) -> Iterator[tuple[str, File]]:
    skills, room, count = _skills(agent, traits), _MAX_BYTES, 0
    for inside, given in (agent.add | skills).items():
        top = root / Path(given).expanduser()
        if not (wanted := top / "SKILL.md" if inside in skills else top).exists():
            raise InputError(
                f"{section} needs {wanted}, which does not exist.", "Correct the path."
            )
        for path in top.rglob("*") if top.is_dir() else [top]:
            parts = path.relative_to(top).parts
            if path.is_file() and not {".git", "__pycache__", ".DS_Store"} & {*parts}:
                room, count = room - path.stat().st_size, count + 1
                if room < 0 or count > _MAX_FILES or not (file := _file(path)):
                    limit = f"{_MAX_FILES:,} files or {_MAX_BYTES // 10**6} MB"
                    raise InputError(f"{section} adds over {limit}, with {top}.", "Add less.")
                yield "/".join([inside, *parts]), file


def _command_files(agent: Agent, root: Path) -> Iterator[tuple[str, Path]]:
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


def _code_files(agent: Agent, root: Path) -> Iterator[File | None]:
    """Yields the code in `readable` and `home`. Data, logins and whole installations are left out,
    since they change by themselves."""
    for given in (*agent.readable, *agent.home.values()):
        top = root / Path(given).expanduser()
        paths = [*islice(top.rglob("*"), _MAX_FILES + 1)] if top.is_dir() else [top]
        for path in sorted(paths) if len(paths) <= _MAX_FILES else ():
            if path.is_file() and (
                _is_code(path) if given in agent.readable else path.suffix == ".md"
            ):
                yield _file(path)


def _is_code(path: Path) -> bool:
    return path.suffix in CODE_SUFFIXES or os.access(path, os.X_OK)


def _file(path: Path) -> File | None:
    is_small = path.stat().st_size <= _MAX_BYTES
    return File(path.read_bytes(), os.access(path, os.X_OK)) if is_small else None
