"""A toy kind that grades in its own way: the agent's tests run on our production code."""

from snowpr.grading.combining import TreeCombiner
from snowpr.kinds import TaskKind
from snowpr.records.run import Selection
from snowpr.records.task import Trees
from snowpr.records.trial import Grade


class WriteTests(TaskKind):
    name = "write-tests"
    needs_new_cases = False
    attacks = checks = ()

    def candidates(self, benchmark, changes):
        for change in (change for change in changes if not change.drop):
            task = self.task_from(benchmark, change)
            base, fixed, merged = task.trees.base, task.trees.solution, task.trees.merged
            yield task.replace(
                trees=Trees(base=fixed, solution=merged, merged=merged),
                details={"undo": benchmark.store.exact_patch(fixed, base).decode()},
            )

    def opening(self, task):
        return f"# Test the newest change\n\nAdd a case to `{task.case_edits.files[0]}`."

    def grade(self, testbed, task, submission, timeout=None):
        combiner = TreeCombiner(testbed.store, task.sides, testbed.runner)
        unfixed = testbed.store.apply(task.trees.base, task.details["undo"].encode())
        selection, limits = Selection(units=task.suite.graded_units), task.suite.limits
        after, before = (
            testbed.run(combiner.combine(production, submission), selection, limits, seed=0)
            for production in (task.trees.base, unfixed)
        )
        passed = [result.id for result in after.results if result.outcome == "passed"]
        catching = [case for case in passed if before.outcome(case) == "failed"]
        return Grade(
            task=task.id,
            verdict="pass" if catching else "fail",
            reason=f"Cases that pass only with the change: {len(catching)}.",
            partial_credit=min(len(catching), 1),
            grading_digest=task.grading_digest,
            submission=submission,
        )
