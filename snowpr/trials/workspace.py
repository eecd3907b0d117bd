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
        matching = filter(matcher(remove), store.tree(trees.base)) if remove else ()
        self.removed = tuple(path for path in matching if path not in resolved.context)
        entries: dict[str, Entry | None] = dict.fromkeys(self.removed)
        if resolved.checklist and resolved.checklist in store.tree(trees.base):
            entries[resolved.checklist] = None
        for path, file in resolved.context.items():
            mode = "100755" if file.is_program else "100644"
            entries[path] = Entry(mode, store.write(file.content))
        # The workspace's one commit has these edits too, or `git log` would show what was removed.
        self.start = self._before_agent = store.compose(trees.base, entries)
        seal(store, self.start, folder)

    def mark_start(self) -> None:
        """Notes what is there already, such as installed packages, so it is not submitted."""
        if self._is_touched():
            self._before_agent = self._capture()

    def solve(self) -> None:
        """Applies the real fix, as the `reference` agent does."""
        edits = self._store.diff(self._trees.base, self._trees.solution)
        for deleted in (edit for edit in edits if not edit.new and not edit.is_submodule):
            (self._folder / deleted.path).unlink(missing_ok=True)
        with self._store.index() as indexed:
            git = replace(indexed, folder=self._folder).with_variables(GIT_WORK_TREE=self._folder)
            git("read-tree", self._trees.solution)
            paths = lines((edit.path for edit in edits if edit.new), "\0")
            git("checkout-index", "--force", "-z", "--stdin", feed=paths)

    def submission(self) -> str:
        """Returns the base with what the agent changed."""
        _make_readable(self._folder)
        edits = self._store.diff(self._before_agent, self._capture())
        fixed = {edit.path for edit in self._store.diff(self._trees.base, self._trees.solution)}
        context_only = self._added - fixed
        changes = {edit.path: edit.new for edit in edits if edit.path not in context_only}
        return self._store.compose(self._trees.base, changes)

    def _capture(self) -> str:
        return capture(self._store, self._trees.replace(base=self.start), self._folder)

    def _is_touched(self) -> bool:
        """Asks the workspace's own git, which can be trusted only before the agent starts."""
        git = own_git(self._folder)
        return bool(git("status", "--porcelain", "--ignored", "--ignore-submodules"))


def _make_readable(folder: Path) -> None:
    """Makes every file readable and removes special files: git would fail, or hang on a pipe."""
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
