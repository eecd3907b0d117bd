"""From a submission to the tree that is graded."""

from dataclasses import dataclass

from snowpr.config import Paths
from snowpr.git.store import Store
from snowpr.grading.clashes import Clashes
from snowpr.grading.graft import Grafter
from snowpr.grading.lookalikes import Lookalikes
from snowpr.grading.moving import out_of_the_way
from snowpr.languages.layout import Layout, matcher, test_side
from snowpr.records.task import Task
from snowpr.runners.registry import runner_named
from snowpr.storage.data import Data


@dataclass(frozen=True)
class GradedTree:
    oid: str
    replaced: tuple[str, ...]
    """The paths where the agent's edit gave way to the test side."""
    lookalikes: frozenset[str]
    """The agent's new production files that are named like tests, as it named them."""


def graded_tree(store: Store, data: Data, task: Task, submission: str, real_fix: str) -> GradedTree:
    """The submission's production side, with the test side of `real_fix`."""
    base, runner = task.trees.base, runner_named(task.runner)
    lookalikes = _lookalikes(store, data, task, submission)
    own, kept = out_of_the_way(store, task, submission, lookalikes)
    clashes = Clashes(store, task, own, kept)
    own = clashes.submission()
    tree = Grafter(store, task.sides, runner).inject(own, clashes.tests(real_fix))
    tree = store.compose(tree, {x.path: x.new for x in store.diff(base, own) if x.path in kept})
    differing = {edit.path for edit in store.diff(own, tree)}
    replaced = (edit.path for edit in store.diff(base, own) if edit.path in differing)
    return GradedTree(tree, tuple(replaced), lookalikes)


def _lookalikes(store: Store, data: Data, task: Task, submission: str) -> frozenset[str]:
    is_test = test_side(task.sides)
    edits = [edit for edit in store.diff(task.trees.base, submission) if edit.new]
    if not (new := [edit.path for edit in edits if not edit.old and is_test(edit.path)]):
        return frozenset()
    merged = store.tree(task.trees.merged)
    is_setting = matcher(runner_named(task.runner).config_paths(merged))
    found = Lookalikes(merged, Layout(data, Paths(), merged.text)).added(
        store.tree(submission),
        (path for path in new if not is_setting(path)),
        [edit.path for edit in edits if not is_test(edit.path)],
    )
    return frozenset(found)
