"""Temporary folders outside the repository and the benchmark, which even kill -9 cannot leak."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from snowpr.errors import DiskFull
from snowpr.storage.files import remove_folder

SCRATCH_PREFIX = "snowpr-run-"
_LOCK = "lock"
_IN_USE = "in-use"
_LEAST_FREE_BYTES = 4_000_000


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _sweep()
    folder = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)).resolve()
    with FileLock(folder / _LOCK, thread_local=False):
        try:
            require_space(folder)
            # Made after the lock is taken, so that a sweep never takes a folder being born.
            (folder / _IN_USE).touch()
            yield folder
        finally:
            remove_folder(folder)


def require_space(folder: Path) -> None:
    """On a full disk tests fail for no fault of the code, and such results must not count."""
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise DiskFull(folder.parent)


def _sweep() -> None:
    """Removes the folders of commands that were killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError, Timeout):
            if folder.lstat().st_uid == os.getuid() and (folder / _IN_USE).exists():
                with FileLock(folder / _LOCK, blocking=False):
                    remove_folder(folder)
