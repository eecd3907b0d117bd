"""A checkout of the base that knows nothing of what came after."""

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
    store.pack([base], folder / ".git/objects")
    git("update-ref", "HEAD", git.text("commit-tree", "-m", "Starting point", base))
    git("read-tree", "--reset", "-u", "HEAD")
