"""Composing a tree from the production side of one tree and the test side of another."""

from snowpr.git.store import Store
from snowpr.languages.layout import test_side
from snowpr.records.change import Edit, Entry
from snowpr.records.task import Sides
from snowpr.runners import Runner


class Grafter:
    """Splitting a change and injecting its hidden tests are both this one operation."""

    def __init__(self, store: Store, sides: Sides, runner: Runner) -> None:
        self.store = store
        self.is_test = test_side(sides)
        self._runner = runner

    def graft(self, production: str, tests: str) -> str:
        entries: dict[str, Entry | None] = {}
        for edit in self.store.diff(production, tests):
            if self.is_test(edit.path):
                entries[edit.path] = edit.new
            elif self._runner.is_mixed(edit.path):
                entries[edit.path] = self._merged(edit)
        return self.store.compose(production, entries)

    def _merged(self, edit: Edit) -> Entry | None:
        if not all(entry.is_file for entry in edit.entries):
            # A link cannot be merged, and could lead the test tool to any settings.
            return edit.new
        ours, theirs = (self.store.read(one) if one else None for one in (edit.old, edit.new))
        merged = self._runner.merge(edit.path, ours, theirs)
        if merged == ours:
            return edit.old
        if merged is None:
            return None
        return Entry(mode=edit.entries[0].mode, oid=self.store.write(merged))
