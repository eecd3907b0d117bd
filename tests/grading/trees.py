"""A task's trees, made in memory and never run."""

from datetime import UTC, datetime

from snowpr.config import Paths
from snowpr.git.store import Store
from snowpr.grading.combining import TreeCombiner, sides_of
from snowpr.grading.graded_tree import graded_tree
from snowpr.languages.layout import Layout
from snowpr.records.change import Entry
from snowpr.records.task import Task, Trees
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles


class Split:
    def __init__(self, folder, runner, start, change, paths=None):
        self.store = store = Store.create(folder / "store", "sha1", None)
        base = self.laid(store.empty, start)
        merged, layout = (
            self.laid(base, change),
            Layout(DataFiles(), paths or Paths(), lambda _: ""),
        )
        sides = sides_of(
            store.tree(base), store.tree(merged), layout, runner_named(runner, DataFiles()), ()
        )
        solution = TreeCombiner(store, sides, runner_named(runner, DataFiles())).solution(
            base, merged
        )
        self.task = Task(
            id="shop-1",
            origin=None,
            dated=datetime(2025, 6, 2, tzinfo=UTC),
            runner=runner,
            sides=sides,
            trees=Trees(base=base, solution=solution, merged=merged),
        )

    def laid(self, tree, files):
        oids = self.store.write_all([text.encode() for text in files.values()])
        entries = {path: Entry("100644", oid) for path, oid in zip(files, oids, strict=True)}
        return self.store.compose(tree, entries)

    def graded(self, files):
        submission = self.laid(self.task.trees.base, files)
        return graded_tree(self.store, DataFiles(), self.task, submission, self.task.trees.merged)

    def files(self, oid):
        tree = self.store.tree(oid)
        return {path: tree.read(path) for path in tree}
