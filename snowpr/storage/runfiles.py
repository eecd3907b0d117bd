"""Finds files when SnowPR is itself a Bazel target, started with `bazel run`."""

import os
from pathlib import Path


def user_folder() -> str | None:
    """Returns the folder that the user ran Bazel in. The program starts among its runfiles."""
    return os.environ.get("BUILD_WORKING_DIRECTORY")


def find(name: str) -> Path:
    """Returns a runfile, as `$(rlocationpath …)` names it, or else an ordinary path."""
    is_inside = not Path(name).is_absolute() and name[:2] != ".."
    if user_folder() and is_inside and os.path.normpath(name) == name:
        from runfiles import Runfiles

        # Not every launcher says where they are, but all start in their main repository.
        runfiles = Runfiles.Create() or Runfiles.CreateDirectoryBased(str(Path.cwd().parent))
        if (location := runfiles.Rlocation(name, source_repo="")) and Path(location).exists():
            # Never resolved: the files that belong with it stand beside the link.
            return Path(location).absolute()
    return Path(user_folder() or "", name).absolute()
