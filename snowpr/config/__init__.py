"""snowpr.toml. Every key is optional, and an unknown one is an error."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from snowpr.config.agents import Agent, Name, Price
from snowpr.config.llm import Llm
from snowpr.config.suites import PlacedSuite, Tests
from snowpr.config.values import LOOPBACK, Patterns, Seconds, Variables
from snowpr.errors import InputError
from snowpr.records.base import Record
from snowpr.storage.files import first_fault, read_toml

_MEANT = {
    "api_key": "key_variable",
    "key": "key_variable",
    "adversary": "auditor",
    "audit": "auditor",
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


Flags = tuple[Annotated[str, AfterValidator(_flag)], ...]
Word = Annotated[str, AfterValidator(_with_placeholders)]
Line = Annotated[tuple[Word, ...], Field(min_length=1)]


class Paths(Record):
    tests: Patterns = ()
    source: Patterns = ()
    ignore: Patterns = ()


class Mining(Record):
    branch: str | None = None
    languages: tuple[str, ...] = ()
    paths: Patterns = ()
    areas: tuple[str, ...] = ()
    strict: bool = False
    disable: tuple[Literal["revert", "later-reverted", "duplicate", "sweep"], ...] = ()
    max_files: PositiveInt | None = None
    max_file_bytes: PositiveInt | None = None


class GitHub(Record):
    fetch: bool = False
    url: Annotated[str, AfterValidator(_server)] | None = None
    repository: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")] | None = None
    token_variable: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None


class Bazel(Record):
    binary: str | None = None
    flags: Flags = ()
    startup_flags: Flags = ()
    build_timeout: Seconds = 3600
    warm_up: tuple[Annotated[str, AfterValidator(_target_pattern)], ...] | None = None
    remote_executor: Annotated[str, AfterValidator(_farm)] | None = None
    instance_name: str | None = None
    headers: dict[Annotated[str, Field(pattern=r"^[\w.-]+$")], str] = {}
    credential_helper: str | None = None
    exec_properties: dict[str, str] = {}

    @property
    def plain_flags(self) -> list[str]:
        """Without each `--config`, which only some of Bazel's commands may know."""
        return [one for one in self.flags if not one.startswith("--config=")]

    @property
    def build_flags(self) -> list[str]:
        """Without those that may hold secrets: for a farm or a dashboard, or with a password."""
        local = (flag for flag in self.flags if not flag.startswith(("--remote_", "--bes_")))
        return [flag for flag in local if not re.search(r"https?://[^/]*@", flag)]


class Service(Record):
    start: Line
    ready: Line
    env: Variables = {}
    paths: Patterns = ()
    timeout: Seconds = 60


class Sandbox(Record):
    kind: Literal["auto", "bubblewrap", "container", "none"] = "auto"
    image: Annotated[str, Field(pattern=r"^\w\S*$")] | None = None
    engine: Literal["podman", "docker"] | None = None
    network: bool = False
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    memory_mb: int = Field(default=8000, ge=50, le=10**9)
    output_mb: int = Field(default=1000, ge=1, le=10**9)

    @model_validator(mode="after")
    def _image_goes_with_container(self) -> Self:
        if (self.kind == "container") != (self.image is not None):
            missing = 'kind = "container"' if self.image else 'image = "NAME"'
            raise ValueError(f"a container also needs `{missing}`")
        return self


class Config(Record):
    repo: str | None = None
    customize: str | None = None
    checklist: str | None = None
    paths: Paths = Paths()
    mining: Mining = Mining()
    areas: dict[str, Patterns] = {}
    github: GitHub = GitHub()
    tests: Tests = Tests()
    bazel: Bazel = Bazel()
    services: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Service] = {}
    sandbox: Sandbox = Sandbox()
    llm: Llm = Llm()
    agents: dict[Name, Agent] = {}
    prices: dict[str, Price] = {}


def load_config(path: Path) -> Config:
    if not path.exists():
        return Config()
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as error:
        # A misspelt key also makes the right one missing.
        fault = min(error.errors(), key=lambda one: one["type"] == "missing")
        key = ".".join(place := [*map(str, fault["loc"])])
        if fault["type"] == "extra_forbidden":
            raise InputError(f"{path} has the unknown key `{key}`.", _suggest(place)) from error
        if fault["type"] == "tuple_type":
            form = f"[[{key}]]" if key == "tests.suites" else '["…"]'
            message = f"{path} is wrong at {key}: it must be a list."
            raise InputError(message, f"Write it as {form}.") from error
        raise InputError(f"{path} is wrong at {first_fault(error)}.", "Correct it.") from error


def _suggest(place: list[str]) -> str:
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
    name = _MEANT.get(name, name) if place[0] in ("llm", "agents") else name
    misplaced = [other for other in known if other.rpartition(".")[2] == name]
    nearest = misplaced or get_close_matches(key.lower(), known, n=1, cutoff=0)
    return f"The nearest known key is `{nearest[0]}`."


def _keys(table: type[Record], prefix: str = "") -> Iterator[str]:
    for name, field in table.model_fields.items():
        yield prefix + name
        if isinstance(field.default, Record):
            yield from _keys(type(field.default), f"{prefix}{name}.")
