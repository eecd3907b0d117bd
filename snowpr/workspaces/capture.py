"""Turns a workspace, or a patched tree, into the tree that the agent submits."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from snowpr.git.command import Git, GitError, lines
from snowpr.git.store import Store
from snowpr.records.task import Trees
from snowpr.workspaces.ignored import IgnoredFiles
from snowpr.workspaces.leftovers import NEVER_SUBMITTED, Leftovers
from snowpr.workspaces.mentions import mentions


def capture(store: Store, trees: Trees, workspace: Path, withheld: Collection[str] = ()) -> str:
    """Returns the tree of the workspace's files, committed or not. The workspace is only read.

    Its git settings and hooks are the agent's, so git runs with SnowPR's own. Submodules and the
    `withheld` files were never in it, and stay as the base has them.
    """
    workspace, base = workspace.resolve(), store.tree(trees.base).entries
    known = {*base, *store.tree(trees.solution)}
    submodules = {path: entry for path, entry in base.items() if entry.is_submodule}
    absent = submodules | {path: base[path] for path in withheld if path in base}
    below_submodules = tuple(f"{folder}/" for folder in submodules)

    def present(paths: Iterable[str]) -> list[str]:
        outside = (path for path in paths if not path.startswith(below_submodules))
        return sorted(path for path in outside if _is_file(workspace, path))

    with store.index() as indexed:
        git = replace(indexed, folder=workspace).with_variables(GIT_WORK_TREE=workspace)

        def add(paths: Iterable[str]) -> str:
            feed = lines(present(paths), "\0")
            git("update-index", "--add", "--replace", "-z", "--stdin", feed=feed)
            return store.compose(git.text("write-tree"), absent)

        all_files = set(_untracked(git))
        leftovers = Leftovers(known, all_files, partial(_read, workspace))
        # An ignored file counts where the base, the real fix or the agent has it tracked.
        listed = {*known, *_tracked(git), *_untracked(git, "--exclude-standard")}
        tree = add(filter(leftovers.is_own, listed))
        if sizes := _sizes(workspace, present(filter(leftovers.is_own, all_files - listed))):
            tree = _with_ignored(store, trees.base, tree, IgnoredFiles(base, sizes), add)
        copies = _used_third_party_files(store, trees.base, tree, listed, leftovers)
        return add(copies) if copies else tree


def without_leftovers(store: Store, trees: Trees, patched: str) -> str:
    """Removes from a patched tree what `capture` would leave out of a workspace."""
    whole = store.tree(patched)
    known = {*store.tree(trees.base), *store.tree(trees.solution)}
    leftovers = Leftovers(known, whole.entries, whole.read)
    dropped = [path for path in whole if not leftovers.is_own(path)]
    tree = store.compose(patched, dict.fromkeys(dropped))
    used = _used_third_party_files(store, trees.base, tree, dropped, leftovers)
    return store.compose(tree, {path: whole.entries[path] for path in used})


def _with_ignored(
    store: Store, base: str, tree: str, ignored: IgnoredFiles, add: Callable[[Iterable[str]], str]
) -> str:
    """Adds the ignored files that count. It repeats, since one such file may name the next."""
    counted: set[str] = set()
    while more := ignored.counted(mentions(store, base, tree)) - counted:
        counted |= more
        tree = add(more)
    return tree


def _used_third_party_files(
    store: Store, base: str, tree: str, paths: Collection[str], leftovers: Leftovers
) -> list[str]:
    """Returns the third-party files that count, because the agent's own code names their folder."""
    files = (path for path in paths if not leftovers.is_leftover(path))
    copies = {path: folder for path in files if (folder := leftovers.third_party_folder(path))}
    mentioned = mentions(store, base, tree) if copies else set()
    return [path for path, folder in copies.items() if folder.rpartition("/")[2] in mentioned]


def _tracked(git: Git) -> list[str]:
    index = git.folder / ".git/index"
    with suppress(GitError):
        if index.is_file():
            return git.with_variables(GIT_INDEX_FILE=index).fields("ls-files", "-z")
    return []


def _untracked(git: Git, *options: str) -> Iterator[str]:
    """Yields every file that the options do not exclude, given an empty index."""
    excludes = [f"--exclude={name}/" for name in NEVER_SUBMITTED]
    for path in git.fields("ls-files", "-z", "--others", *options, *excludes):
        if not path.endswith("/"):
            yield path
            continue
        # git does not look inside a repository that the agent made or cloned there.
        for folder, names, files in os.walk(git.folder / path):
            names[:] = [name for name in names if name not in NEVER_SUBMITTED]
            yield from (os.path.relpath(Path(folder, name), git.folder) for name in files)


def _read(workspace: Path, path: str) -> bytes:
    with suppress(OSError):
        if _is_file(workspace, path) and not (workspace / path).is_symlink():
            return (workspace / path).read_bytes()
    return b""


def _sizes(workspace: Path, paths: Iterable[str]) -> dict[str, int]:
    """Returns the sizes of the files that git could read."""
    readable = (path for path in paths if os.access(workspace / path, os.R_OK))
    return {path: (workspace / path).lstat().st_size for path in readable}


def _is_file(workspace: Path, path: str) -> bool:
    """Returns whether a path is a regular file or a link, and is not reached through a link."""
    full = workspace / path
    try:
        mode = full.lstat().st_mode
    except OSError:
        return False
    return (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) and full.parent.resolve() == full.parent
