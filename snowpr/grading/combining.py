"""Composes a tree from the production side of one tree and the test side of another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import PurePosixPath

from snowpr.git.store import Store, Tree
from snowpr.grading.lookalikes import lookalikes_of
from snowpr.languages import InlineTests
from snowpr.languages.code import Span, Splice, spliced
from snowpr.languages.layout import Layout, exact_pattern, matcher, test_side
from snowpr.languages.registry import load_languages
from snowpr.records.change import Edit, Entry
from snowpr.records.suite import Canary
from snowpr.records.task import Sides
from snowpr.runners import Runner, SupportsBuildTargets, SupportsSourceData
from snowpr.storage.data import DataFiles

Merge = Callable[[bytes | None, bytes | None], bytes | None]


@cache
def _with_inline_tests() -> dict[str, InlineTests]:
    """Returns the languages that keep tests inside source files, by suffix.

    They are the shipped ones, since no later override may alter a released task.
    """
    languages = load_languages(DataFiles())
    return {
        suffix: language
        for language in languages
        if isinstance(language, InlineTests)
        for suffix in language.suffixes
    }


def sides_of(
    base: Tree, tree: Tree, layout: Layout, runner: Runner, scripts: Iterable[str]
) -> Sides:
    """Returns which paths are the test side of the change from `base` to `tree`.

    `scripts` are the files that the test command names.
    """
    settings = (*runner.config_paths(tree), *(f"/{path}" for path in scripts))
    is_test = test_side(layout.sides)
    built = runner.production_paths(tree, is_test) if isinstance(runner, SupportsSourceData) else ()
    sides = layout.sides_with(settings, built)
    lookalikes = lookalikes_of(base, tree, layout, matcher(settings))
    return sides.replace(source=(*sides.source, *map(exact_pattern, lookalikes)))


def with_canaries(store: Store, merged: str, canaries: Sequence[Canary]) -> str:
    """Returns the merged tree with the canaries in it. It gives a grading run its test side."""

    def content(path: str) -> bytes:
        """Is empty for a canary that is a file of its own."""
        return store.git("cat-file", "blob", f"{merged}:{path}", ok=(0, 128))

    # A file that two units share has one canary for both.
    splices = defaultdict(set)
    for canary in canaries:
        text = canary.text.encode(errors="surrogateescape")
        splices[canary.path].add(Splice(Span(canary.offset, canary.offset), text))
    files = {path: spliced(content(path), sorted(splices[path])) for path in splices}
    return store.with_files(merged, files)


class TreeCombiner:
    """Combines the two sides of trees, both to split a change and to inject its hidden tests."""

    def __init__(self, store: Store, sides: Sides, runner: Runner) -> None:
        self.store = store
        self.is_test = test_side(sides)
        self._runner = runner

    def combine(self, production: str, tests: str, is_submitted: bool = False) -> str:
        """Returns the tree with the production side of one tree and the test side of another."""
        entries: dict[str, Entry | None] = {}
        edits = self.store.diff(production, tests)
        folders = _folders(edits)
        for edit in edits:
            # A link or a submodule may take the place of a folder of tests.
            if self.is_test(edit.path) or (edit.path in folders and self.is_test(f"{edit.path}/")):
                entries[edit.path] = edit.new
            elif self._runner.is_mixed(edit.path):
                entries[edit.path] = self._merged(
                    edit, partial(self._runner.merge, edit.path, self.is_test)
                )
            elif language := _with_inline_tests().get(PurePosixPath(edit.path).suffix):
                merge = language.inject if is_submitted else language.merge
                entries[edit.path] = self._merged(edit, merge)
        return self.store.compose(production, entries)

    def solution(self, base: str, merged: str) -> str:
        """Returns base + fix. A file of the fix replaces any folder of old tests of its name."""
        tree = self.combine(merged, base)
        edits = self.store.diff(tree, merged)
        folders = _folders(edits)
        lost = {
            edit.path: edit.new
            for edit in edits
            if edit.new and edit.path in folders
            if not (self.is_test(edit.path) or self.is_test(f"{edit.path}/"))
        }
        return self.store.compose(tree, lost)

    def inject(self, submission: str, tests: str) -> str:
        """Puts the tests into a submission, whose author was free to name the build files."""
        if isinstance(self._runner, SupportsBuildTargets):
            submitted, hidden = self.store.tree(submission), self.store.tree(tests)
            adjusted = self._runner.build_file_adjustments(submitted, hidden, self.is_test)
            submission = self.store.compose(submission, adjusted)
        return self.combine(submission, tests, is_submitted=True)

    def _merged(self, edit: Edit, merge: Merge) -> Entry | None:
        if not all(entry.is_file for entry in edit.entries):
            # A link cannot be merged, and could lead the test tool to any settings.
            return edit.new
        production, tests = (
            self.store.read(entry) if entry else None for entry in (edit.old, edit.new)
        )
        merged = merge(production, tests)
        if merged == production:
            return edit.old
        if merged is None:
            return None
        return Entry(mode=edit.entries[0].mode, oid=self.store.write(merged))


def _folders(edits: Sequence[Edit]) -> set[str]:
    return {str(folder) for edit in edits for folder in PurePosixPath(edit.path).parents}
