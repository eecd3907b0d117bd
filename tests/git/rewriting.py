"""What a force-push and git's housekeeping do to a clone."""

from tests.support import git


def prune(folder):
    (folder / ".git/ORIG_HEAD").unlink(missing_ok=True)
    git(folder, "reflog", "expire", "--expire=now", "--all")
    git(folder, "gc", "--quiet", "--prune=now")
