"""Makes the tree on which a submission is graded."""

from collections.abc import Callable
from dataclasses import dataclass

from snowpr.config import Paths
from snowpr.git.store import Store
from snowpr.grading.combining import TreeCombiner
from snowpr.grading.file_clashes import without_file_clashes
from snowpr.grading.lookalikes import Lookalikes
from snowpr.grading.name_clashes import NameClashes
from snowpr.grading.testbed import Testbed
from snowpr.languages.layout import Layout, matcher, test_side
from snowpr.records.task import Task
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles


@dataclass(frozen=True)
class GradedTree:
    oid: str
    replaced: tuple[str, ...]
    """The paths where the agent's edit gave way to the test side."""
    lookalikes: frozenset[str]
    """The agent's new production files that are named like tests, as it named them."""


Compose = Callable[[Testbed, Task, str, str], GradedTree]
"""Makes the graded tree from one suite's part of a task, a submission and the tests' tree."""


def graded_tree(
    store: Store, data: DataFiles, task: Task, submission: str, real_fix: str
) -> GradedTree:
    """Returns the submission's production side, with the test side of `real_fix`."""
    base, runner = task.trees.base, runner_named(task.runner, data)
    lookalikes = _lookalikes(store, data, task, submission)
    renamed, production = without_file_clashes(store, task, submission, lookalikes)
    clashes = NameClashes(store, task, renamed, production)
    renamed = clashes.submission()
    tree = TreeCombiner(store, task.sides, runner).inject(renamed, clashes.tests(real_fix))
    tree = store.compose(
        tree, {edit.path: edit.new for edit in store.diff(base, renamed) if edit.path in production}
    )
    differing = {edit.path for edit in store.diff(renamed, tree)}
    replaced = (edit.path for edit in store.diff(base, renamed) if edit.path in differing)
    return GradedTree(tree, tuple(replaced), lookalikes)


def _lookalikes(store: Store, data: DataFiles, task: Task, submission: str) -> frozenset[str]:
    """Returns the submission's new files that are named like tests, but that its code needs."""
    is_test = test_side(task.sides)
    edits = [edit for edit in store.diff(task.trees.base, submission) if edit.new]
    if not (new := [edit.path for edit in edits if not edit.old and is_test(edit.path)]):
        return frozenset()
    merged = store.tree(task.trees.merged)
    is_setting = matcher(runner_named(task.runner, data).config_paths(merged))
    needed = Lookalikes(merged, Layout(data, Paths(), merged.text)).added(
        store.tree(submission),
        (path for path in new if not is_setting(path)),
        [edit.path for edit in edits if not is_test(edit.path)],
    )
    return frozenset(needed)
