"""snowpr.toml. Every key is optional, and an unknown one is an error."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from snowpr.errors import InputError
from snowpr.home.files import first_fault, read_toml
from snowpr.records.base import Record


def _pattern(text: str) -> str:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([text])
    except ValueError as error:
        raise ValueError(f"{text!r} is not a gitignore pattern") from error
    return text


def _requirement(text: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        Requirement(text)
    except InvalidRequirement as error:
        raise ValueError(f"{text!r} is not a requirement such as 'pytest>=8'") from error
    return text


def _server(url: str) -> str:
    parts = urlsplit(url)
    is_private = parts.scheme == "https" or parts.hostname in ("127.0.0.1", "localhost", "::1")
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


def _as_script(words: object) -> object:
    """A list is a program and its arguments. In it only the placeholders stay unquoted."""
    if not (isinstance(words, list | tuple) and all(isinstance(one, str) for one in words)):
        return words

    def quoted(word: str) -> str:
        parts = re.split(rf"(\{{(?:{'|'.join(PLACEHOLDERS)})\}})", word)
        pieces = (one if index % 2 else shlex.quote(one) for index, one in enumerate(parts) if one)
        return "".join(pieces) or "''"

    return " ".join(map(quoted, words))


def _script(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("it must be a command")
    quotes = re.findall(r"""\\.|"(?:\\.|[^"\\])*"|('[^']*')""", text)
    for name in (one for one in PLACEHOLDERS if f"{{{one}}}" in "".join(quotes)):
        raise ValueError(f"{{{name}}} needs no quotes, and cannot stand inside single ones")
    for name in re.findall(r"(?<!\$)\{(\w+)\}", text):
        if name not in PLACEHOLDERS and (near := get_close_matches(name, PLACEHOLDERS, cutoff=0.8)):
            raise ValueError(f"{{{name}}} is no placeholder, but {{{near[0]}}} is")
    return text


def scripts_of(command: str) -> list[str]:
    """The paths that stand as a program, or right after an interpreter."""
    started = r"(?m)(?:^|[;&|(]|\b(?:\w{0,2}sh|python[\d.]*|node|ruby|perl|php) )\s*(?:\w+=\S* +)*"
    return [posixpath.normpath(one) for one in re.findall(rf"{started}(?=([\w./-]+))", command)]


def _inside(path: str) -> str:
    plain = posixpath.normpath(path)
    if plain.split("/")[0] in ("", ".."):
        raise ValueError(f"{path!r} must be a path inside the repository, such as 'tools'")
    return "" if plain == "." else plain


PLACEHOLDERS = ("files", "units", "report", "folder", "module", "packages", "output", "options")

Script = Annotated[str, AfterValidator(_script), BeforeValidator(_as_script)]
Inside = Annotated[str, AfterValidator(_inside)]
Patterns = tuple[Annotated[str, AfterValidator(_pattern)], ...]
Variables = dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], str]
Flags = tuple[Annotated[str, AfterValidator(_flag)], ...]
Word = Annotated[str, AfterValidator(_with_placeholders)]
Line = Annotated[tuple[Word, ...], Field(min_length=1)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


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


class Suite(Record):
    """How tests are run."""

    runner: str | None = None
    command: Script | None = None
    build: Script | None = None
    setup: Script | None = None
    report: Inside | None = None
    files: Patterns = ()
    options: tuple[str, ...] = ()
    python: Annotated[str, Field(pattern=r"^3\.\d+$")] | None = None
    groups: tuple[str, ...] | None = None
    packages: tuple[Annotated[str, AfterValidator(_requirement)], ...] = ()
    env: Variables = {}


class PlacedSuite(Suite):
    path: Inside

    def scripts(self, tree: Container[str]) -> list[str]:
        """Those that its command starts. They steer the tests, so they are hidden with them."""
        paths = (posixpath.join(self.path, one) for one in scripts_of(self.command or ""))
        return [path for path in paths if path in tree]


class Tests(Suite):
    timeout: Seconds = 900
    suites: tuple[PlacedSuite, ...] = ()

    @model_validator(mode="after")
    def _suites_are_whole(self) -> Self:
        for path, count in Counter(one.path for one in self.suites).items():
            if count > 1:
                raise ValueError(f"two suites have the path {path or '.'!r}")
        for suite in map(self._settled, (None, *self.suites)):
            script = suite.command or ""
            if suite.runner == "command" and not script:
                raise ValueError("the runner `command` needs a `command`")
            if suite.runner == "command" and "{report}" not in script and not suite.report:
                raise ValueError(
                    "`command` must write JUnit XML to {report}, or `report` say where"
                )
            if suite.runner in ("pytest", "bazel") and (script or suite.setup or suite.build):
                raise ValueError(f"{suite.runner} takes no `command`, `build` or `setup`")
        return self

    def at(self, files: Sequence[str]) -> PlacedSuite:
        """The settings for these tests: those of the suite that holds the most of them."""
        owners = Counter(self.owner(path) for path in files)
        most = owners.most_common(1)[0][0] if owners else None
        return self._settled(next((one for one in self.suites if one.path == most), None))

    def owner(self, file: str) -> str | None:
        """The path of the innermost suite around a file."""
        around = (x.path for x in self.suites if not x.path or file.startswith(f"{x.path}/"))
        return max(around, key=len, default=None)

    def _settled(self, suite: PlacedSuite | None) -> PlacedSuite:
        """A suite with a runner or a command of its own takes only `env` from [tests]."""
        own = suite.model_dump(exclude_defaults=True) if suite else {"path": ""}
        shared = self.model_dump(exclude_defaults=True, exclude={"timeout", "suites"})
        fields = own if {"runner", "command"} & own.keys() else shared | own
        fields |= {"env": self.env | (suite.env if suite else {})}
        return PlacedSuite(**{"runner": "command" if "command" in fields else None, **fields})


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
        """Without those for a farm or a dashboard, which may hold secrets."""
        return [one for one in self.flags if not one.startswith(("--remote_", "--bes_"))]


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
    paths: Paths = Paths()
    mining: Mining = Mining()
    areas: dict[str, Patterns] = {}
    github: GitHub = GitHub()
    tests: Tests = Tests()
    bazel: Bazel = Bazel()
    services: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Service] = {}
    sandbox: Sandbox = Sandbox()


def load_config(path: Path) -> Config:
    if not path.exists():
        return Config()
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            raise InputError(f"{path} has the unknown key `{key}`.", _suggest(key)) from error
        if fault["type"] == "tuple_type":
            raise InputError(
                f"{path} is wrong at {key}: it must be a list.", 'Write it as ["…"].'
            ) from error
        raise InputError(f"{path} is wrong at {first_fault(error)}.", "Correct it.") from error


def _suggest(key: str) -> str:
    known = [*_keys(Config)]
    if key.startswith("services."):
        known = [*_keys(Service, f"{key.rpartition('.')[0]}.")]
    if key.startswith("tests.suites."):
        known = [*_keys(PlacedSuite, f"{key.rpartition('.')[0]}.")]
    misplaced = [other for other in known if other.split(".")[-1] == key.split(".")[-1]]
    nearest = misplaced or get_close_matches(key.lower(), known, n=1, cutoff=0)
    return f"The nearest known key is `{nearest[0]}`."


def _keys(table: type[Record], prefix: str = "") -> Iterator[str]:
    for name, field in table.model_fields.items():
        yield prefix + name
        if isinstance(field.default, Record):
            yield from _keys(type(field.default), f"{name}.")
