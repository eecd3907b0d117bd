"""Logs each command that SnowPR runs, when it starts and when it ends, with no secret in it.

Everything goes through `logging`, below the logger `snowpr`. Warnings have the level WARNING,
commands INFO, and what the user has been shown in another way DEBUG. Only the command line adds
handlers, so a program that imports SnowPR decides for itself where the records go.
"""

import fcntl
import itertools
import logging
import os
import shlex
import subprocess
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snowpr.redaction import Redactor, Secret, redact_arguments, secrets_among

LOGGER = logging.getLogger("snowpr")
MAX_FILE_BYTES = 5_000_000
_MAX_WAITING_LINES = 1000
_MAX_ARGUMENT_LENGTH = 1500
_MAX_COMMAND_LENGTH = 6000
_REMINDER_LENGTH = 100

_commands = logging.getLogger("snowpr.commands")
_command_numbers = itertools.count(1)
_redactor = Redactor(())


def hide(secrets: Iterable[Secret]) -> None:
    """Keeps these values out of everything that this process logs from now on."""
    global _redactor
    _redactor = Redactor([*_redactor.secrets, *secrets])


@dataclass
class Outcome:
    """How a logged command ended. The code that ran it fills this in."""

    code: int | None = None
    limit: str | None = None


@contextmanager
def command(
    arguments: Sequence[object], folder: Path | None, variables: Mapping[str, str] | None = None
) -> Iterator[Outcome]:
    """Logs the start and the end of the command that the block runs, under one id.

    With no `folder`, it runs in the present one. The `variables` are never logged: they only
    tell which values in the arguments are secret.
    """
    outcome = Outcome()
    if not _commands.isEnabledFor(logging.INFO):
        yield outcome
        return
    redactor = Redactor(secrets_among(variables or {})).distinctive
    # Secrets go first: one that was quoted or cut in two would no longer be recognized.
    words = redact_arguments([redactor.text(_redactor.text(str(word))) for word in arguments])
    line = shlex.join(_shortened(word, _MAX_ARGUMENT_LENGTH) for word in words)
    line = _one_line(_shortened(line, _MAX_COMMAND_LENGTH))
    command_id = f"{os.getpid()}.{next(_command_numbers)}"
    _commands.info("[%s] start in %s: %s", command_id, _one_line(str(folder or ".")), line)
    start, ending = time.monotonic(), "ended"
    try:
        yield outcome
    except BaseException as error:
        ending = f"ended by {type(error).__name__}"
        raise
    finally:
        if outcome.code is not None:
            ending = f"exit {outcome.code}"
        if outcome.limit:
            ending += f" at the {outcome.limit} limit"
        seconds = time.monotonic() - start
        reminder = _shortened(line, _REMINDER_LENGTH)
        _commands.info("[%s] %s after %.2f s: %s", command_id, ending, seconds, reminder)


def run(arguments: Sequence[object], **options: Any) -> subprocess.CompletedProcess[bytes]:
    """Runs and logs a command, and captures its output. The options are `subprocess.run`'s."""
    with command(arguments, options.get("cwd")) as outcome:
        done = subprocess.run([*map(str, arguments)], capture_output=True, check=False, **options)
        outcome.code = done.returncode
    return done


@contextmanager
def started(arguments: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Starts and logs a process with three pipes. Leaving the block closes them, and waits."""
    pipe = subprocess.PIPE
    with command(arguments, options.get("cwd")) as outcome:
        with subprocess.Popen(
            arguments, stdin=pipe, stdout=pipe, stderr=pipe, **options
        ) as process:
            yield process
        outcome.code = process.returncode


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]}...{text[-length // 2 :]}"


def _one_line(text: str) -> str:
    """Escapes line breaks and control characters, which could fake a line or steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def without_secrets(text: str) -> str:
    return "\n".join(map(_one_line, redact_arguments(_redactor.text(text).splitlines())))


class RedactingFormatter(logging.Formatter):
    """Blanks the secrets in messages and tracebacks too."""

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        return text if record.name == _commands.name else without_secrets(text)


class LogFile(logging.Handler):
    """Appends to a benchmark's log, which several processes may share.

    The standard library's rotating handler is not safe for that. This one opens the file for each
    record, and creates no folder: lines wait in memory until the benchmark's folder exists.
    A full or read-only disk costs the lines, and never the command.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(RedactingFormatter("%(asctime)s %(message)s"))
        self.path: Path | None = None
        self.has_written = False
        self._waiting: deque[str] = deque(maxlen=_MAX_WAITING_LINES)
        self._pid = os.getpid()

    def emit(self, record: logging.LogRecord) -> None:
        if self._pid != os.getpid():
            # This is a forked worker, and the lines that wait are its parent's to write.
            self._waiting.clear()
            self._pid = os.getpid()
        self._waiting.append(f"{self.format(record)}\n")
        if self.path:
            with suppress(OSError):
                _append(self.path, "".join(self._waiting).encode(errors="backslashreplace"))
                self._waiting.clear()
                self.has_written = True


def _append(path: Path, content: bytes) -> None:
    """Appends with one write. A file that has grown too large replaces the one before it."""
    # A repository can commit a link at this path, to make us write somewhere else.
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        if os.fstat(descriptor).st_size + len(content) > MAX_FILE_BYTES:
            # A child that another thread forks now would keep the lock, so nobody waits for it.
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(descriptor), path.stat()):
                    path.replace(older_file(path))
                    path.touch(0o600)
        os.write(descriptor, content)
    finally:
        os.close(descriptor)


def older_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.1")


def use_file(path: Path) -> None:
    """Tells the command line's log where to go. The first benchmark that is opened gets it."""
    for handler in LOGGER.handlers:
        if isinstance(handler, LogFile) and handler.path is None:
            handler.path = path
