"""From a workspace to the tree that the agent submits."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from snowpr.git.command import Git, GitError, lines
from snowpr.git.store import Store
from snowpr.records.task import Trees

# Compiled files could stand in for their source, and the rest is never part of a solution.
NEVER = ("__pycache__", ".git", ".venv", ".pytest_cache", ".tox", "node_modules")


def capture(store: Store, trees: Trees, workspace: Path) -> str:
    """The files as they are, committed or not. The workspace is only read.

    Its own git settings and hooks are the agent's, so git runs with ours.
    """
    workspace, base = workspace.resolve(), store.tree(trees.base).entries
    submodules = {path: entry for path, entry in base.items() if entry.is_submodule}
    with store.index() as indexed:
        git = replace(indexed, folder=workspace).with_variables(GIT_WORK_TREE=workspace)
        # An ignored file counts where the base, the real fix or the agent has it tracked.
        named = {*base, *store.tree(trees.solution), *_tracked(git), *_not_ignored(git)}
        named.update(_like_their_neighbours(workspace, base))
        files = [
            path
            for path in sorted(named)
            if _is_file(workspace, path)
            and (path in base or not set(path.split("/")) & set(NEVER))
            and not any(path.startswith(f"{folder}/") for folder in submodules)
        ]
        git("update-index", "--add", "--replace", "-z", "--stdin", feed=lines(files, "\0"))
        return store.compose(git.text("write-tree"), submodules)


def _tracked(git: Git) -> list[str]:
    index = git.folder / ".git/index"
    with suppress(GitError):
        if index.is_file():
            return git.with_variables(GIT_INDEX_FILE=index).fields("ls-files", "-z")
    return []


def _not_ignored(git: Git) -> Iterator[str]:
    excludes = [f"--exclude={name}/" for name in NEVER]
    for path in git.fields("ls-files", "-z", "--others", "--exclude-standard", *excludes):
        if not path.endswith("/"):
            yield path
            continue
        # git does not look inside a repository that the agent made or cloned there.
        for folder, names, files in os.walk(git.folder / path):
            names[:] = [name for name in names if name not in NEVER]
            yield from (os.path.relpath(Path(folder, name), git.folder) for name in files)


def _like_their_neighbours(workspace: Path, base: Iterable[str]) -> Iterator[str]:
    """A pattern such as `build/` can match a new module, and the agent would never notice."""
    suffixes = defaultdict(set)
    for path in map(PurePosixPath, base):
        suffixes[path.parent].add(path.suffix)
    for folder, known in suffixes.items():
        # At the top, a new ignored folder is build output or an environment.
        for pattern in ("*", "*/*") if folder.parts else ("*",):
            found = (
                one for one in (workspace / folder).glob(pattern) if one.suffix in known - {""}
            )
            yield from (one.relative_to(workspace).as_posix() for one in found)


def _is_file(workspace: Path, path: str) -> bool:
    """A regular file or a link, and not one that is reached through a link."""
    full = workspace / path
    try:
        mode = full.lstat().st_mode
    except OSError:
        return False
    return (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) and full.parent.resolve() == full.parent
