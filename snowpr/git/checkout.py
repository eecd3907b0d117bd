"""A folder that shows one tree of a store at a time."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from snowpr.git.command import GitError
from snowpr.git.store import Store, Tree
from snowpr.home.files import empty_folder

_KEPT_TREES = 4


class Checkout:
    """Keeps one path, and touches only the files that differ, as build tools like it.

    Its store holds the future, so it may serve validation and grading but never an agent.
    """

    def __init__(self, store: Store, folder: Path) -> None:
        self.store = store
        self.folder = folder
        self._index = folder.with_name(f"{folder.name}.index")
        self._git = store.git.with_variables(GIT_WORK_TREE=folder, GIT_INDEX_FILE=self._index)
        self.tree = lru_cache(_KEPT_TREES)(store.tree)
        folder.mkdir()

    def show(self, oid: str, keep: Sequence[str] = ()) -> Tree:
        """Makes the folder hold exactly this tree, whatever the last run left in it.

        What the gitignore patterns of `keep` match may stay as well.
        """
        try:
            self._switch(oid, keep)
        except GitError:
            # Tests can leave what git cannot remove, such as read-only folders.
            empty_folder(self.folder)
            self._index.unlink(missing_ok=True)
            self._switch(oid)
        return self.tree(oid)

    def strays(self) -> list[str]:
        """The outermost files and folders that are not of the tree."""
        return [one.rstrip("/") for one in self._git.fields("ls-files", "-zo", "--directory")]

    def _switch(self, oid: str, keep: Sequence[str] = ()) -> None:
        self._git("read-tree", "--reset", "-u", oid)
        self._git("clean", "-ffdxq", *(f"--exclude={pattern}" for pattern in keep))
