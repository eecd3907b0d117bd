"""The sandbox `none`: commands run as the user, with limits on time but no isolation."""

import json
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from threading import Event

from snowpr.errors import BrokenEnvironment, Stopped
from snowpr.sandbox import Access, Command, Exit, Sandbox

_WARDEN = Path(__file__).with_name("warden.py")


@contextmanager
def open_local(access: Access, stop: Event) -> Iterator[Sandbox]:
    """Everything is reachable here, so `access` is met without any work."""
    warden = subprocess.Popen(
        [sys.executable, "-I", "-S", str(_WARDEN)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        # A signal to our process group must spare the one process that cleans up after us.
        start_new_session=True,
    )
    with warden:
        yield WardedSandbox(warden, stop)


class WardedSandbox:
    """Hands each command to a warden."""

    def __init__(self, warden: subprocess.Popen[bytes], stop: Event) -> None:
        assert warden.stdin and warden.stdout
        self._requests = warden.stdin
        self._replies = warden.stdout
        self._stop = stop

    def run(self, command: Command) -> Exit:
        with suppress(BrokenPipeError):
            self._requests.write(json.dumps(asdict(command), default=str).encode() + b"\n")
        while not select.select([self._replies], [], [], 0.1)[0]:
            if self._stop.is_set():
                raise Stopped
        reply = self._replies.readline()
        if not reply:
            raise BrokenEnvironment(
                "The process that watches over the tests ended early.",
                "Check that the machine has free memory and disk, then try again.",
            )
        return Exit(**json.loads(reply))
