"""Harnesses that are a program. Each is a preset in the folder harnesses/."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from snowpr.agents import Post, Traits
from snowpr.agents.account import Account
from snowpr.agents.events import Reader, opened
from snowpr.agents.programs import Program, find_program
from snowpr.config.agents import PLACEHOLDER, Agent
from snowpr.home.data import Data
from snowpr.records.base import Record
from snowpr.records.run import headline
from snowpr.sandbox import Exit

# The sandbox keeps only the end of what is printed, and mixes the two streams.
_REDIRECT = 'from=$1 to=$2; shift 2; exec "$@" <"$from" >"$to/stdout" 2>"$to/stderr"'
_LONGEST_LOG = 20_000_000
_CANNOT_START = (126, 127)
_TRY_LATER = 75
_UNSEEN = (
    "It runs in the workspace, and of your files it sees only those in `readable`, "
    "or that a word of its command names, as {root}/agent.py does"
)


class Preset(Traits):
    program: str = ""
    arguments: tuple[str, ...] = ()
    """`{options}` stands for those of the definition."""
    reads_stdin: bool = True
    reader: str


class Complaints(Record):
    context: re.Pattern[str]
    outage: re.Pattern[str]
    unseen: re.Pattern[str]


class CommandHarness:
    def __init__(self, name: str = "command") -> None:
        self._name = name

    def traits(self, data: Data) -> Preset:
        preset = data.record(f"harnesses/{self._name}.toml", Preset)
        return preset.replace(keys=("command", "options", *["program"] * bool(preset.program)))

    def lacks(self, agent: Agent, data: Data) -> str | None:
        if not (words := self._words(agent, data))[0]:
            return "a `command`, or another `harness`"
        return "a `model`" if not agent.model and any("{model}" in one for one in words) else None

    def work(self, post: Post) -> Account:
        preset, words = self.traits(post.data), self._words(post.agent, post.data)
        name, *arguments = (_filled(word, post) for word in words)
        if not (program := _program(name, post)):
            complaint = f"{name} is not installed, or is not a program."
            return Account(ending="crashed", complaint=complaint)
        given = str(post.instruction) if preset.reads_stdin else os.devnull
        line = ["sh", "-c", _REDIRECT, "sh", given, str(post.output), *program.start, *arguments]
        with post.enter([*program.readable, *post.files.values()]) as shell:
            ended = shell.run(line, post.timeout)
        read: Reader = resolve_name(preset.reader)
        account = read(post.output)
        account.logs = {f"{one}.log": _log(post.output / one) for one in ("stdout", "stderr")}
        complaints = post.data.record("harnesses/complaints.toml", Complaints)
        _settle(account, ended, complaints, is_preset=bool(preset.program))
        return account

    def _words(self, agent: Agent, data: Data) -> Sequence[str]:
        if agent.command:
            return (*agent.command, *agent.options)
        preset = self.traits(data)
        parts = (agent.options if one == "{options}" else (one,) for one in preset.arguments)
        return (agent.program or preset.program, *(word for part in parts for word in part))


def _filled(word: str, post: Post) -> str:
    if word in post.files:
        flag = word.partition("=")[0] + "=" if word.startswith("--") else ""
        return flag + str(post.files[word])
    values = {
        "instruction": post.instruction,
        "prompt": post.instruction.read_text(encoding="utf-8").replace("\0", ""),
        "workspace": post.workspace,
        "model": post.agent.model,
        "root": post.root,
        "usage": post.output / "usage.json",
        "trajectory": post.output / "trajectory.json",
    }
    return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), word)


def _program(name: str, post: Post) -> Program | None:
    if post.in_image:
        return Program([name], [])
    if os.sep not in name:
        return find_program(name)
    # A script that the repository has, and the benchmark's folder does not.
    places = (folder / Path(name).expanduser() for folder in (post.root, post.workspace))
    return next(filter(None, (find_program(os.path.normpath(one)) for one in places)), None)


def _settle(account: Account, ended: Exit, complaints: Complaints, is_preset: bool) -> None:
    account.exit_code, account.seconds, own = ended.code, ended.seconds, account.complaint
    if ended.limit:
        account.ending = "timeout" if ended.limit == "time" else ended.limit
    elif account.ending == "finished" and (ended.code or own):
        account.ending = "crashed"
    printed = (account.logs["stderr.log"] or account.logs["stdout.log"])[-2000:]
    last = (printed.decode(errors="replace") or ended.output).strip().rpartition("\n")[2]
    if account.ending == "crashed":
        how = "could not be started" if ended.code in _CANNOT_START else f"exited with {ended.code}"
        account.complaint = headline(own) or f"It {how}: {headline(last)}".removesuffix(": ")
        if not account.has_worked and complaints.unseen.search(printed.decode(errors="replace")):
            account.complaint += f". {_UNSEEN}"
        if complaints.context.search(own) and not account.is_outage:
            account.ending = "context"
    if account.ending not in ("crashed", "timeout"):
        account.is_outage = False
    elif account.is_complaint_typed and complaints.outage.search(own):
        # At a timeout, it has spent its time on asking again.
        account.is_outage = True
    elif account.ending == "crashed":
        account.is_outage |= ended.code == _TRY_LATER
        # A preset's events hold its task and its tools' output.
        is_event = is_preset and not account.logs["stderr.log"] and last.endswith("}")
        said = own or ("" if is_event else last)
        account.outage_words = tuple(found[0] for found in complaints.outage.finditer(said))


def _log(path: Path) -> bytes:
    """The start and the end of one that is too long."""
    with opened(path) as file:
        if (size := os.fstat(file.fileno()).st_size) <= _LONGEST_LOG:
            return file.read()
        start = file.read(_LONGEST_LOG // 2)
        file.seek(-_LONGEST_LOG // 2, os.SEEK_END)
        return b"%b\n[%d bytes are left out]\n%b" % (start, size - _LONGEST_LOG, file.read())


ClaudeCode = partial(CommandHarness, "claude-code")
Codex = partial(CommandHarness, "codex")
CortexCode = partial(CommandHarness, "cortex-code")
Cursor = partial(CommandHarness, "cursor")
MiniSweAgent = partial(CommandHarness, "mini-swe-agent")
