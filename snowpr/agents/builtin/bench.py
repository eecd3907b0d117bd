"""Keeping the kernel running in the sandbox, and handing it calls."""

import select
import socket
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from snowpr.agents import AgentContext, Shell
from snowpr.agents.events import parsed
from snowpr.errors import BrokenEnvironment
from snowpr.llm.messages import Form
from snowpr.records.base import to_json
from snowpr.sandbox import Exit
from snowpr.sandbox.sockets import listening

LONGEST_RESULT = 16_000
_KERNEL = Path(__file__).resolve().with_name("kernel.py")
_CALL_SECONDS = 900
# For a kernel that has put its own alarm out of use.
_GRACE_SECONDS = 10


class Bench:
    def __init__(
        self, context: AgentContext, shell: Shell, pool: ThreadPoolExecutor, imports: list[str]
    ) -> None:
        self._context, self._shell, self._pool = context, shell, pool
        self._line = [context.python, "-I", "-u", str(_KERNEL), str(context.output), *imports]
        self._kernel: tuple[socket.socket, Future[Exit]] | None = None
        self._deadline = time.monotonic() + context.timeout

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def call(self, tool: str, arguments: Form) -> str:
        line, running = self._kernel or self._start()
        seconds = max(min(_CALL_SECONDS, self.seconds_left), 0.001)
        call = {"tool": tool, "arguments": arguments, "seconds": seconds, "most": LONGEST_RESULT}
        answer = b""
        with suppress(OSError):
            line.sendall(to_json(call).encode() + b"\n")
            while _is_ready(line, running) and (more := line.recv(1 << 16)):
                # An escape in JSON has six characters.
                if (answer := (answer + more)[-7 * LONGEST_RESULT :]).endswith(b"\n"):
                    return parsed(answer).text or "[no output]"
        self.close()
        limit = running.result().limit
        how = f"reached the {limit} limit" if limit else "ended"
        return f"The process that runs your calls {how}. Its variables are lost; the files remain."

    def begin(self) -> None:
        """The agent's time starts when the kernel and the services are up."""
        self._start()
        self._deadline = time.monotonic() + self._context.timeout

    def _start(self) -> tuple[socket.socket, Future[Exit]]:
        (path := self._context.output / "kernel").unlink(missing_ok=True)
        with listening(path) as server:
            running = self._pool.submit(
                self._shell.run, self._line, self.seconds_left + _GRACE_SECONDS
            )
            if not _is_ready(server, running):
                message = "The built-in harness does not start in the sandbox."
                remedy = "An image needs `python3`, in version 3.8 or newer."
                raise BrokenEnvironment(message, remedy, running.result().output)
            self._kernel = (server.accept()[0], running)
        return self._kernel

    def close(self) -> None:
        """The kernel ends when its line does."""
        if self._kernel:
            self._kernel[0].close()
        self._kernel = None


@contextmanager
def open_bench(context: AgentContext) -> Iterator[Bench]:
    packages = [] if context.in_image else _duckdb()
    imports = sorted({str(one.parent) for one in packages})
    with context.enter([_KERNEL, *packages]) as shell, ThreadPoolExecutor(1) as pool:
        bench = Bench(context, shell, pool, imports)
        try:
            bench.begin()
            yield bench
        finally:
            bench.close()


def _is_ready(line: socket.socket, running: Future[Exit]) -> bool:
    waiting = select.poll()
    waiting.register(line, select.POLLIN)
    while not waiting.poll(50):
        if running.done():
            return False
    return True


def _duckdb() -> list[Path]:
    """Our own, and none of the packages beside it: one may be a newer release of the project."""
    own = metadata.distribution("duckdb")
    tops = {one.parts[0] for one in own.files or ()} - {"..", "__pycache__"}
    return [Path(str(own.locate_file(name))) for name in sorted(tops)]
