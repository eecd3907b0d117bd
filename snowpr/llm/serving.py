"""Runs the model server of `[llm] serve` on loopback, for as long as one command needs it."""

import os
import re
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

from snowpr.config.llm import VLLM, Endpoint
from snowpr.errors import InputError, MachineError, Stopped
from snowpr.progress import Progress
from snowpr.sandbox import Command, Policy
from snowpr.sandbox.background import STOP, STOPPING_SECONDS, free_port
from snowpr.sandbox.supervised import supervised
from snowpr.storage import BenchmarkHome
from snowpr.storage.scratch import scratch_folder

_START = 'log=$0 ended=$1; shift; { "$@"; : >"$ended"; } >"$log" 2>&1 & echo $$'
# vLLM takes no tools until it is told how a model writes its calls. This is the recommended family.
_QWEN = re.compile(r"(?i)qwen3\.\d")
_QWEN_FLAGS = (
    ("--reasoning-parser", "qwen3"),
    ("--enable-auto-tool-choice",),
    ("--tool-call-parser", "qwen3_coder"),
)
_NO_TELEMETRY = dict.fromkeys(
    ("VLLM_NO_USAGE_STATS", "DO_NOT_TRACK", "HF_HUB_DISABLE_TELEMETRY"), "1"
)


def server_command(settings: Endpoint) -> list[str]:
    """Returns the command that starts the server, with `{port}` still to be filled in."""
    words = [*settings.serve, *settings.serve_options]
    if settings.serve == VLLM and _QWEN.search(str(settings.model)):
        given = " ".join(words).replace("_", "-")
        words += (word for flag in _QWEN_FLAGS if flag[0] not in given for word in flag)
    return [word.replace("{model}", str(settings.model)) for word in words]


@contextmanager
def serving(
    settings: Endpoint, home: BenchmarkHome, stop: Event, progress: Progress
) -> Iterator[str]:
    """Starts the server and yields its URL. A supervisor ends it even if SnowPR is killed."""
    url = settings.url or f"http://127.0.0.1:{free_port()}/v1"
    port = urlsplit(url).port
    _require_free(url)
    name, *arguments = (word.replace("{port}", str(port)) for word in server_command(settings))
    program, log = _program(name, home.root), home.server_log
    log.parent.mkdir(parents=True, exist_ok=True)
    progress.say(f"Starting {name} for {settings.model}. Its log is {log}.")
    # With an event of its own, the supervisor still takes the order to stop after Ctrl-C.
    policy = Policy(memory_bytes=0, output_bytes=0, stop=Event())
    with scratch_folder() as scratch, supervised(policy, limited=False) as supervisor:

        def shell(*words: str) -> str:
            variables = {**os.environ, **_NO_TELEMETRY}
            line = ["sh", "-c", *words]
            return supervisor.run(
                Command(line, home.root, variables, STOPPING_SECONDS, lingers=True)
            ).output

        ended = scratch / "ended"
        group = int(shell(_START, str(log), str(ended), program, *arguments))
        try:
            deadline = time.monotonic() + settings.start_timeout
            while not _is_ready(url):
                if stop.wait(0.1):
                    raise Stopped
                if ended.exists():
                    last = log.read_text(errors="replace").strip().rpartition("\n")[2][-300:]
                    detail = f": {last.rstrip('.')}" if last else ""
                    raise MachineError(f"The model server ended early{detail}.", f"Read {log}.")
                if time.monotonic() > deadline:
                    raise MachineError(
                        f"The model server is not ready after {settings.start_timeout:g} s.",
                        f"Read {log}, and raise `start_timeout` under [llm] if it was loading.",
                    )
            yield url
        finally:
            shell(STOP.format(pid=group))


def _program(name: str, folder: Path) -> str:
    """Finds a program on PATH or beside this Python, where pip puts the programs of an extra."""
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    given = str(folder / Path(name).expanduser()) if os.sep in name else name
    if program := shutil.which(given) or shutil.which(given, path=path):
        return program
    remedy = "Install it with `pip install vllm`." if name == "vllm" else "Install it."
    raise InputError(f"`serve` under [llm] starts {name}, which is not installed.", remedy)


def _require_free(url: str) -> None:
    """Raises if the port is in use, since whatever listens there would be sent the code."""
    parts = urlsplit(url)
    with suppress(OSError), socket.create_connection((parts.hostname, parts.port or 0), timeout=2):
        raise InputError(
            f"Something already listens at {url}, so `serve` cannot.",
            "Leave out `serve` to use that server, or `url` to start one on a free port.",
        )


def _is_ready(url: str) -> bool:
    """vLLM listens only once it has loaded. llama.cpp says 503 until then."""
    import httpx2

    parts = urlsplit(url)
    probes = (f"{parts.scheme}://{parts.netloc}/health", f"{url}/models")
    try:
        with httpx2.Client(trust_env=False, timeout=5) as client:
            return all(client.get(probe).status_code != 503 for probe in probes)
    except httpx2.HTTPError:
        return False
