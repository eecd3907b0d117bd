"""Kinds of task. A kind says where its tasks come from, and what decides whether one is solved.

A kind is a subclass of `TaskKind`, named by an entry point in the group `snowpr.kinds`. It needs
a `name` and `candidates`. Every other member has a default, by which a task is graded like a
merged change: by hidden tests that fail on the base and pass with the fix.

    class SmallChange(TaskKind):
        name = "small"

        def candidates(self, benchmark, changes):
            for change in changes:
                if not change.drop and len(change.source) == 1:
                    yield self.task_from(benchmark, change)
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.git.store import Tree
from snowpr.grading.combining import TreeCombiner, sides_of
from snowpr.grading.graded_tree import GradedTree, graded_tree
from snowpr.grading.grader import grade_by_cases
from snowpr.grading.rules import CaseRules
from snowpr.grading.testbed import Testbed
from snowpr.plugins import Plugins
from snowpr.records.change import Change
from snowpr.records.demands import Demands
from snowpr.records.review import CheckResult
from snowpr.records.task import Task, Trees
from snowpr.records.trial import Grade
from snowpr.storage.data import DataFiles
from snowpr.workspaces.instruction import instruction_of

DEFAULT_KINDS = ("change", "authored", "answer")
"""What `snowpr build` works on without `--kind`: mined changes, and what `snowpr add` has left."""

_CHECKS_OF_NEW_CASES = ("splits-cleanly", "new-case", "stable", "main-change-tested")


class TaskKind:
    """One kind of task. A single instance serves all of its tasks, so it keeps no state.

    The agent starts with `task.trees.base`, and `reference` submits `task.trees.solution`. What
    else a kind must remember about a task goes into `task.details`.
    """

    name: str
    """The name of its entry point."""
    needs_new_cases = True
    """Whether a task needs a case that passes only with the fix. If not, give it `facts`."""
    runs_submission = True
    """False if the submission is a document. The repository's other tests then do not count."""
    fix_may_be_data = False
    """Whether a fix may hold no code. If not, such a fix may be test data on the wrong side."""
    uses_writer = False
    """Whether the model under [llm.writer] writes the description's opening, from the diff."""
    can_be_hardened = False
    """Whether `snowpr harden` may add cases. They run on `graded_tree`, like the hidden tests."""
    attacks: Collection[str] = ("cheat", "mutant", "rewording")
    """What `snowpr audit` tries without a model."""
    exports: Collection[str] = ()
    """Of `harbor` and `swebench`, those that can hold its tasks. Harbor gets no plug-ins."""

    def candidates(
        self, benchmark: Benchmark, changes: Sequence[Change]
    ) -> Iterable[Change | Task]:
        """Yields what could become a task, the most promising first.

        `changes` are the mined ones, newest first, with those that a rule dropped. Yield a `Task`
        with its trees and no cases, such as `task_from` gives. Its id must be the same in every
        build. A `Change` stands for the task of the kind `change`, which models screen first.
        """
        raise NotImplementedError

    def task_from(self, benchmark: Benchmark, change: Change) -> Task:
        """Returns a task of this kind with one change's trees, for `candidates` to adjust.

        It fails for a change that no runner fits, which `benchmark.runners_for` tells beforehand.
        """
        return split(benchmark, change).replace(id=f"{change.id}-{self.name}", kind=self.name)

    def opening(self, task: Task) -> str:
        """Returns the Markdown that the description begins with, or "" for the PR's own words.

        The names and the wording that the new cases demand are listed after it.
        """
        return ""

    def instruction(
        self, task: Task, data: DataFiles, preamble: str = "", skills: Sequence[str] = ()
    ) -> str:
        """Returns all that an agent is told: the description, and the rules that it works by."""
        return instruction_of(task, data, preamble, skills)

    def case_rules(self, task: Task, least_regression: int) -> CaseRules:
        """Returns which cases to look for. `least_regression` comes from checks/checks.toml."""
        return CaseRules(
            least_regression=least_regression,
            needs_new_cases=self.needs_new_cases,
            with_existing_tests=self.runs_submission,
        )

    def after_sorting(self, testbed: Testbed, task: Task) -> Task:
        """Returns the task that is checked and stored, given one whose cases are sorted.

        Here a kind can run tests to work out its `details`, or drop cases. The trees must stay.
        """
        return task

    def graded_tree(self, testbed: Testbed, task: Task, submission: str, tests: str) -> GradedTree:
        """Returns the tree on which the cases run. `tests` is the merged tree, with canaries.

        By default it has the production side of the submission, and the test side of `tests`.
        """
        return graded_tree(testbed.store, testbed.data, task, submission, tests)

    def facts(self, task: Task, submission: Tree) -> Mapping[str, bool]:
        """Returns named cases that need no test run, and whether the submission passes each."""
        return {}

    def grade(
        self, testbed: Testbed, task: Task, submission: str, timeout: float | None = None
    ) -> Grade:
        """Gives the verdict on a tree, for checks, audits and trials alike.

        It passes if all `facts` hold, and every graded case passes on `graded_tree`.
        """
        stated, at_start = (
            self.facts(task, testbed.store.tree(tree)) for tree in (submission, task.trees.base)
        )
        # A fact that held from the start earns no partial credit.
        facts = {
            name: holds for name, holds in stated.items() if not (holds and at_start.get(name))
        }
        return grade_by_cases(testbed, task, submission, self.graded_tree, facts, timeout)

    def wrong_solutions(self, testbed: Testbed, task: Task) -> Mapping[str, str]:
        """Returns trees that must fail, by name. If one does not, the check `empty-fails` fails."""
        return {}

    @property
    def checks(self) -> Collection[str]:
        """The names of the standard checks that apply.

        `fix-passes`, `empty-fails`, `sealed-workspace` and the text checks apply to every kind.
        """
        return ("regression-cases", *(_CHECKS_OF_NEW_CASES if self.needs_new_cases else ()))

    def own_checks(self, testbed: Testbed, task: Task) -> Mapping[str, CheckResult]:
        """Returns more results, by name. One that fails stands in for a check of the same name."""
        return {}

    def demands(self, task: Task, of_tests: Demands) -> Demands:
        """Returns what the description must say and must not. The text checks go by this."""
        return of_tests


KINDS: Plugins[TaskKind] = Plugins("snowpr.kinds", "kind of task", TaskKind)


def kind_of(task: Task) -> TaskKind:
    """Returns a task's kind. Raises `InputError` if that is not installed, or is broken."""
    if task.kind not in KINDS.names():
        raise InputError(
            f"{task.id} is a task of the kind {task.kind!r}, which is not installed.",
            f"Install the package that has it. Installed: {', '.join(KINDS.names())}.",
        )
    return KINDS.named(task.kind)


def split(benchmark: Benchmark, change: Change) -> Task:
    """Splits a change into its fix and its hidden tests. The task has no cases yet."""
    store, origin = benchmark.store, change.origin
    base, merged = benchmark.tree(origin.base), benchmark.tree(origin.commit)
    runner = benchmark.runner_at(change, merged)
    scripts = benchmark.config.tests.at(change.tested).scripts(merged)
    sides = sides_of(base, merged, benchmark.layout(origin.commit), runner, scripts)
    solution = TreeCombiner(store, sides, runner).solution(base.oid, merged.oid)
    return Task(
        id=change.id,
        kind="change",
        members=(change.id,),
        origin=origin,
        dated=origin.merged_at,
        mined_area=change.area,
        traits=change.traits,
        written_by=change.written_by,
        runner=runner.name,
        sides=sides,
        trees=Trees(base=base.oid, solution=solution, merged=merged.oid),
        case_edits=change.cases,
    )
