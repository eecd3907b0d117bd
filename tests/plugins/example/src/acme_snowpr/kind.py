"""A kind of task in which the agent deletes a module that nothing uses any more."""

from snowpr.kinds import TaskKind


class Removal(TaskKind):
    name = "removal"
    needs_new_cases = False
    attacks = ()

    def candidates(self, benchmark, changes):
        for change in changes:
            edits = benchmark.store.diff(change.origin.base, change.origin.commit)
            if edits and not any(edit.new for edit in edits):
                paths = [edit.path for edit in edits]
                yield self.task_from(benchmark, change).replace(details={"paths": paths})

    def opening(self, task):
        paths = "".join(f"- Delete `{path}`.\n" for path in task.details["paths"])
        return f"# Delete dead code\n\nKeep all behaviour.\n\n{paths}"

    def facts(self, task, submission):
        return {f"{path} is gone": path not in submission for path in task.details["paths"]}
