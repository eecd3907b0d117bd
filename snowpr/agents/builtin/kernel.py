"""The built-in harness's operations. It runs inside the sandbox, on the standard library alone.

It reads one JSON call a line from a socket, and answers each with one line.
"""

from __future__ import annotations

import ast
import contextlib
import faulthandler
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import IO, Any

_TOP = Path.cwd()
_MAX_ROWS = 10_000
_MAX_BYTES = 10_000_000
_GRACE_SECONDS = 5


def read_file(path: str, start: int = 1, lines: int | None = None) -> str:
    all_lines = _read(path).splitlines(keepends=True)[max(start - 1, 0) :]
    return "".join(all_lines[:lines])


def write_file(path: str, content: str) -> str:
    (_TOP / path).parent.mkdir(parents=True, exist_ok=True)
    (_TOP / path).write_bytes(content.encode(errors="surrogateescape"))
    return f"Wrote {path}."


def edit_file(path: str, old: str, new: str) -> str:
    text = _read(path)
    if old not in text and "\r\n" in text:
        old, new = (part.replace("\n", "\r\n") for part in (old, new))
    if (count := text.count(old)) != 1:
        raise ValueError(f"{path} has that text {count} times, and it must be there once.")
    return write_file(path, text.replace(old, new))


def shell(command: str) -> str:
    code, output = _run(["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", command])
    return f"{output}[exit code {code}]"


def search(pattern: str, path: str = ".") -> str:
    skipped = [f"--exclude-dir={name}" for name in (".git", "node_modules", "__pycache__")]
    code, output = _run(["grep", "-rnIHE", *skipped, "-e", pattern, "--", path])
    if code > 1 and not output.strip("\n").count("\n"):
        raise ValueError(output.strip())
    return output


def sql(query: str, database: str = "") -> list[dict[str, Any]]:
    path, engine = _TOP / database, "duckdb"
    if database:
        with path.open("rb") as file:
            engine = "sqlite3" if file.read(6) == b"SQLite" else engine
    with contextlib.closing(__import__(engine).connect(str(path) if database else "")) as opened:
        cursor = opened.execute(query)
        names = [column[0] for column in cursor.description or ()]
        rows = cursor.fetchmany(_MAX_ROWS + 1)
        opened.commit()
    if rows[_MAX_ROWS:]:
        raise ValueError(f"That is over {_MAX_ROWS} rows. Aggregate them, or add a LIMIT.")
    return [dict(zip(names, row)) for row in rows]


OPERATIONS = {
    operation.__name__: operation
    for operation in (read_file, write_file, edit_file, shell, search, sql)
}
_variables: dict[str, Any] = {"__name__": "__main__", **OPERATIONS}


def python(code: str) -> object:
    block = ast.parse(code, "<python>")
    last = block.body[-1] if block.body else None
    if not isinstance(last, ast.Expr):
        exec(compile(block, "<python>", "exec"), _variables)
        return None
    block.body.pop()
    exec(compile(block, "<python>", "exec"), _variables)
    return eval(compile(ast.Expression(last.value), "<python>", "eval"), _variables)


class OutOfTime(BaseException):
    """Passes through the `except Exception` of the code that it stops."""


def _read(path: str) -> str:
    return (_TOP / path).read_bytes().decode(errors="surrogateescape")


def _run(line: list[str]) -> tuple[int, str]:
    # Not a pipe, which a server that is left running would hold open.
    with tempfile.TemporaryFile() as file:
        process = subprocess.Popen(line, cwd=_TOP, stdout=file, stderr=file, start_new_session=True)
        try:
            return process.wait(), _start_and_end(file, _MAX_BYTES)
        except OutOfTime:
            os.killpg(process.pid, signal.SIGKILL)
            print(_start_and_end(file, _MAX_BYTES))
            raise


def _start_and_end(file: IO[bytes], max_bytes: int) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size <= max_bytes:
        return file.read().decode(errors="replace")
    start = file.read(max_bytes // 2)
    file.seek(-(max_bytes // 2), os.SEEK_END)
    gap = f"\n[{size - max_bytes} bytes are left out. Ask for less.]\n".encode()
    return (start + gap + file.read()).decode(errors="replace")


def _answer(call: dict[str, Any]) -> str:
    """Runs one call, and returns what it prints and its value. Both modes work this way."""

    def on_alarm(*_: object) -> None:
        raise OutOfTime(f"The call was stopped after {call['seconds']:.0f} s.")

    with tempfile.TemporaryFile() as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
        signal.signal(signal.SIGALRM, on_alarm)
        # For code that no signal reaches, such as a regular expression.
        faulthandler.dump_traceback_later(call["seconds"] + _GRACE_SECONDS, exit=True)
        try:
            signal.setitimer(signal.ITIMER_REAL, call["seconds"])
            value = {**OPERATIONS, "python": python}[call["tool"]](**call["arguments"])
            if value is not None:
                print(value, end="")
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            places = [f"Line {frame.lineno}: " for frame in frames if frame.filename == "<python>"]
            print(*places[-1:], *traceback.format_exception_only(type(error), error), sep="")
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            faulthandler.cancel_dump_traceback_later()
        return _start_and_end(file, call["max_bytes"])


def main() -> None:
    """Serves calls. Its arguments are the socket's folder, and then folders to import from."""
    sys.path += sys.argv[2:]
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    with socket.socket(socket.AF_UNIX) as connection:
        # The whole path may be too long for an address.
        os.chdir(sys.argv[1])
        connection.connect("kernel")
        os.chdir(_TOP)
        for request in connection.makefile("rb"):
            connection.sendall(json.dumps(_answer(json.loads(request))).encode() + b"\n")
    # With no wait for threads that the model's code has started.
    os._exit(0)


if __name__ == "__main__":
    main()
