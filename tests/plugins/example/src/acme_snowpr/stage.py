"""A stage that notes which files each fix changes."""

from snowpr.pipeline.build.stage import Stage


class ListFiles(Stage):
    name = "list-files"

    def work(self, context):
        trees = context.task.trees
        return [edit.path for edit in context.store.diff(trees.base, trees.solution)]
