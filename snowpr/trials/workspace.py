"""An agent's workspace in `run`: the base with its context, and the submission without it."""

import os
import stat
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from snowpr.git.command import lines
from snowpr.git.store import Store, own_git
from snowpr.languages.layout import matcher
from snowpr.records.change import Entry
from snowpr.records.task import Trees
from snowpr.trials.resolved_agent import ResolvedAgent
from snowpr.workspaces.capture import capture
from snowpr.workspaces.seal import seal


class Workspace:
    def __init__(self, store: Store, trees: Trees, resolved: ResolvedAgent, folder: Path) -> None:
        self._store, self._trees, self._folder = store, trees, folder
        remove, self._added = resolved.agent.remove, resolved.context.keys()
        found = filter(matcher(remove), store.tree(trees.base)) if remove else ()
        self.removed = tuple(one for one in found if one not in resolved.context)
        entries: dict[str, Entry | None] = dict.fromkeys(self.removed)
        if resolved.checklist and resolved.checklist in store.tree(trees.base):
            entries[resolved.checklist] = None
        for path, file in resolved.context.items():
            entries[path] = Entry(
                "100755" if file.is_program else "100644", store.write(file.content)
            )
        # In the one commit too, where `git log` would else show what was removed.
        self.start = self._found = store.compose(trees.base, entries)
        seal(store, self.start, folder)

    def settle(self) -> None:
        """What is there by now, such as installed packages, is none of the agent's work."""
        if self._is_touched():
            self._found = self._capture()

    def solve(self) -> None:
        edits = self._store.diff(self._trees.base, self._trees.solution)
        for gone in (one for one in edits if not one.new and not one.is_submodule):
            (self._folder / gone.path).unlink(missing_ok=True)
        with self._store.index() as indexed:
            git = replace(indexed, folder=self._folder).with_variables(GIT_WORK_TREE=self._folder)
            git("read-tree", self._trees.solution)
            paths = lines((one.path for one in edits if one.new), "\0")
            git("checkout-index", "--force", "-z", "--stdin", feed=paths)

    def submission(self) -> str:
        """The base, with what the agent changed."""
        _make_readable(self._folder)
        edits = self._store.diff(self._found, self._capture())
        fixed = {one.path for one in self._store.diff(self._trees.base, self._trees.solution)}
        own = {x.path: x.new for x in edits if x.path in fixed or x.path not in self._added}
        return self._store.compose(self._trees.base, own)

    def _capture(self) -> str:
        return capture(self._store, self._trees.replace(base=self.start), self._folder)

    def _is_touched(self) -> bool:
        """No agent has been there yet, so its own git can be trusted."""
        git = own_git(self._folder)
        return bool(git("status", "--porcelain", "--ignored", "--ignore-submodules"))


def _make_readable(folder: Path) -> None:
    """git would fail on a file that it may not read, and wait for ever on a pipe."""
    folder.mkdir(exist_ok=True)
    folder.chmod(stat.S_IRWXU)
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            with suppress(OSError):
                mode = path.lstat().st_mode
                wanted = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR
                if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                    path.unlink()
                elif mode & wanted != wanted:
                    path.chmod(mode | wanted)
