"""Plans, for one submission, the projects that it edits and that the task's budget left out."""

from dataclasses import replace

from snowpr.config.suites import Tests
from snowpr.grading.existing import unforeseen_budget
from snowpr.grading.plan import Planner, waiting_suites
from snowpr.grading.testbed import Testbed
from snowpr.languages.layout import Layout
from snowpr.records.task import Task

_REPEATS = 2


def with_edited_projects(testbed: Testbed, task: Task, submission: str) -> Task:
    """Returns the task with one more suite for each, whose cases pass on both of its sides."""
    if not waiting_suites(task):
        return task
    store, context = testbed.store, testbed.context
    layout = Layout.of(task, context.data, context.config.paths, store.tree(task.trees.merged).text)
    own, unlike_fix = (
        {edit.path for edit in store.diff(tree, submission)}
        for tree in (task.trees.base, task.trees.solution)
    )
    if not (edited := sorted(path for path in own & unlike_fix if layout.role(path) != "test")):
        return task
    # A release is graded where the config is another, or where there is none.
    stored = task.test_settings
    tests = context.config.tests if stored is None else Tests.model_validate(stored)
    context = replace(context, config=context.config.replace(tests=tests))
    # The hidden tests stay as they were checked, with whatever was cut out of them.
    planner = Planner(testbed.under(context), task.replace(private=None), layout, _REPEATS)
    return planner.add_edited(task, edited, unforeseen_budget(tests.regression_seconds))
