"""A program that runs commands for SnowPR and ends every process that they start.

It reads one JSON command a line and answers each with one line. When its input closes, which
also happens when SnowPR is killed, it ends what is running and exits. It imports nothing but
the standard library, so that it starts fast and can run inside a sandbox.
"""

import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_START = 127


def main() -> None:
    # A shell may have left SIGINT ignored, and tests would inherit that.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    while line := sys.stdin.readline():
        started = time.monotonic()
        code, timed_out = _run(json.loads(line))
        reply = {"code": code, "timed_out": timed_out, "seconds": time.monotonic() - started}
        print(json.dumps(reply), flush=True)


def _run(command: dict[str, Any]) -> tuple[int, bool]:
    # A file, not a pipe: a child that keeps its output open cannot make anyone wait.
    with Path(command["log"]).open("ab") as log:
        try:
            process = subprocess.Popen(
                command["arguments"],
                cwd=command["folder"],
                env=command["variables"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
            )
        except (OSError, ValueError) as error:
            log.write(f"Cannot start the command: {error}\n".encode(errors="replace"))
            return _CANNOT_START, False
    try:
        timed_out = _watch(process, command["timeout"], command["heartbeat"])
    finally:
        _end_all(process)
    return process.returncode, timed_out


def _watch(
    process: "subprocess.Popen[bytes]", timeout: float, heartbeat: dict[str, Any] | None
) -> bool:
    """Waits for the process, and says whether it ran out of time."""
    started = last_beat = time.monotonic()
    size = 0
    while process.poll() is None:
        if select.select([sys.stdin], [], [], 0.01)[0]:
            sys.exit(0)
        moment = time.monotonic()
        if heartbeat and (grown := _size(heartbeat["path"])) != size:
            size, last_beat = grown, moment
        if moment - started > timeout or (heartbeat and moment - last_beat > heartbeat["patience"]):
            return True
    return False


def _size(path: str) -> int:
    try:
        return Path(path).stat().st_size
    except OSError:
        return 0


def _end_all(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    # On Linux, processes that left the group become our children when their parents die.
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                _kill_children()
                time.sleep(0.005)


def _kill_children() -> None:
    for status in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = (status / "stat").read_bytes().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid():
                os.kill(int(status.name), signal.SIGKILL)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


if __name__ == "__main__":
    main()
