"""Starts a supervisor, and hands it commands."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from snowpr import logs
from snowpr.errors import BrokenEnvironment, Stopped
from snowpr.redaction import without_credentials
from snowpr.sandbox import Command, Exit, Policy

SUPERVISOR = Path(__file__).resolve().with_name("supervisor.py")
PYTHON = Path(sys.executable).resolve()


class Supervised:
    """A sandbox whose commands are run by a supervisor process."""

    def __init__(self, supervisor: subprocess.Popen[bytes], policy: Policy, limited: bool) -> None:
        assert supervisor.stdin and supervisor.stdout and supervisor.stderr
        self._requests, self._errors = supervisor.stdin, supervisor.stderr
        # Unbuffered, a line would be read one byte at a time.
        self._replies = open(supervisor.stdout.fileno(), "rb", closefd=False)  # noqa: SIM115
        self._stop, self._is_setup = policy.stop, not limited
        self._limits = {"memory": policy.memory_bytes, "output": policy.output_bytes}
        if not limited:
            self._limits = dict.fromkeys(self._limits, sys.maxsize)

    @property
    def variables(self) -> Mapping[str, str]:
        return os.environ

    def run(self, command: Command) -> Exit:
        with logs.command(command.arguments, command.folder, command.variables) as outcome:
            ended = self._request(command)
            outcome.code, outcome.limit = ended.code, ended.limit
        if self._is_setup and (ended.code or ended.limit):
            # It had the user's credentials, and the log of a failure is kept and shown.
            return replace(ended, output=without_credentials(ended.output, command.variables))
        return ended

    def _request(self, command: Command) -> Exit:
        request = json.dumps(asdict(command) | self._limits, default=str)
        with suppress(BrokenPipeError):
            self._requests.write(request.encode() + b"\n")
        while not select.select([self._replies], [], [], 0.1)[0]:
            if self._stop.is_set():
                raise Stopped
        reply = self._replies.readline()
        if not reply:
            raise BrokenEnvironment(
                "The process that watches over the tests ended early.",
                "Check that the machine has free memory and disk, then try again.",
                self._errors.read().decode(errors="replace"),
            )
        return Exit(**json.loads(reply))


@contextmanager
def supervised(
    policy: Policy,
    *,
    limited: bool,
    inside: Sequence[str] = (),
    temporary: Sequence[str] = (),
    adopts: bool = True,
) -> Iterator[Supervised]:
    """Starts a supervisor, and yields it as a sandbox.

    `inside` is a command that the supervisor is started under, such as bwrap. The folders in
    `temporary` are emptied after each command. Unless it `adopts` orphans, it leaves alone the
    daemons that a command starts.
    """
    with logs.started(
        [
            *inside,
            str(PYTHON),
            "-I",
            "-S",
            str(SUPERVISOR),
            "adopt" if adopts else "spare",
            *temporary,
        ],
        bufsize=0,
        env={name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ},
        # A signal to our process group must spare the one process that cleans up after us.
        start_new_session=True,
    ) as supervisor:
        yield Supervised(supervisor, policy, limited)
