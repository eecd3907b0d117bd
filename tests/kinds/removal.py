"""A toy kind with no new cases: the agent deletes a module that nothing uses any more."""

from snowpr.kinds import TaskKind


class Removal(TaskKind):
    name = "removal"
    needs_new_cases = False
    attacks = ()

    def candidates(self, benchmark, changes):
        for change in changes:
            edits = benchmark.store.diff(change.origin.base, change.origin.commit)
            if edits and all(edit.path.endswith(".py") and not edit.new for edit in edits):
                paths = [edit.path for edit in edits]
                yield self.task_from(benchmark, change).replace(details={"paths": paths})

    def opening(self, task):
        paths = "".join(f"- `{path}`\n" for path in task.details["paths"])
        return f"# Delete dead code\n\nDelete these files, and keep all behaviour:\n\n{paths}"

    def facts(self, task, submission):
        return {f"{path} is gone": path not in submission for path in task.details["paths"]}

    def wrong_solutions(self, testbed, task):
        emptied = dict.fromkeys(task.details["paths"], b"")
        return {"emptied": testbed.store.with_files(task.trees.base, emptied)}
