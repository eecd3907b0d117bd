"""runners/NAME/preset.toml: what a test tool's projects look like, and the commands that run it.

runners/command/preset.toml explains each key.
"""

import re
from typing import Literal

from snowpr.records.base import Record
from snowpr.storage.data import DataFiles


class Marker(Record):
    """A file that shows where a project is. `holding` is a regex for its text."""

    name: str
    holding: str = ""
    outermost: bool = False


class Program(Record):
    """A program that the tool needs: scripts that find it, and advice on how to `install` it."""

    homes: str
    version: str
    install: str
    variable: str = ""
    exact: bool = False


class Rewrite(Record):
    """A regex replacement in build files."""

    files: tuple[str, ...]
    pattern: re.Pattern[str]
    by: str = ""


class Avoid(Record):
    """How the tool's command line names the cases to leave out."""

    each: str = ""
    join: str | None = None
    escape: bool = False


class Remedy(Record):
    """Advice for the user, for a log that matches the pattern."""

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
        advice = (remedy.says for remedy in self.remedies if remedy.pattern.search(log))
        return next(advice, "Read the log. [tests] in snowpr.toml sets `options` and `command`.")

    def cause(self, log: str) -> str:
        """Returns the line of the log that most likely says why a command failed."""
        log = strip_colour(log)
        lines = (match[1] for regex in (*self.causes, _ERROR) if (match := regex.search(log)))
        return " ".join(next(lines, log.strip().rpartition("\n")[2]).split())


_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ERROR = re.compile(r"(?im)^(.{0,300}?(\berror\b|Error:|not found$).*)")


def strip_colour(log: str) -> str:
    return _COLOUR.sub("", log)


def load_preset(data: DataFiles, name: str) -> Preset:
    preset = data.record(f"runners/{name}/preset.toml", Preset).replace(name=name)
    if not preset.extends:
        return preset
    overrides = {key: getattr(preset, key) for key in preset.model_fields_set}
    parent = load_preset(data, preset.extends)
    return parent.replace(**overrides | {"programs": preset.programs | parent.programs})
