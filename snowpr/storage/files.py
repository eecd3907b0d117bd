"""File helpers: atomic writes, records as JSON, text that people wrote, locks and folders."""

import errno
import gc
import json
import logging
import os
import shutil
import stat
import tomllib
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from bs4 import UnicodeDammit
from filelock import FileLock, Timeout
from pydantic import ValidationError

from snowpr.errors import DiskFull, InputError
from snowpr.records.base import FORMAT, Document, to_json

D = TypeVar("D", bound=Document)

MAX_TEXT_BYTES = 1_000_000
_PLAINER_MESSAGES = {
    "too_short": "it has too few items",
    "model_type": "it must be a table of keys",
    "tuple_type": "it must be a list",
}
# Latin-1 takes any bytes, so nothing is ever guessed.
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")
# It takes an empty file for one that it failed to decode.
logging.getLogger("bs4.dammit").disabled = True


def write_atomically(path: Path, content: bytes) -> None:
    """Writes a file by a rename, so that no reader sees it half-written."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if is_disk_full(error):
            raise DiskFull(path.parent) from error
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def write_record(path: Path, record: Document) -> None:
    write_atomically(path, f"{to_json(record, indent=2)}\n".encode())


def write_records(path: Path, records: Iterable[Document]) -> None:
    """Writes JSON lines. Default values are left out, which makes a long file quicker to read."""
    start = f'{{"format":{FORMAT},'
    with gc_paused():
        lines = (f"{start}{_json_without_defaults(record)[1:]}\n" for record in records)
        write_atomically(path, "".join(lines).encode())


def _json_without_defaults(record: Document) -> str:
    try:
        return record.model_dump_json(exclude_defaults=True)
    except ValueError:
        return to_json(record.model_dump(exclude_defaults=True))


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pauses the garbage collector, which would double the time of making many records."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_record(path: Path, kind: type[D], remedy: str) -> D:
    """Reads a stored record. If it is damaged, the error ends with `remedy`."""
    return _parse(path.read_bytes(), kind, str(path), remedy)


def read_records(path: Path, kind: type[D], remedy: str, containing: bytes = b"") -> list[D]:
    """Reads JSON lines. With `containing`, it parses only the lines that have these bytes."""
    lines = enumerate(path.read_bytes().splitlines(), start=1)
    wanted = ((number, line) for number, line in lines if containing in line and line.strip())
    with gc_paused():
        return [_parse(line, kind, f"{path}, line {number},", remedy) for number, line in wanted]


def _parse(content: bytes, kind: type[D], place: str, remedy: str) -> D:
    try:
        if (record := kind.model_validate_json(content)).format <= FORMAT:
            return record
    except ValidationError:
        # The slower way below also reads what is not valid UTF-8, and names a fault better.
        pass
    try:
        fields = json.loads(content)
        version = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{place} has format {version}, and this SnowPR reads up to {FORMAT}.",
                "Upgrade SnowPR.",
            )
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(
            f"{place} is damaged ({first_validation_error(error)}).", remedy
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place} is damaged (it is not valid JSON).", remedy) from error


def first_validation_error(error: ValidationError) -> str:
    """Describes the first of pydantic's errors, as `key: what is wrong`."""
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    message = _PLAINER_MESSAGES.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    return f"{key}: {message[:1].lower()}{message[1:]}".removeprefix(": ")


def decode(content: bytes) -> str:
    """Returns text with plain line ends, from UTF-8, Windows-1252 or an encoding with a BOM."""
    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Reads a file that a person wrote, and refuses one that is too large or is not text."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(content) > max_bytes:
        limit = f"{max_bytes // 1_000_000} MB"
        raise InputError(f"{path} is over the limit of {limit}.", "Check the path, or shorten it.")
    text = decode(content)
    if "\0" in text:
        raise InputError(f"{path} is not a text file.", "Save it as plain text in UTF-8.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.", "Correct it there.") from error


def path_from_config(root: Path, name: str) -> Path:
    """Returns the path that a config in `root` means by `name`.

    Links are not resolved, since a sandbox mounts the path under this name.
    """
    return Path(os.path.normpath(root / Path(name).expanduser()))


def lock(path: Path) -> FileLock:
    """Returns a lock that the system frees when its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path)


@contextmanager
def lock_or_wait(path: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Holds a lock, and first calls `on_wait` if another process has it."""
    file_lock = lock(path)
    try:
        holding = file_lock.acquire(timeout=0)
    except Timeout:
        on_wait()
        holding = file_lock.acquire()
    with holding:
        yield


@contextmanager
def staged(partial: Path, final: Path) -> Iterator[Path]:
    """Yields an empty folder that is renamed to `final` on success. The caller holds a lock."""
    remove_folder(partial)
    partial.mkdir(parents=True)
    try:
        yield partial
        final.parent.mkdir(parents=True, exist_ok=True)
        partial.rename(final)
    finally:
        remove_folder(partial)


def empty_folder(folder: Path) -> None:
    """Removes a folder's contents and keeps the folder, so that an open sandbox still sees it."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(stat.S_IRWXU)
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            remove_folder(child)
        else:
            child.unlink()


def remove_folder(folder: Path) -> None:
    """Removes a folder, including what tests and build tools have made read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.is_dir() or folder.is_symlink():
        return
    with suppress(OSError):
        folder.chmod(stat.S_IRWXU)
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
