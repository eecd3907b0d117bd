"""A folder that shows one tree of a store at a time."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from snowpr.git.command import GitError
from snowpr.git.store import Store, Tree
from snowpr.storage.files import empty_folder, remove_folder

_CACHED_TREES = 4


class Checkout:
    """A working folder that switches between trees.

    It keeps its path and touches only the files that differ, which suits build tools. Its store
    holds the fixes, so it may serve validation and grading but never an agent.
    """

    def __init__(self, store: Store, folder: Path) -> None:
        self.store = store
        self.folder = folder
        self._index = folder.with_name(f"{folder.name}.index")
        self._git = store.git.with_variables(GIT_WORK_TREE=folder, GIT_INDEX_FILE=self._index)
        self.tree = lru_cache(_CACHED_TREES)(store.tree)
        folder.mkdir()

    def show(self, oid: str, keep: Sequence[str] = ()) -> Tree:
        """Makes the folder hold exactly this tree, whatever the last run left in it.

        What the gitignore patterns of `keep` match may stay as well.
        """
        try:
            self._switch(oid, keep)
        except (GitError, PermissionError, FileNotFoundError):
            # Tests can leave what git cannot remove, such as read-only folders, or hide a
            # folder from it behind a link.
            empty_folder(self.folder)
            self._index.unlink(missing_ok=True)
            self._switch(oid)
        return self.tree(oid)

    def untracked(self) -> list[str]:
        """Returns the outermost files and folders that are not part of the tree."""
        return [path.rstrip("/") for path in self._git.fields("ls-files", "-zo", "--directory")]

    def _switch(self, oid: str, keep: Sequence[str] = ()) -> None:
        self._git("read-tree", "--reset", "-u", oid)
        self._git("clean", "-ffdxq", *(f"--exclude={pattern}" for pattern in keep))
        # git sees neither a `.git` beside tracked files, nor pipes and sockets.
        folders = self._git.fields("ls-tree", "-rdz", "--name-only", oid)
        for folder in (f"{self.folder}/{path}" for path in ("", *folders)):
            with os.scandir(folder) as entries:
                for entry in filter(_is_ignored_by_git, entries):
                    is_folder = entry.is_dir(follow_symlinks=False)
                    (remove_folder if is_folder else Path.unlink)(Path(entry))


def _is_ignored_by_git(entry: os.DirEntry[str]) -> bool:
    return entry.name == ".git" or not (entry.is_symlink() or entry.is_file() or entry.is_dir())
