"""Keeps the kernel running in the sandbox, and hands it tool calls."""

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
from snowpr.llm.messages import LlmSchema
from snowpr.records.base import to_json
from snowpr.sandbox import Exit
from snowpr.sandbox.sockets import listening

MAX_RESULT_LENGTH = 16_000
_KERNEL = Path(__file__).resolve().with_name("kernel.py")
_CALL_SECONDS = 900
# For a kernel that has put its own alarm out of use.
_GRACE_SECONDS = 10


class KernelClient:
    """Our side of the kernel. It starts a new one if a call ends the last."""

    def __init__(
        self, context: AgentContext, shell: Shell, pool: ThreadPoolExecutor, imports: list[str]
    ) -> None:
        self._context, self._shell, self._pool = context, shell, pool
        self._command = [context.python, "-I", "-u", str(_KERNEL), str(context.output), *imports]
        self._kernel: tuple[socket.socket, Future[Exit]] | None = None
        self._deadline = time.monotonic() + context.timeout

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def call(self, tool: str, arguments: LlmSchema) -> str:
        connection, running = self._kernel or self._start()
        seconds = max(min(_CALL_SECONDS, self.seconds_left), 0.001)
        call = {
            "tool": tool,
            "arguments": arguments,
            "seconds": seconds,
            "max_bytes": MAX_RESULT_LENGTH,
        }
        answer = b""
        with suppress(OSError):
            connection.sendall(to_json(call).encode() + b"\n")
            while _is_ready(connection, running) and (more := connection.recv(1 << 16)):
                # An escape in JSON has six characters.
                if (answer := (answer + more)[-7 * MAX_RESULT_LENGTH :]).endswith(b"\n"):
                    return parsed(answer).text or "[no output]"
        self.close()
        limit = running.result().limit
        how = f"reached the {limit} limit" if limit else "ended"
        return f"The process that runs your calls {how}. Its variables are lost; the files remain."

    def begin(self) -> None:
        """Starts the kernel. The agent's time starts once that and the services are up."""
        self._start()
        self._deadline = time.monotonic() + self._context.timeout

    def _start(self) -> tuple[socket.socket, Future[Exit]]:
        (path := self._context.output / "kernel").unlink(missing_ok=True)
        with listening(path) as server:
            running = self._pool.submit(
                self._shell.run, self._command, self.seconds_left + _GRACE_SECONDS
            )
            if not _is_ready(server, running):
                message = "The built-in harness does not start in the sandbox."
                remedy = "An image needs `python3`, in version 3.8 or newer."
                raise BrokenEnvironment(message, remedy, running.result().output)
            self._kernel = (server.accept()[0], running)
        return self._kernel

    def close(self) -> None:
        """Closes the connection, which ends the kernel."""
        if self._kernel:
            self._kernel[0].close()
        self._kernel = None


@contextmanager
def open_kernel(context: AgentContext) -> Iterator[KernelClient]:
    packages = [] if context.in_image else _duckdb()
    imports = sorted({str(package.parent) for package in packages})
    with context.enter([_KERNEL, *packages]) as shell, ThreadPoolExecutor(1) as pool:
        kernel = KernelClient(context, shell, pool, imports)
        try:
            kernel.begin()
            yield kernel
        finally:
            kernel.close()


def _is_ready(connection: socket.socket, running: Future[Exit]) -> bool:
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    while not poller.poll(50):
        if running.done():
            return False
    return True


def _duckdb() -> list[Path]:
    """Returns the paths of our DuckDB alone: a package beside it may be the project's release."""
    package = metadata.distribution("duckdb")
    tops = {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}
    return [Path(str(package.locate_file(name))) for name in sorted(tops)]
