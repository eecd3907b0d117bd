"""runners/NAME/preset.toml: what a test tool's projects look like, and the commands that run it.

runners/command/preset.toml explains each key.
"""

import re
from typing import Literal

from snowpr.records.base import Record
from snowpr.storage.data import Data


class Marker(Record):
    name: str
    holding: str = ""
    outermost: bool = False


class Program(Record):
    homes: str
    version: str
    install: str
    variable: str = ""
    exact: bool = False


class Rewrite(Record):
    files: tuple[str, ...]
    pattern: re.Pattern[str]
    by: str = ""


class Avoid(Record):
    each: str = ""
    join: str | None = None
    escape: bool = False


class Remedy(Record):
    pattern: re.Pattern[str]
    says: str


class Preset(Record):
    name: str = ""
    extends: str = ""
    tool: str = "snowpr.runners.command.tool:Tool"
    languages: tuple[str, ...] = ()
    parallel: bool = False

    markers: tuple[Marker, ...] = ()
    roots: tuple[Marker, ...] = ()
    files: tuple[str, ...] = ()
    build_files: tuple[str, ...] = ()
    locks: tuple[str, ...] = ()
    mixed: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()

    programs: dict[str, Program] = {}
    setup: str = ""
    fetches_base: bool = False
    hollow: bool = False
    installs: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    words: dict[str, tuple[str, ...]] = {}

    variables: dict[str, str] = {}
    prepare: str = ""
    listing: str = ""
    build: str = ""
    command: str = ""
    starts: str = ""
    batches: bool = False
    lingers: bool = False
    keep: tuple[str, ...] = ()
    avoid: Avoid = Avoid()

    report: str = ""
    format: Literal["junit", "jest", "go", "libtest"] = "junit"
    always_reports: bool = True
    causes: tuple[re.Pattern[str], ...] = ()
    offline: re.Pattern[str] | None = None
    remedies: tuple[Remedy, ...] = ()
    launchers: dict[str, str] = {}

    def remedy(self, log: str) -> str:
        fitting = (one.says for one in self.remedies if one.pattern.search(log))
        return next(fitting, "Read the log. [tests] in snowpr.toml sets `options` and `command`.")

    def cause(self, log: str) -> str:
        """The line that most likely says why."""
        log = plain(log)
        found = (match[1] for one in (*self.causes, _ERROR) if (match := one.search(log)))
        return " ".join(next(found, log.strip().rpartition("\n")[2]).split())


_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ERROR = re.compile(r"(?im)^(.{0,300}?(\berror\b|Error:|not found$).*)")


def plain(log: str) -> str:
    return _COLOUR.sub("", log)


def load_preset(data: Data, name: str) -> Preset:
    own = data.record(f"runners/{name}/preset.toml", Preset).replace(name=name)
    if not own.extends:
        return own
    given = {key: getattr(own, key) for key in own.model_fields_set}
    shared = load_preset(data, own.extends)
    return shared.replace(**given | {"programs": own.programs | shared.programs})
