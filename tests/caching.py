"""SnowPR's cache of environments and downloads, which the tests keep from run to run."""

import hashlib
import os
import shutil
import time
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "snowpr-tests/caches")
# All that has a hand in what a set-up leaves there.
_MAKERS = ("snowpr/runners", "snowpr/sandbox", "snowpr/storage", "runners", "constraints.txt")
_UNUSED_SECONDS = 6 * 3600


def makers_digest(root):
    paths = (path for name in _MAKERS for path in (root / name, *(root / name).rglob("*")))
    files = sorted(path for path in paths if path.is_file() and path.suffix != ".pyc")
    content = [(path.relative_to(root).as_posix(), path.read_bytes()) for path in files]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


@cache
def kept_cache():
    """An edit to the code that fills the cache starts an empty one, so that the edit is tested."""
    (folder := _CACHES / makers_digest(_ROOT)).mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    return folder


def drop_unused_caches():
    """Another checkout's tests may be running, so only those that lay idle for hours go."""
    for folder in kept_cache().parent.iterdir():
        if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
