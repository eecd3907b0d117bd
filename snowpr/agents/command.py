"""Harnesses that are a program. Each is a preset in the folder harnesses/."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from snowpr.agents import AgentContext, Traits
from snowpr.agents.events import Reader, opened
from snowpr.agents.programs import Program, find_program
from snowpr.agents.result import AgentResult
from snowpr.config.agents import PLACEHOLDER, Agent
from snowpr.records.base import Record
from snowpr.records.run import headline
from snowpr.sandbox import Exit
from snowpr.storage.data import DataFiles

# The sandbox keeps only the end of what is printed, and mixes the two streams.
_REDIRECT = 'from=$1 to=$2; shift 2; exec "$@" <"$from" >"$to/stdout" 2>"$to/stderr"'
_MAX_LOG_BYTES = 20_000_000
_CANNOT_START = (126, 127)
_TRY_LATER = 75
_READABLE_HINT = (
    "It runs in the workspace, and of your files it sees only those in `readable`, "
    "or that a word of its command names, as {root}/agent.py does"
)


class Preset(Traits):
    """The contents of harnesses/NAME.toml."""

    program: str = ""
    arguments: tuple[str, ...] = ()
    """`{options}` stands for those of the definition."""
    reads_stdin: bool = True
    reader: str


class Complaints(Record):
    """Patterns that tell from an error message why an agent stopped."""

    context: re.Pattern[str]
    outage: re.Pattern[str]
    unseen: re.Pattern[str]


class CommandHarness:
    """Starts a program in the sandbox, and reads the events that it prints."""

    def __init__(self, name: str = "command", data_folder: Path | None = None) -> None:
        """A plug-in gives the folder in its package that holds harnesses/NAME.toml."""
        self._name = name
        self._data_folder = data_folder

    def traits(self, data: DataFiles) -> Preset:
        preset = data.with_plugin(self._data_folder).record(f"harnesses/{self._name}.toml", Preset)
        keys = ("command", "options", "program") if preset.program else ("command", "options")
        return preset.replace(keys=keys)

    def lacks(self, agent: Agent, data: DataFiles) -> str | None:
        if not (words := self._words(agent, data))[0]:
            return "a `command`, or another `harness`"
        return "a `model`" if not agent.model and any("{model}" in word for word in words) else None

    def work(self, context: AgentContext) -> AgentResult:
        preset, words = self.traits(context.data), self._words(context.agent, context.data)
        name, *arguments = (_filled(word, context) for word in words)
        if not (program := _program(name, context)):
            complaint = f"{name} is not installed, or is not a program."
            return AgentResult(ending="crashed", complaint=complaint)
        given = str(context.instruction) if preset.reads_stdin else os.devnull
        line = ["sh", "-c", _REDIRECT, "sh", given, str(context.output), *program.start, *arguments]
        with context.enter([*program.readable, *context.files.values()]) as shell:
            ended = shell.run(line, context.timeout)
        read: Reader = resolve_name(preset.reader)
        result = read(context.output)
        result.logs = {
            f"{stream}.log": _log(context.output / stream) for stream in ("stdout", "stderr")
        }
        complaints = context.data.record("harnesses/complaints.toml", Complaints)
        _classify_ending(result, ended, complaints, is_preset=bool(preset.program))
        return result

    def _words(self, agent: Agent, data: DataFiles) -> Sequence[str]:
        if agent.command:
            return (*agent.command, *agent.options)
        preset = self.traits(data)
        parts = (
            agent.options if argument == "{options}" else (argument,)
            for argument in preset.arguments
        )
        return (agent.program or preset.program, *(word for part in parts for word in part))


def _filled(word: str, context: AgentContext) -> str:
    """Fills in the placeholders of one word of the command."""
    if word in context.files:
        flag = word.partition("=")[0] + "=" if word.startswith("--") else ""
        return flag + str(context.files[word])
    values = {
        "instruction": context.instruction,
        "prompt": context.instruction.read_text(encoding="utf-8").replace("\0", ""),
        "workspace": context.workspace,
        "model": context.agent.model,
        "root": context.root,
        "usage": context.output / "usage.json",
        "trajectory": context.output / "trajectory.json",
    }
    return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), word)


def _program(name: str, context: AgentContext) -> Program | None:
    if context.in_image:
        return Program([name], [])
    if os.sep not in name:
        return find_program(name)
    # A script that the repository has, and the benchmark's folder does not.
    places = (folder / Path(name).expanduser() for folder in (context.root, context.workspace))
    return next(filter(None, (find_program(os.path.normpath(place)) for place in places)), None)


def _classify_ending(
    result: AgentResult, ended: Exit, complaints: Complaints, is_preset: bool
) -> None:
    """Decides from the exit code and the last output how the attempt ended."""
    result.exit_code, result.seconds, complaint = ended.code, ended.seconds, result.complaint
    if ended.limit:
        result.ending = "timeout" if ended.limit == "time" else ended.limit
    elif result.ending == "finished" and (ended.code or complaint):
        result.ending = "crashed"
    printed = (result.logs["stderr.log"] or result.logs["stdout.log"])[-2000:]
    last = (printed.decode(errors="replace") or ended.output).strip().rpartition("\n")[2]
    if result.ending == "crashed":
        how = "could not be started" if ended.code in _CANNOT_START else f"exited with {ended.code}"
        result.complaint = headline(complaint) or f"It {how}: {headline(last)}".removesuffix(": ")
        if not result.has_worked and complaints.unseen.search(printed.decode(errors="replace")):
            result.complaint += f". {_READABLE_HINT}"
        if complaints.context.search(complaint) and not result.is_outage:
            result.ending = "context"
    if result.ending not in ("crashed", "timeout"):
        result.is_outage = False
    elif result.is_complaint_typed and complaints.outage.search(complaint):
        # At a timeout, it has spent its time on asking again.
        result.is_outage = True
    elif result.ending == "crashed":
        result.is_outage |= ended.code == _TRY_LATER
        # A preset's events hold its task and its tools' output.
        is_event = is_preset and not result.logs["stderr.log"] and last.endswith("}")
        last_words = complaint or ("" if is_event else last)
        result.outage_words = tuple(match[0] for match in complaints.outage.finditer(last_words))


def _log(path: Path) -> bytes:
    """Returns a log, or its start and its end if it is too long."""
    with opened(path) as file:
        if (size := os.fstat(file.fileno()).st_size) <= _MAX_LOG_BYTES:
            return file.read()
        start = file.read(_MAX_LOG_BYTES // 2)
        file.seek(-_MAX_LOG_BYTES // 2, os.SEEK_END)
        return b"%b\n[%d bytes are left out]\n%b" % (start, size - _MAX_LOG_BYTES, file.read())


ClaudeCode = partial(CommandHarness, "claude-code")
Codex = partial(CommandHarness, "codex")
CortexCode = partial(CommandHarness, "cortex-code")
Cursor = partial(CommandHarness, "cursor")
MiniSweAgent = partial(CommandHarness, "mini-swe-agent")
