"""[tests] and [[tests.suites]]: how the tests of each folder are run."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Container, Sequence
from difflib import get_close_matches
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from snowpr.config.values import Patterns, Seconds, Variables
from snowpr.records.base import Record


def _requirement(text: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        Requirement(text)
    except InvalidRequirement as error:
        raise ValueError(f"{text!r} is not a requirement such as 'pytest>=8'") from error
    return text


def _as_script(words: object) -> object:
    """Turns a list of a program and its arguments into a script, quoting all but placeholders."""
    if not (isinstance(words, list | tuple) and all(isinstance(word, str) for word in words)):
        return words
    if len(words) == 1 and " " in words[0]:
        raise ValueError("a list has one item for each word, and a whole line needs no list")

    def quoted(word: str) -> str:
        parts = re.split(rf"(\{{(?:{'|'.join(PLACEHOLDERS)})\}})", word)
        pieces = (
            part if index % 2 else shlex.quote(part) for index, part in enumerate(parts) if part
        )
        return "".join(pieces) or "''"

    return " ".join(map(quoted, words))


def _script(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("it must be a command")
    quotes = re.findall(r"""\\.|"(?:\\.|[^"\\])*"|('[^']*')""", text)
    for name in (name for name in PLACEHOLDERS if f"{{{name}}}" in "".join(quotes)):
        raise ValueError(f"{{{name}}} needs no quotes, and cannot stand inside single ones")
    for name in re.findall(r"(?<!\$)\{(\w+)\}", text):
        if name not in PLACEHOLDERS and (near := get_close_matches(name, PLACEHOLDERS, cutoff=0.8)):
            raise ValueError(f"{{{name}}} is no placeholder, but {{{near[0]}}} is")
    return text


def scripts_of(command: str) -> list[str]:
    """Returns the paths that a command runs as a program, or gives to an interpreter."""
    started = r"(?m)(?:^|[;&|(]|\b(?:\w{0,2}sh|python[\d.]*|node|ruby|perl|php) )\s*(?:\w+=\S* +)*"
    return [posixpath.normpath(path) for path in re.findall(rf"{started}(?=([\w./-]+))", command)]


def _inside(path: str) -> str:
    plain = posixpath.normpath(path.replace("\\", "/"))
    if plain.split("/")[0] in ("", ".."):
        raise ValueError(f"{path!r} must be a path inside the repository, such as 'tools'")
    return "" if plain == "." else plain


PLACEHOLDERS = ("files", "units", "report", "folder", "module", "packages", "output", "options")

Script = Annotated[str, AfterValidator(_script), BeforeValidator(_as_script)]
RelativePath = Annotated[str, AfterValidator(_inside)]


class Suite(Record):
    """How tests are run."""

    runner: str | None = None
    """The runner's name, such as `pytest` or `maven`. By default it is detected."""
    command: Script | None = None
    """Runs tests and writes JUnit XML. Like `build` and `setup`, it is a shell script or a list of
    words.

    With `{files}` it is started once for each test file, and
    without it all tests are one unit."""
    build: Script | None = None
    """Runs before each test command and before a runner's own build, outside the tests' time
    limits. Generate code here."""
    setup: Script | None = None
    """Installs third-party packages into `{packages}` or the checkout. Every run gets a copy of
    what it leaves. It sees your source files empty, so that it cannot build the fix."""
    report: RelativePath | None = None
    """A glob for the XML, if the command cannot write to `{report}`."""
    files: Patterns = ()
    """Gitignore patterns of the test files, if their names do not have `test` or `spec`."""
    options: tuple[str, ...] = ()
    """More arguments for the test tool, such as `-Pci`. They are not for pytest or Bazel."""
    python: Annotated[str, Field(pattern=r"^3\.\d+$")] | None = None
    """A minor version such as `"3.12"`. By default it is chosen for each commit."""
    groups: tuple[str, ...] | None = None
    """The Python extras, dependency groups and requirements files to install, by name. By default
    they are chosen for each commit."""
    packages: tuple[Annotated[str, AfterValidator(_requirement)], ...] = ()
    """More Python requirements. They override the project's versions of the same packages."""
    env: Variables = {}
    """Environment variables for the tests. They are stored in tasks, so put no secret here."""


class PlacedSuite(Suite):
    """A folder with a runner or settings of its own."""

    path: RelativePath
    """The folder, from the top of the repository."""

    @property
    def fault(self) -> str | None:
        if self.runner in ("pytest", "bazel", "dbt") and (self.command or self.setup or self.build):
            return f"{self.runner} takes no `command`, `build` or `setup`"
        if self.runner == "command" and not self.command:
            return "the runner `command` needs a `command`"
        if self.runner == "command" and "{report}" not in str(self.command) and not self.report:
            return "`command` must write JUnit XML to {report}, or `report` say where"
        return None

    def scripts(self, tree: Container[str]) -> list[str]:
        """Returns the scripts that its command starts, which are hidden with the tests."""
        paths = (posixpath.join(self.path, script) for script in scripts_of(self.command or ""))
        return [path for path in paths if path in tree]


class Tests(Suite):
    """Says how the repository's tests are run."""

    timeout: Seconds = 900
    """Seconds for the first run of a task's tests, and for a set-up, a build or a static check.
    Under pytest one case may take a fifth of that."""
    regression_seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 300
    """The most time that a task's existing tests may take with the real fix, over all suites."""
    suites: tuple[PlacedSuite, ...] = ()

    @model_validator(mode="after")
    def _suites_are_whole(self) -> Self:
        for path, count in Counter(suite.path for suite in self.suites).items():
            if count > 1:
                raise ValueError(f"two suites have the path {path or '.'!r}")
        for suite in map(self._with_defaults, (None, *self.suites)):
            if fault := suite.fault:
                raise ValueError(f"in the suite {suite.path}, {fault}" if suite.path else fault)
        return self

    def at(self, files: Sequence[str]) -> PlacedSuite:
        """Returns the settings for these test files: those of the suite with the most of them."""
        owners = Counter(self.owner(path) for path in files)
        most = owners.most_common(1)[0][0] if owners else None
        return self._with_defaults(
            next((suite for suite in self.suites if suite.path == most), None)
        )

    def owner(self, file: str) -> str | None:
        """Returns the path of the innermost suite around a file."""
        around = (
            suite.path
            for suite in self.suites
            if not suite.path or file.startswith(f"{suite.path}/")
        )
        return max(around, key=len, default=None)

    def _with_defaults(self, suite: PlacedSuite | None) -> PlacedSuite:
        """Fills in a suite from [tests]. One with its own runner or command takes only `env`."""
        own = suite.model_dump(exclude_defaults=True) if suite else {"path": ""}
        shared = self.model_dump(exclude_defaults=True, include=set(Suite.model_fields))
        fields = own if {"runner", "command"} & own.keys() else shared | own
        fields |= {"env": self.env | (suite.env if suite else {})}
        return PlacedSuite(**{"runner": "command" if "command" in fields else None, **fields})
