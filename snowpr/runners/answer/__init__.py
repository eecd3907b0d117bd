"""The runner for tasks whose submission is a document. It runs no code, so it needs no sandbox."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Store, Tree
from snowpr.languages.layout import Matcher
from snowpr.records.change import CaseName
from snowpr.records.run import CaseResult, Environment, Limits, Run, Selection
from snowpr.records.suite import Canary, Cases, Suite
from snowpr.runners import RunnerContext, Session, TaskFiles
from snowpr.runners.answer.answer_key import FILE, read_answer_key
from snowpr.runners.answer.validation import check_answer
from snowpr.sandbox import Access


class AnswerRunner:
    name = "answer"
    languages = ()
    is_parallel = False

    def config_paths(self, tree: Tree) -> Sequence[str]:
        return [f"/{FILE}"]

    def detects(self, tree: Tree) -> bool:
        """Never: only a task's author chooses this runner."""
        return False

    def is_mixed(self, path: str) -> bool:
        return False

    def merge(
        self, path: str, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        return production

    def canaries(self, tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
        return iter(())

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        return set()

    def environments(self, context: RunnerContext, task_files: TaskFiles) -> Iterator[Environment]:
        if FILE not in task_files.tree:
            raise BrokenEnvironment(f"The task has no {FILE}.", "Name another `runner`.")
        answer_key = read_answer_key(FILE, task_files.tree.text(FILE))
        keys = ("answer", "most_words", "least_files")
        settings = {key: str(getattr(answer_key, key)) for key in keys}
        yield Environment(
            runner=self.name, tree=task_files.tree.oid, base=task_files.base, settings=settings
        )

    def open(
        self, context: RunnerContext, environment: Environment
    ) -> AbstractContextManager[Session]:
        return nullcontext(AnswerSession(context.checkout.store, environment))

    def install_agent_tools(
        self, context: RunnerContext, suite: Suite, tree: Tree, workspace: Path, tools: Path
    ) -> Access:
        (tools / "bin").mkdir(parents=True, exist_ok=True)
        return Access()


@dataclass(frozen=True)
class AnswerSession:
    """Checks an answer against grounds.toml, and reports each check as a case."""

    store: Store
    environment: Environment

    def units(self, task_files: TaskFiles) -> list[str]:
        return [FILE]

    def neighbours(self, task_files: TaskFiles) -> list[str]:
        return []

    def diagnose(self, run: Run) -> str:
        return f"Correct {FILE}."

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        store, environment = self.store, self.environment
        answer_key = read_answer_key(FILE, store.tree(environment.tree).text(FILE))
        results = []
        faults = check_answer(answer_key, store.tree(tree), store.tree(environment.base))
        for name, fault in faults.items():
            source = CaseName(path=FILE, name=name)
            if selection.cases is None or str(source) in selection.cases:
                result = CaseResult(
                    id=str(source),
                    unit=FILE,
                    source=source,
                    outcome="failed" if fault else "passed",
                    message=fault,
                )
                results.append(result)
        return Run(selection=selection, results=tuple(results))
