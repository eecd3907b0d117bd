"""snowpr.toml. Every key is optional, and an unknown one is an error."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, PositiveInt, ValidationError, model_validator

from snowpr.config.agents import BASELINES, Agent, Harden, Name, Price, Prove
from snowpr.config.llm import Llm, ModelRole
from snowpr.config.suites import PlacedSuite, Tests
from snowpr.config.values import LOOPBACK, Patterns, Seconds, Variables
from snowpr.errors import InputError
from snowpr.records.base import Record
from snowpr.storage.files import first_validation_error, read_toml

_LIKELY_MEANT = {
    "api_key": "key_variable",
    "key": "key_variable",
    "adversary": "auditor",
    "audit": "auditor",
    "prove": "prover",
    "args": "options",
    "allow": "hosts",
    "network": "hosts",
    "files": "readable",
}


def _server(url: str) -> str:
    parts = urlsplit(url)
    is_private = parts.scheme == "https" or parts.hostname in LOOPBACK
    if not (parts.hostname and is_private) or "@" in parts.netloc:
        raise ValueError("it must start with https://, and hold no user or password")
    return url


def _flag(text: str) -> str:
    if not text.startswith("--") or "\n" in text:
        raise ValueError("each flag must be one line in the form --name or --name=value")
    return text


def _farm(url: str) -> str:
    parts = urlsplit(url)
    is_socket = parts.scheme == "unix" and parts.path.startswith("/")
    is_server = parts.scheme in ("grpc", "grpcs") and parts.hostname and parts.port != 0
    if not (is_socket or is_server) or "@" in parts.netloc:
        raise ValueError("it must be grpc://HOST:PORT, grpcs://HOST or unix:/PATH, with no user")
    return url


def _target_pattern(text: str) -> str:
    if not text.removeprefix("-").startswith(("//", "@")):
        raise ValueError(f"{text!r} is not a target pattern such as '//java/...'")
    return text


def _with_placeholders(text: str) -> str:
    for name in re.findall(r"(?<!\$)\{(\w+)\}", text):
        if name not in ("port", "folder") and get_close_matches(name, ("port", "folder")):
            raise ValueError(f"{{{name}}} is neither {{port}} nor {{folder}}")
    return text


_VariableName = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]
Flags = tuple[Annotated[str, AfterValidator(_flag)], ...]
_ServiceWord = Annotated[str, AfterValidator(_with_placeholders)]
_ServiceCommand = Annotated[tuple[_ServiceWord, ...], Field(min_length=1)]


class Paths(Record):
    """Corrects which files SnowPR takes for tests and which for source."""

    tests: Patterns = ()
    """Gitignore patterns of more paths that belong with the tests."""
    source: Patterns = ()
    """Gitignore patterns of paths that are source, whatever else matches them."""
    ignore: Patterns = ()
    """Gitignore patterns of paths that count as neither when changes are mined."""


class Mining(Record):
    """Chooses which changes become candidates. An option of the same name replaces a key."""

    branch: str | None = None
    """The branch, tag or commit to mine. The default is `HEAD`."""
    languages: tuple[str, ...] = ()
    """Keeps only changes with source in these languages."""
    paths: Patterns = ()
    """Keeps only changes with source that matches these gitignore patterns."""
    areas: tuple[str, ...] = ()
    """Keeps only changes in these areas."""
    strict: bool = False
    """Keeps only changes that add a case."""
    disable: tuple[Literal["revert", "later-reverted", "duplicate", "sweep"], ...] = ()
    """The mining rules to switch off."""
    max_files: PositiveInt | None = None
    """The rule `too-large` drops a change with more files. The default is 300."""
    max_file_bytes: PositiveInt | None = None
    """It also drops one with a larger source or test file. The default is 1,000,000."""


class GitHub(Record):
    """Says where to ask for the text of PRs and issues."""

    fetch: bool = False
    """Always act as if `--github` were given."""
    url: Annotated[str, AfterValidator(_server)] | None = None
    """For GitHub Enterprise, `https://HOST/api/v3`. The default is github.com."""
    repository: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")] | None = None
    """As `owner/name`. By default it is read from the remote `origin`."""
    token_variable: _VariableName | None = None
    """The environment variable that holds the token, if it is not one of the usual ones."""


class ForgeSettings(Record):
    """Names a forge that is asked for the text of PRs and issues whenever changes are mined."""

    name: str | None = None
    """`github`, or a forge from a plug-in. `--github` uses `[github]` instead."""
    url: Annotated[str, AfterValidator(_server)] | None = None
    """The address of the forge's API."""
    repository: str | None = None
    """The repository, as the forge names it. By default it is read from the remote `origin`."""
    token_variable: _VariableName | None = None
    """The environment variable that holds the token, if it is not the forge's usual one."""
    options: dict[str, JsonValue] = {}
    """More settings, which the forge's own documentation lists."""

    @model_validator(mode="after")
    def _has_a_name(self) -> Self:
        if self.name is None and (
            self.url or self.repository or self.token_variable or self.options
        ):
            raise ValueError("it needs the forge's `name`")
        return self


class Bazel(Record):
    """Says how Bazel is started, and on which build farm."""

    binary: str | None = None
    """The program. The default is `bazelisk`, or else a `bazel` whose major version is the one in
    `.bazelversion`."""
    flags: Flags = ()
    """More flags, each as `--name=value`. A task stores only their digest, and is graded with the
    present ones. An agent's Bazel gets all but `--remote_*` and `--bes_*`."""
    startup_flags: Flags = ()
    """More startup flags, each as `--name=value`."""
    build_timeout: Seconds = 3600
    """Seconds for one Bazel command, beyond the time of its tests."""
    warm_up: tuple[Annotated[str, AfterValidator(_target_pattern)], ...] | None = None
    """Target patterns to build before an agent starts. `[]` builds nothing."""
    remote_executor: Annotated[str, AfterValidator(_farm)] | None = None
    """The farm's address: `grpc://HOST:PORT`, `grpcs://HOST` or `unix:/PATH`."""
    instance_name: str | None = None
    """The instance to use on the farm."""
    headers: dict[Annotated[str, Field(pattern=r"^[\w.-]+$")], str] = {}
    """Headers for each request to the farm. `$NAME` is taken from your environment."""
    credential_helper: str | None = None
    """A program that speaks Bazel's credential helper protocol. SnowPR calls it before each
    command, outside the sandbox."""
    exec_properties: dict[str, str] = {}
    """Execution properties for every action. A target's own also reach the farm. Bazel ignores
    these where your execution platform has its own."""

    @property
    def plain_flags(self) -> list[str]:
        """The flags without each `--config`, which only some of Bazel's commands may know."""
        return [flag for flag in self.flags if not flag.startswith("--config=")]

    @property
    def build_flags(self) -> list[str]:
        """The flags without those that may hold secrets: for a farm, a dashboard, or in a URL."""
        local = (flag for flag in self.flags if not flag.startswith(("--remote_", "--bes_")))
        return [flag for flag in local if not re.search(r"https?://[^/]*@", flag)]


class Service(Record):
    """A server that the tests need and do not start themselves, such as a database."""

    start: _ServiceCommand
    """The command, which must stay in the foreground. `{port}` stands for a free port, and
    `{folder}` for an empty folder."""
    ready: _ServiceCommand
    """A command that is tried until it exits with 0."""
    env: Variables = {}
    """Environment variables for the tests. They are stored in tasks, so put no secret here."""
    paths: Patterns = ()
    """Gitignore patterns. A task gets the service if one of its hidden files matches."""
    timeout: Seconds = 60
    """Seconds for the service to become ready."""


class Sandbox(Record):
    """Says what the tests run in, and what they may reach."""

    kind: Literal["auto", "bubblewrap", "container", "none"] = "auto"
    """`auto` is bubblewrap where that works, and otherwise no sandbox."""
    image: Annotated[str, Field(pattern=r"^\w\S*$")] | None = None
    """The image for `container`. It must be pulled already."""
    engine: Literal["podman", "docker"] | None = None
    """The engine for `container`. The default is podman, or else docker."""
    network: bool = False
    """Whether the tests get this machine's network."""
    readable: tuple[str, ...] = ()
    """More paths that tests and agents may read. They may start with `~`, or be relative to the
    benchmark's folder."""
    writable: tuple[str, ...] = ()
    """More paths that the tests may write, in the same form."""
    memory_mb: int = Field(default=8000, ge=50, le=10**9)
    """The memory limit for all processes of one run together."""
    output_mb: int = Field(default=1000, ge=1, le=10**9)
    """The limit for what one run prints, and for each file that it writes."""

    @model_validator(mode="after")
    def _image_goes_with_container(self) -> Self:
        if (self.kind == "container") != (self.image is not None):
            missing = 'kind = "container"' if self.image else 'image = "NAME"'
            raise ValueError(f"a container also needs `{missing}`")
        return self


class Config(Record):
    """The contents of snowpr.toml."""

    repo: str | None = None
    """The repository, relative to this file. The benchmark then lives beside the file. The default
    is the repository that the file is in."""
    customize: str | None = None
    """A folder of files that replace SnowPR's own rules, prompts and templates."""
    checklist: str | None = None
    """A file of concerns on which every task's trials are scored."""
    paths: Paths = Paths()
    mining: Mining = Mining()
    areas: dict[str, Patterns] = {}
    """The gitignore patterns of each area, by its name. By default areas come from CODEOWNERS."""
    github: GitHub = GitHub()
    forge: ForgeSettings = ForgeSettings()
    tests: Tests = Tests()
    bazel: Bazel = Bazel()
    services: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Service] = {}
    sandbox: Sandbox = Sandbox()
    llm: Llm = Llm()
    agents: dict[Name, Agent] = {}
    prove: Prove = Prove()
    harden: Harden = Harden()
    prices: dict[str, Price] = {}

    @model_validator(mode="after")
    def _stages_have_known_agents(self) -> Self:
        tables = {"llm": self.llm} | {
            f"llm.{role}": getattr(self.llm, role) for role in get_args(ModelRole)
        }
        named = {"harden": self.harden.agent} | {key: llm.agent for key, llm in tables.items()}
        for table, name in named.items():
            if name in BASELINES:
                raise ValueError(f"{table}.agent: `{name}` has no model, so it can answer nothing")
            if name and name not in self.agents:
                known = f". There are: {', '.join(self.agents)}" if self.agents else ""
                raise ValueError(f"{table}.agent: there is no [agents.{name}]{known}")
        return self

    @model_validator(mode="after")
    def _hardened_tests_have_a_reader(self) -> Self:
        """With no model for the second readings, a fresh start of the same agent gives them."""
        if not self.harden.agent or self.llm.of("verifier").model:
            return self
        verifier = self.llm.verifier.replace(agent=self.harden.agent)
        return self.replace(llm=self.llm.replace(verifier=verifier))


def load_config(path: Path) -> Config:
    if not path.exists():
        return Config()
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as error:
        # A misspelt key also makes the right one missing.
        fault = min(error.errors(), key=lambda fault: fault["type"] == "missing")
        key = ".".join(place := [*map(str, fault["loc"])])
        if fault["type"] == "extra_forbidden":
            raise InputError(f"{path} has the unknown key `{key}`.", _suggest(place)) from error
        if fault["type"] == "tuple_type":
            form = f"[[{key}]]" if key == "tests.suites" else '["…"]'
            message = f"{path} is wrong at {key}: it must be a list."
            raise InputError(message, f"Write it as {form}.") from error
        raise InputError(
            f"{path} is wrong at {first_validation_error(error)}.", "Correct it."
        ) from error


def _suggest(place: list[str]) -> str:
    """Returns a remedy for an unknown key, which is given as its path through the tables."""
    if place[1:] and place[-1] in ("repo", "customize", "checklist"):
        return f"`{place[-1]}` belongs above the first [table]."
    key, known = ".".join(place), [*_keys(Config)]
    named: dict[str, type[Record]] = {"services": Service, "agents": Agent, "prices": Price}
    if place[0] in named:
        known = [*_keys(named[place[0]], f"{place[0]}.{place[1]}.")]
    if place[0] in named and place[-1][:1].isdigit():
        return f'A name with a dot needs quotes, as in [{place[0]}."{".".join(place[1:3])}"].'
    if key.startswith("tests.suites."):
        known = [*_keys(PlacedSuite, f"{key.rpartition('.')[0]}.")]
    name = key.rpartition(".")[2]
    name = _LIKELY_MEANT.get(name, name) if place[0] in ("llm", "agents") else name
    misplaced = [known_key for known_key in known if known_key.rpartition(".")[2] == name]
    nearest = misplaced or get_close_matches(key.lower(), known, n=1, cutoff=0)
    return f"The nearest known key is `{nearest[0]}`."


def _keys(table: type[Record], prefix: str = "") -> Iterator[str]:
    for name, field in table.model_fields.items():
        yield prefix + name
        if isinstance(field.default, Record):
            yield from _keys(type(field.default), f"{prefix}{name}.")
