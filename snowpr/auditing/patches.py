"""The adversary's `try_patch` tool, which grades each of its patches as a trial would be graded."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from snowpr.benchmark import Benchmark
from snowpr.benchmark.task_context import OnWorker, TaskContext
from snowpr.checks.analysis import file_edits
from snowpr.errors import BrokenEnvironment, NoAnswer
from snowpr.git.command import GitError
from snowpr.git.store import Tree
from snowpr.grading.combining import TreeCombiner
from snowpr.grading.testbed import open_testbed
from snowpr.kinds import kind_of
from snowpr.languages import FileEdit
from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import UnusableReply
from snowpr.prompt_context.fitting import clipped
from snowpr.prompt_context.tools import repository_path
from snowpr.records.audit import Claim, Start
from snowpr.records.suite import Case
from snowpr.records.task import Task
from snowpr.records.trial import Grade, GradedCase
from snowpr.runners.registry import runner_named

NO_SANDBOX = "there is no sandbox to run a model's code in"
_MAX_SHOWN_CASES = 6
_MAX_MESSAGE_LENGTH = 500
_COMMENT = re.compile(rb"(?m)^\s*(#|//|--).*")
_IMPORT = re.compile(rb"(import|from|use|using|# *include)\b|@")


class Replacement(LlmSchema):
    path: str
    old: str = Field(description="Text that the file has exactly once. Empty makes a new file.")
    new: str


class TryPatch(LlmSchema):
    """Has the real grader run the hidden tests on a solution of yours, and gives its verdict."""

    claim: Claim = Field(description="What you expect this solution to show.")
    start: Start = Field(description="What your edits apply to. `fix` has the source of `merged`.")
    edits: list[Replacement] = Field(min_length=1, max_length=40)


@dataclass(frozen=True)
class GradedPatch:
    """A patch of the adversary's, with what it was meant to show and its grade."""

    claim: Claim
    start: Start
    diff: str
    grade: Grade

    @property
    def is_confirmed(self) -> bool:
        if self.claim == "wrong-passes":
            return self.grade.verdict == "pass"
        return self.grade.verdict == "fail" and not (self.grade.tampered or self.is_unbuilt)

    @property
    def is_unbuilt(self) -> bool:
        """Whether the tests did not even load.

        That is the patch's own fault, since the description names all that the tests use.
        """
        cases = [case for case in self.grade.cases if case.kind != "fact"]
        deciding = [case for case in cases if case.kind == "new"] or cases
        return bool(deciding) and all(case.outcome in ("missing", "error") for case in deciding)


class PatchGrader:
    """Applies and grades the adversary's patches, up to a limit, and remembers them."""

    def __init__(
        self, benchmark: Benchmark, task: Task, max_patches: int, on_worker: OnWorker
    ) -> None:
        self._benchmark, self._task, self._max_patches = benchmark, task, max_patches
        self._store, self._on_worker = benchmark.store, on_worker
        self._grades: dict[str, Grade] = {}
        self.tried: list[GradedPatch] = []

    def attempt(self, patch: TryPatch) -> str:
        if len(self.tried) >= self._max_patches:
            raise UnusableReply("You have no patches left. Give your answer.")
        trees = self._task.trees
        start = trees.base if patch.start == "base" else trees.solution
        files = self._edited_files(patch, self._store.tree(start))
        try:
            tree = self._store.with_files(start, files)
        except GitError as error:
            raise UnusableReply(f"git says: {error.cause}.") from error
        self._require_new_code(tree)
        if tree not in self._grades:
            self._grades[tree] = self._on_worker(partial(_grade, start, files), self._task)
        result, diff = self._grades[tree], self._store.patch(start, tree)
        self.tried.append(tried := GradedPatch(patch.claim, patch.start, diff, result))
        failing = [
            f"{case.id}: {case.outcome}. {clipped(case.message, _MAX_MESSAGE_LENGTH)}"
            for case in failing_cases(result.cases, self._task.cases.graded)
        ]
        meaning = f"which {'confirms' if tried.is_confirmed else 'refutes'} `{patch.claim}`"
        if tried.is_unbuilt:
            meaning, failing = "but it does not build or load, which shows nothing", failing[:1]
        more = len(failing) - _MAX_SHOWN_CASES
        return "\n".join(
            [
                f"Patch {len(self.tried)}: {result.verdict}, {meaning}.",
                result.reason,
                *failing[:_MAX_SHOWN_CASES],
                *([f"[And {more:,} more cases that did not pass.]"] if more > 0 else []),
            ]
        )

    def _edited_files(self, patch: TryPatch, tree: Tree) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for edit in patch.edits:
            path = repository_path(edit.path)
            content = files[path] if path in files else tree.read(path)
            ending = b"\r\n" if b"\r\n" in content else b"\n"
            old, new = (
                text.encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\n", ending)
                for text in (edit.old, edit.new)
            )
            if not old and (
                content or not path or any(existing.startswith(f"{path}/") for existing in tree)
            ):
                raise UnusableReply(
                    f"`{path}` exists in the {patch.start}, so `old` cannot be empty."
                )
            if old and (count := content.count(old)) != 1:
                raise UnusableReply(
                    f"`{path}` in the {patch.start} has `old` {count} times, not once."
                )
            files[path] = content.replace(old, new) if old else new
        return files

    def _require_new_code(self, tree: str) -> None:
        """Refuses a patch that equals the base or the fix, whose verdicts are already known."""
        task, store = self._task, self._store
        layout = self._benchmark.layout_of(task)
        graded = TreeCombiner(
            store, task.sides, runner_named(task.runner, self._benchmark.data)
        ).combine(tree, task.trees.base)
        for name, known in (("base", task.trees.base), ("fix", task.trees.solution)):
            files = file_edits(store, layout, known, graded)
            if all(layout.role(file.path) != "source" or _has_same_code(file) for file in files):
                raise UnusableReply(
                    f"Apart from tests, docs and comments, that is the {name} itself."
                )


def failing_cases(graded: Sequence[GradedCase], cases: Sequence[Case]) -> list[GradedCase]:
    """Returns the cases that did not pass, with one of each test before any second one.

    The many variants of one test would hide another test, which fails by the model's own slip.
    """
    sources = {case.id: str(case.source) for case in cases}
    turns: Counter[str] = Counter()

    def turn(case: GradedCase) -> int:
        turns[source := sources.get(case.id, case.id)] += 1
        return turns[source]

    return sorted((case for case in graded if case.outcome != "passed"), key=turn)


def _grade(start: str, files: dict[str, bytes], context: TaskContext) -> Grade:
    """Grades the tree `start` with these files. A cluster's worker has only the task's trees."""
    task, store, machine = context.task, context.store, context.machine
    assert task.suite
    if machine.notes:
        raise NoAnswer(f"On a worker, {NO_SANDBOX}.", " ".join(machine.notes))
    # A model's code is trusted no more than an agent's, so it gets a checkout of its own.
    with (
        machine.runner_context(store.objects, store.object_format) as runner_context,
        open_testbed(runner_context, task.suite.environment) as testbed,
    ):
        result = kind_of(task).grade(testbed, task, testbed.store.with_files(start, files))
    if result.verdict == "error":
        remedy = f"Run `snowpr draft {task.id}` before you audit it again."
        raise BrokenEnvironment(result.reason, remedy, result.log)
    return result


def _has_same_code(file: FileEdit) -> bool:
    """Whether the file differs only in comments and blank lines."""
    if file.language is None:
        old, new = (_COMMENT.sub(b"", source).split() for source in (file.old, file.new))
        return old == new

    def lines(source: bytes) -> list[bytes]:
        assert file.language
        code = file.language.code(source)
        # `bare` also blanks imports and annotations, which can alter behaviour.
        idle = (span.of(source) for span in code.spans.get("idle", ()))
        imports = [text for text in idle if _IMPORT.match(text)]
        return [*imports, *filter(None, map(bytes.rstrip, code.stripped.splitlines()))]

    return lines(file.old) == lines(file.new)
