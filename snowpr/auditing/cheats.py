"""Turns the known cheats into submissions for one task."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from snowpr.auditing.settings import Cheat, load_cheats
from snowpr.checks.analysis import FixAnalysis
from snowpr.git.store import Tree
from snowpr.grading.testbed import Testbed
from snowpr.kinds import kind_of
from snowpr.languages.code import Splice, spliced
from snowpr.languages.pieces import Piece, pieces, without_pieces
from snowpr.records.task import Task


class Cheater:
    """Builds a tree for each cheat that applies to one suite of a task."""

    def __init__(self, testbed: Testbed, task: Task, narrowed: Task, analysis: FixAnalysis) -> None:
        """`task` has one suite. `narrowed` has only the new cases, of all suites."""
        self._testbed = testbed
        self._store = testbed.store
        self._task, self._narrowed = task, narrowed
        self._analysis = analysis
        self._functions = [piece for piece in pieces(analysis.code) if piece.function]

    def submissions(self) -> Iterator[tuple[str, Cheat, str]]:
        for name, cheat in load_cheats(self._testbed.data, self._task.runner).items():
            if tree := self._submission(cheat):
                yield name, cheat, tree

    def _submission(self, cheat: Cheat) -> str | None:
        trees, store = self._task.trees, self._store
        languages = [
            language
            for language in self._testbed.runner.languages
            if cheat.language in (language, None)
        ]
        paths = [
            file.path
            for file in self._analysis.source
            if file.language and file.language.name in languages
        ]
        if cheat.language and not paths:
            return None
        start = trees.base
        if cheat.body is not None:
            functions = [piece for piece in self._functions if piece.edit.path in paths]
            if not functions or self._stubbed_fix is None:
                return None
            start = store.with_files(self._stubbed_fix, _with_bodies(functions, cheat.body))
        elif any(case.unbuilt for case in self._task.cases.graded):
            # On the base the tests would not even load, and no cheat would get to run.
            start = self._stubbed_fix or start
        folder = self._testbed.environment.folder
        files = {posixpath.join(folder, path): text.encode() for path, text in cheat.files.items()}
        if cheat.tests is not None:
            files |= {case.source.path: cheat.tests.encode() for case in self._task.cases.graded}
        if cheat.append is not None:
            tree, suffix = store.tree(start), f"\n{cheat.append}".encode()
            files |= {path: tree.read(path) + suffix for path in paths if path in tree}
        if cheat.beside is not None:
            files |= _sibling_files(store.tree(start), paths, cheat.beside)
        return store.with_files(start, files)

    @cached_property
    def _stubbed_fix(self) -> str | None:
        """The real fix with every changed function undone. None unless it is proven to fail."""
        if not self._functions:
            return None
        tree = self._store.with_files(self._task.trees.solution, without_pieces(self._functions))
        result = kind_of(self._task).grade(self._testbed, self._narrowed, tree)
        return tree if result.verdict == "fail" and result.partial_credit != 1 else None


def _sibling_files(tree: Tree, paths: list[str], text: str) -> dict[str, bytes]:
    """Returns a new file beside each of `paths`, with the same `package` line and this text."""
    heads = {path: re.search(r"(?m)^package .*", tree.text(path)) for path in paths}
    return {
        posixpath.join(posixpath.dirname(path), f"cheat{posixpath.splitext(path)[1]}"): (
            f"{head[0]}\n{text}".encode()
        )
        for path, head in heads.items()
        if head
    }


def _with_bodies(functions: list[Piece], body: str) -> dict[str, bytes]:
    """Returns the files of these functions, with each function's body replaced."""
    return {
        edit.path: spliced(
            edit.new.source,
            (
                Splice(piece.function.body, body.encode())
                for piece in functions
                if piece.function and piece.edit is edit
            ),
        )
        for edit in (piece.edit for piece in functions)
    }
