"""A program that runs commands for SnowPR and ends every process that they start.

It reads one JSON command a line and answers each with one line. When its input closes, which
also happens when SnowPR is killed, it ends what is running and exits. It imports nothing but
the standard library, so that it starts fast and can run inside a sandbox.
"""

import ctypes
import json
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_START = 127
_TAIL_BYTES = 64_000
_MAX_PROCESSES = 4096
_MEMORY_CHECK_SECONDS = 0.2
_POLL_SECONDS = 0.05


def main() -> None:
    """Serves commands until its input closes.

    The first argument, `adopt` or `spare`, says what to do with orphans. The others are temporary
    folders, whose files count as memory and are removed after each command.
    """
    # A shell may have left SIGINT ignored, and tests would inherit that. The first process of a
    # sandbox gets only the signals that it handles.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL if os.getpid() == 1 else lambda *_: sys.exit(1))
    _prctl(_PR_SET_CHILD_SUBREAPER, sys.argv[1] == "adopt")
    # Else the tests could reach our pipes through /proc.
    _prctl(_PR_SET_DUMPABLE, 0)
    try:
        _serve()
    finally:
        _end_descendants()


def _serve() -> None:
    mounted = _temporary_files()
    while line := sys.stdin.readline():
        started, command = time.monotonic(), json.loads(line)
        code, limit = _run(command, output := Output(command["phase"]))
        phase_seconds = output.phase_at and time.monotonic() - output.phase_at
        for path in _temporary_files() - mounted if limit or not command["lingers"] else ():
            remove = '[ -L "$0" ] || chmod -R u+rwX "$0"; rm -rf "$0"'
            subprocess.run(["/bin/sh", "-c", remove, path], capture_output=True, check=False)
        reply = {"code": code, "limit": limit, "seconds": time.monotonic() - started}
        reply |= {"output": output.tail.decode(errors="replace"), "phase_seconds": phase_seconds}
        print(json.dumps(reply), flush=True)


class Output:
    """The end of what a command has printed, its size, and when its later phase began."""

    def __init__(self, phase: dict[str, Any] | None) -> None:
        self.tail = b""
        self.size = 0
        self.phase_at: float | None = None
        self._awaited = re.compile(phase["pattern"].encode()) if phase else None

    def read(self, pipe: int) -> bool:
        """Reads one chunk, and returns whether there may be more."""
        chunk = os.read(pipe, 1 << 20)
        if self._awaited and self._awaited.search(self.tail[-1000:] + chunk):
            self.phase_at, self._awaited = time.monotonic(), None
        self.tail = (self.tail + chunk)[-_TAIL_BYTES:]
        self.size += len(chunk)
        return bool(chunk)


def _run(command: dict[str, Any], output: Output) -> tuple[int, str | None]:
    def prepare() -> None:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_FSIZE, (command["output"], command["output"]))

    try:
        process = subprocess.Popen(
            command["arguments"],
            cwd=command["folder"],
            env=command["variables"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=prepare,
        )
    except (OSError, ValueError) as error:
        output.tail = f"Cannot start the command: {error}\n".encode(errors="replace")
        return _CANNOT_START, None
    assert process.stdout
    with process.stdout as pipe:
        limit: str | None = "time"
        try:
            limit = _watch(process, pipe.fileno(), command, output)
        finally:
            if limit or not command["lingers"]:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                _end_descendants()
        # Never a wait for the end of the pipe: a child that got away could hold it open.
        if select.select([pipe], [], [], 0)[0]:
            output.read(pipe.fileno())
    return process.returncode, limit


def _watch(
    process: "subprocess.Popen[bytes]", pipe: int, command: dict[str, Any], output: Output
) -> str | None:
    """Waits for the process, and names the limit that it reached."""
    started = beat_at = measured_at = time.monotonic()
    heartbeat, size, watched, pause = command["heartbeat"], 0, [0, pipe], _POLL_SECONDS
    while process.poll() is None:
        ready = select.select(watched, [], [], pause)[0]
        pause = min(pause * 1.2, _POLL_SECONDS)
        if 0 in ready:
            sys.exit(0)
        if ready and not output.read(pipe):
            # It is about to exit, unless it sends its output elsewhere, as an agent does.
            watched, pause = [0], 0.001
        _reap_orphans(process.pid)
        now = time.monotonic()
        if heartbeat and (grown := _size(heartbeat["path"])) != size:
            size, beat_at = grown, now
        part = command["phase"] if output.phase_at else command
        if now - (output.phase_at or started) > part["timeout"]:
            return "time"
        if heartbeat and now - beat_at > heartbeat["patience"]:
            return "time"
        if output.size > command["output"]:
            return "output"
        if now - measured_at > _MEMORY_CHECK_SECONDS:
            measured_at, pids = now, _descendants()
            if len(pids) > _MAX_PROCESSES or _exceeds_memory(pids, command["memory"]):
                return "memory"
    return None


def _exceeds_memory(pids: list[int], limit: int) -> bool:
    """Measures the memory in use. A limit on address space would keep a JVM or Go from starting."""
    limit -= sum(shutil.disk_usage(folder).used for folder in sys.argv[2:])
    # The first sum is quick, but counts a page again for each forked process that shares it.
    return sum(map(_resident_bytes, pids)) > limit and sum(map(_proportional_bytes, pids)) > limit


def _resident_bytes(pid: int) -> int:
    with suppress(OSError):
        _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_bytes().split()
        return (int(resident) - int(shared)) * resource.getpagesize()
    return 0


def _proportional_bytes(pid: int) -> int:
    """Returns a process's share of its pages. If it hides that, all of them count."""
    with suppress(OSError):
        if match := re.search(r"Pss_Anon: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()):
            return int(match[1]) * 1024
    return _resident_bytes(pid)


def _temporary_files() -> set[Path]:
    return {path for folder in sys.argv[2:] for path in Path(folder).iterdir()}


def _size(path: str) -> int:
    try:
        return Path(path).stat().st_size
    except OSError:
        return 0


def _reap_orphans(spared: int) -> None:
    """Reaps some orphans. Until then, a server that has ended looks alive to a client."""
    for _ in range(100 if hasattr(os, "waitid") else 0):
        dead = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if not dead or dead.si_pid == spared:
            return
        os.waitpid(dead.si_pid, 0)


def _end_descendants() -> None:
    # On Linux, processes that left the group become our children when their parents die.
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in _descendants():
                    with suppress(OSError):
                        os.kill(pid, signal.SIGKILL)
                time.sleep(0.005)


def _descendants() -> list[int]:
    children = defaultdict(list)
    for status in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = (status / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(status.name))
    pids = children.pop(os.getpid(), [])
    for pid in pids:
        pids += children.pop(pid, [])
    return pids


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


if __name__ == "__main__":
    main()
