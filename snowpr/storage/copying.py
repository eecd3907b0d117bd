"""Merges one folder into another, in steps that are safe to repeat. The caller holds a lock."""

import errno
import filecmp
import os
import shutil
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from snowpr.storage.files import remove_folder


def differing_files(source: Path, target: Path) -> Iterator[Path]:
    """Yields the files that both folders have, but with different content."""
    for name in _contents(source):
        ours, theirs = source / name, target / name
        if ours.is_file() and theirs.is_file() and not filecmp.cmp(ours, theirs, shallow=False):
            yield name


def add_missing(source: Path, target: Path, without: Container[Path] = ()) -> None:
    """Copies to `target` whatever only `source` has. On one disk the copies are hard links."""
    target.mkdir(parents=True, exist_ok=True)
    for name in _contents(source):
        old, new = source / name, target / name
        if name in without or os.path.lexists(new):
            continue
        # Another command may remove its temporary files meanwhile.
        with suppress(FileNotFoundError):
            if old.is_symlink():
                new.symlink_to(old.readlink())
            elif old.is_dir():
                new.mkdir()
            else:
                _link_or_copy(old, new)


def move_into(source: Path, target: Path) -> None:
    """Moves the contents of `source` into `target`. The caller first checks that no file differs.

    `source` is removed only once `target` has all of it.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    for child in source.iterdir():
        # A part may have been put on another disk, with a link that starts from this folder.
        if child.is_symlink() and not child.readlink().is_absolute():
            replace_symlink(child, child.resolve())
    try:
        source.rename(target)
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise
        add_missing(source, target)
        remove_folder(source)


def replace_symlink(link: Path, target: Path) -> None:
    """Creates a symbolic link, or replaces one atomically."""
    partial = _partial_path(link)
    partial.symlink_to(target)
    try:
        partial.replace(link)
    finally:
        partial.unlink(missing_ok=True)


def _contents(folder: Path) -> Iterator[Path]:
    """Yields relative paths, with each folder before its contents. Links are not followed."""
    for parent, folders, files in os.walk(folder, onerror=_ignore_missing):
        yield from (Path(parent, name).relative_to(folder) for name in (*folders, *files))


def _ignore_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _link_or_copy(old: Path, new: Path) -> None:
    with suppress(OSError):
        return new.hardlink_to(old)
    partial = _partial_path(new)
    try:
        shutil.copy2(old, partial)
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(new)
    finally:
        partial.unlink(missing_ok=True)


def _partial_path(path: Path) -> Path:
    """Returns a temporary name beside `path`.

    It is always the same name, so that the next try removes what a killed one left.
    """
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    return partial
