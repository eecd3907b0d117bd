"""Writes the files that a user names as outputs, and never replaces one that SnowPR did not."""

import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from snowpr.errors import InputError
from snowpr.storage import BenchmarkHome, cache_folder
from snowpr.storage.files import write_atomically

_REMEDY = "Name another file to write."


def require_writable(
    outputs: Sequence[Path],
    inputs: Sequence[Path],
    is_own: Callable[[Path], bool],
    home: BenchmarkHome | None = None,
) -> None:
    """Raises unless each output is a stream, a new or empty file, or an earlier output.

    An earlier output is one that has a receipt, or that `is_own` knows by its content. No output
    may be one of the `inputs`.
    """
    taken = [*inputs]
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder.", _REMEDY)
        if _is_stream(path):
            continue
        if any(parent.is_file() for parent in path.parents):
            raise InputError(f"A part of {path} is a file, not a folder.", _REMEDY)
        if any(_is_same(path, used) for used in taken):
            raise InputError(f"{path} is named twice, and would be overwritten.", _REMEDY)
        if path.exists() and path.stat().st_size and not (_has_receipt(path, home) or is_own(path)):
            message = f"{path} is no earlier output of SnowPR's, and would be overwritten."
            raise InputError(message, "Name another file to write, or delete this one first.")
        taken.append(path)


def write_output(path: Path, content: bytes, home: BenchmarkHome | None = None) -> None:
    """Writes an output, following a link, and leaves a receipt in the cache and in `home`."""
    if str(path) == "/dev/stdout":
        # Opened anew, a redirected file would be written over by what is printed next.
        sys.stdout.buffer.write(content)
    elif _is_stream(path):
        with path.open("ab") as stream:
            stream.write(content)
    else:
        for receipt in _receipts(hashlib.sha256(content).hexdigest(), home):
            # A report must not need a cache that can be written.
            with suppress(OSError):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()
        write_atomically(Path(os.path.realpath(path)), content)


def _is_stream(path: Path) -> bool:
    """Whether the path is a pipe, a device, or an open descriptor of any kind of file."""
    is_descriptor = path.match("/dev/std*") or path.match("/dev/fd/*") or path.match("/proc/*/fd/*")
    return is_descriptor or (path.exists() and not path.is_file())


def _is_same(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)


def _has_receipt(path: Path, home: BenchmarkHome | None) -> bool:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return any(map(os.path.exists, _receipts(digest, home)))


def _receipts(digest: str, home: BenchmarkHome | None) -> list[Path]:
    """Returns the paths of an output's receipts, since a table has no room for a mark of its own.

    There are two, because CI may keep either the cache or the benchmark, and lose the other.
    """
    homes = [BenchmarkHome(cache_folder()), *([home] if home and home.state.is_dir() else [])]
    return [folder.receipt(digest) for folder in homes]
