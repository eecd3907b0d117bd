"""What differs when SnowPR is itself a target, started with `bazel run`."""

import os
from pathlib import Path


def users_folder() -> str | None:
    """Bazel starts a program among its runfiles, and says where the user was."""
    return os.environ.get("BUILD_WORKING_DIRECTORY")


def find(name: str) -> Path:
    """A runfile, as `$(rlocationpath …)` names it, or else an ordinary path."""
    if (
        users_folder()
        and not Path(name).is_absolute()
        and os.path.normpath(name) == name
        and name[:2] != ".."
    ):
        from runfiles import Runfiles

        # Not every launcher says where they are, but all start in their main repository.
        found = Runfiles.Create() or Runfiles.CreateDirectoryBased(str(Path.cwd().parent))
        if (place := found.Rlocation(name, source_repo="")) and Path(place).exists():
            # Never resolved: the files that belong with it stand beside the link.
            return Path(place).absolute()
    return Path(users_folder() or "", name).absolute()
