"""A stage of another package, as the manual shows it."""

from snowpr.benchmark.task_context import TaskContext
from snowpr.pipeline.build.stage import Stage, StageContext
from snowpr.records.base import Record
from snowpr.records.task import Task


class FixFiles(Record):
    paths: list[str]


class ListFiles(Stage[FixFiles]):
    """Notes which files the fix changes."""

    name = "list-files"

    def inputs(self, task: Task, context: StageContext) -> object:
        return task.trees

    def work(self, context: TaskContext) -> FixFiles:
        trees = context.task.trees
        edits = context.store.diff(trees.base, trees.solution)
        return FixFiles(paths=[edit.path for edit in edits])
