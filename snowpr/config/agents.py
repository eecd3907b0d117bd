"""[agents.NAME], [prove], [harden] and [prices.MODEL]."""

import posixpath
import re
from difflib import get_close_matches
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from snowpr.config.llm import Endpoint, variable_name
from snowpr.config.values import LOOPBACK, Patterns, Seconds, Variables
from snowpr.records.base import Record
from snowpr.records.review import MAIN

BASELINES = ("reference", "noop")
PLACEHOLDERS = ("instruction", "prompt", "workspace", "model", "root", "usage", "trajectory")
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_HOST = re.compile(r"((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:]+\])(:(?P<port>\d{1,5}))?", re.ASCII)


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.+-]{0,79}", name, re.ASCII):
        raise ValueError("a name has up to 80 letters, digits and marks of . _ + -")
    if name in BASELINES:
        raise ValueError(f"the name `{name}` is taken by an agent that SnowPR brings")
    return name


def _word(word: str) -> str:
    if "\0" in word:
        raise ValueError("a command cannot hold a NUL")
    # One with spaces is a script, whose braces are its own.
    for name in () if " " in word else PLACEHOLDER.findall(word):
        if name not in PLACEHOLDERS and (near := get_close_matches(name, PLACEHOLDERS, 1, 0.75)):
            raise ValueError(f"{{{name}}} is no placeholder, and {{{near[0]}}} is")
    return word


def _host(host: str) -> str:
    match = _HOST.fullmatch(host := host.strip().lower())
    if not match or not 0 < int(match["port"] or 1) < 2**16:
        raise ValueError(f"{host!r} is not like api.example.com, *.example.com or 127.0.0.1:8000")
    if host.strip("[]") in LOOPBACK:
        raise ValueError(f"{host} needs a port, as in {host}:8000")
    return host


def _inside(path: str) -> str:
    parts = (plain := posixpath.normpath(path)).split("/")
    if parts[0] in ("", ".", "..", "~") or ".git" in parts or "\0" in path:
        raise ValueError(f"{path!r} is not a relative path such as AGENTS.md")
    return plain


Name = Annotated[str, AfterValidator(_name)]
Words = tuple[Annotated[str, AfterValidator(_word)], ...]
Files = dict[Annotated[str, AfterValidator(_inside)], str]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Agent(Record):
    """A harness and a model, with the context that they get."""

    extends: str | None = None
    """Another agent to start from. A key that is given here replaces that agent's whole value."""
    harness: str = "command"
    """`command`, `builtin`, a preset such as `claude-code`, a solver, or one from a plug-in."""
    model: str | None = None
    """The model's name, as the harness and `[prices]` know it."""
    command: Words = ()
    """The program and its arguments. With a preset, it replaces the whole command line."""
    program: str | None = None
    """Another program for a preset to start."""
    options: Words = ()
    """More arguments for a preset's program."""
    timeout: Seconds = 3600
    """Seconds for one trial. Making the workspace and waiting for a turn do not count."""

    hosts: tuple[Annotated[str, AfterValidator(_host)], ...] | None = None
    """What it may reach: `api.example.com` or `*.example.com` on ports 80 and 443, or a host with a
    port. The default is the preset's."""
    variables: tuple[Annotated[str, AfterValidator(variable_name)], ...] | None = None
    """The names of your environment variables that it gets. Their values are blanked in everything
    that is kept. The default is the preset's."""
    env: Variables = {}
    """More environment variables, with their values."""
    readable: tuple[str, ...] = ()
    """More files and folders that it may read."""
    home: Files = {}
    """Files and folders to copy into its empty home, as `{ TARGET = SOURCE }`."""

    preamble: str = ""
    """Text that goes before the task's description."""
    variant: str = MAIN
    """The description that it gets. Tasks without that variant are left out."""
    add: Files = {}
    """Files and folders to put into its workspace, as `{ TARGET = SOURCE }`. Together with
    `skills`, up to 1,000 files and 20 MB."""
    remove: Patterns = ()
    """Gitignore patterns of files to take out of its workspace."""
    skills: tuple[str, ...] = ()
    """Folders with a `SKILL.md`. They go where the harness looks for skills, or else the
    instruction points to them."""

    mode: Literal["code", "repl"] = "code"
    """For `builtin`. `code` offers each operation as a tool, and `repl` offers one persistent
    Python tool in which the operations are functions."""
    steps: PositiveInt = 100
    """For `builtin` and the solvers, the most replies of the model."""
    tokens: PositiveInt = 5_000_000
    """For `builtin` and the solvers, the input and output tokens after which it stops."""
    llm: Endpoint = Endpoint()
    """For `builtin` and the solvers, the model's server. It takes the keys of `[llm]`, and inherits
    those that it leaves out."""

    def over(self, parent: "Agent") -> "Agent":
        own = {key: getattr(self, key) for key in self.model_fields_set}
        own["llm"] = self.llm.over(parent.llm)
        return parent.replace(**own | {"extends": None})


class Prove(Record):
    """The agents that solve each task blind, to show that it is fair."""

    agents: tuple[str, ...] = ()
    """Names under `[agents]`. With any, `build` proves its tasks too."""
    trials: int = Field(default=2, ge=1, le=100)
    """Trials of each task by each agent."""


class Harden(Record):
    """The agent that finds the defects of passing solutions, and writes a test for each."""

    agent: str | None = None
    """A name under `[agents]`. It also gives the second readings, if `[llm]` names no model."""
    rounds: int = Field(default=2, ge=1, le=4)
    """The most rounds for one task, up to 4. Each after the first studies a fresh solution."""


class Price(Record):
    """What a model costs, in dollars for a million tokens."""

    input: Dollars
    """The price of input that is not cached."""
    output: Dollars
    """The price of output."""
    cached: Dollars | None = None
    """The price of input that is read from the cache. The default is that of `input`."""
    cache_write: Dollars | None = None
    """The price of input that is written to the cache. The default is that of `input`."""
