"""Temporary folders, outside the repository and the benchmark.

Each is locked while in use, so a later command can remove those that `kill -9` left behind.
"""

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
_MIN_FREE_BYTES = 4_000_000


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)).resolve()
    with FileLock(folder / _LOCK, thread_local=False):
        try:
            require_space(folder)
            # Made after the lock is taken, so that no other command takes it for abandoned.
            (folder / _IN_USE).touch()
            yield folder
        finally:
            remove_folder(folder)


def require_space(folder: Path) -> None:
    """Raises on a full disk, where tests fail for no fault of the code and must not count."""
    if shutil.disk_usage(folder).free < _MIN_FREE_BYTES:
        raise DiskFull(folder.parent)


def _remove_abandoned() -> None:
    """Removes the folders of commands that were killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError, Timeout):
            if folder.lstat().st_uid == os.getuid() and (folder / _IN_USE).exists():
                with FileLock(folder / _LOCK, blocking=False):
                    remove_folder(folder)
