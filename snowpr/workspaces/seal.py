"""Creates a checkout of the base from which nothing later in the history can be read."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from snowpr.git.store import EXACT_BYTES, Store, own_git

# The same for every task. The real commit's hash, date or message would lead to its child.
_DATE = "2000-01-01T00:00:00+00:00"


def seal(store: Store, base: str, folder: Path) -> None:
    """Makes `folder` a repository with one commit, whose objects are the base's and no others."""
    folder.mkdir(parents=True)
    git = own_git(folder).as_snowpr(_DATE)
    git("init", "--template=", "--initial-branch=main", f"--object-format={store.object_format}")
    (folder / ".git/info").mkdir()
    (folder / ".git/info/attributes").write_text(EXACT_BYTES)
    (folder / ".git/info/exclude").write_text("__pycache__/\n")
    store.pack([base], folder / ".git/objects", quick=True)
    git("update-ref", "HEAD", git.text("commit-tree", "-m", "Starting point", base))
    git("read-tree", "--reset", "-u", "HEAD")


def breaches(store: Store, base: str, folder: Path, private: Sequence[Path]) -> Iterator[str]:
    """Yields each way in which a workspace holds more than the base, or links into `private`."""
    git = own_git(folder)
    # This lists the objects that it borrows too.
    objects = git.text(
        "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"
    )
    allowed = store.git.text("rev-list", "--objects", "--no-object-names", base).split()
    if foreign := set(objects.split()).difference(allowed, [git.text("rev-parse", "HEAD")]):
        yield f"The workspace holds git objects that the base does not, such as {min(foreign)}."
    if git.text("rev-parse", "HEAD^{tree}", "HEAD^@") != base:
        yield "The workspace's commit is not the base alone."
    if remotes := git.text("remote"):
        yield f"The workspace has the remote {remotes.split()[0]}."
    for row in git.fields("status", "--porcelain", "-z", "--ignored", "--ignore-submodules"):
        yield f"The workspace differs from the base at {row[3:]}."
    for path, entry in store.tree(base).entries.items():
        if entry.mode == "120000":
            target = Path(os.path.realpath(folder / path))
            leaves = not target.is_relative_to(folder)
            if leaves and any(target.is_relative_to(secret) for secret in private):
                yield f"The link {path} leads to {target}, where the fix can be read."
