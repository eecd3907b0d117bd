"""[agents.NAME] and [prices.MODEL]."""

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
    extends: str | None = None
    harness: str = "command"
    model: str | None = None
    command: Words = ()
    program: str | None = None
    options: Words = ()
    timeout: Seconds = 3600

    hosts: tuple[Annotated[str, AfterValidator(_host)], ...] | None = None
    variables: tuple[Annotated[str, AfterValidator(variable_name)], ...] | None = None
    """Like `hosts`, None leaves it to the harness."""
    env: Variables = {}
    readable: tuple[str, ...] = ()
    home: Files = {}

    preamble: str = ""
    variant: str = MAIN
    add: Files = {}
    remove: Patterns = ()
    skills: tuple[str, ...] = ()

    mode: Literal["code", "repl"] = "code"
    steps: PositiveInt = 100
    tokens: PositiveInt = 5_000_000
    llm: Endpoint = Endpoint()

    def over(self, parent: "Agent") -> "Agent":
        own = {key: getattr(self, key) for key in self.model_fields_set}
        own["llm"] = self.llm.over(parent.llm)
        return parent.replace(**own | {"extends": None})


class Price(Record):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None
    cache_write: Dollars | None = None
    """Like `cached`, None is the price of `input`."""
