"""The pytest runner. It also runs unittest cases."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path, PurePosixPath

from snowpr.git.store import Tree
from snowpr.languages.layout import Matcher
from snowpr.records.run import Environment
from snowpr.records.suite import Canary, Cases, Suite
from snowpr.runners import RunnerContext, Session, TaskFiles
from snowpr.runners.pytest import canary, mixed
from snowpr.runners.pytest.overlay import Overlay
from snowpr.runners.pytest.plans import plan_environments, roots
from snowpr.runners.pytest.project import read_project
from snowpr.runners.pytest.requirements import requirement_name, runtime_requirements
from snowpr.runners.pytest.session import installed_at, open_session
from snowpr.runners.pytest.static import PythonChecker, install_static_tools
from snowpr.runners.pytest.uv import Uv
from snowpr.sandbox import Access

_MOST_MODELS = 5
_CONFIG_PATHS = (
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    ".coveragerc",
    "*.dist-info/",
    "*.egg-info/",
    "requirements*test*.txt",
    "requirements*dev*.txt",
    "test*requirements.txt",
    "dev*requirements.txt",
    "**/requirements/*test*",
    "**/requirements/*dev*",
)


class PytestRunner:
    name = "pytest"
    languages = ("python",)
    is_parallel = False

    project_roots = staticmethod(roots)
    static_checker = staticmethod(PythonChecker)

    def config_paths(self, tree: Tree) -> Sequence[str]:
        return _CONFIG_PATHS

    def detects(self, tree: Tree) -> bool:
        return any(path.endswith(".py") for path in tree)

    def is_mixed(self, path: str) -> bool:
        return PurePosixPath(path).name in mixed.MERGERS

    def merge(
        self, path: str, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        return mixed.merge(PurePosixPath(path).name, production, tests)

    def canaries(self, tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
        """One canary is enough, since pytest is only started again after a case has failed."""
        for group in (cases.new, cases.regression):
            models = islice({case.source: case for case in group}.values(), _MOST_MODELS)
            by_model = [list(canary.canaries(tree, case, salt)) for case in models]
            # Those that compare values catch more. Two of them are tried before the plain ones.
            comparing = [variants[0] for variants in by_model if variants[1:]]
            plain = [variants[-1] for variants in by_model if variants]
            yield from ([choice] for choice in (*comparing[:2], *plain))

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        projects = [read_project(tree, folder) for folder in environment.projects]
        lines = (line for project in projects for line in runtime_requirements(tree, project).lines)
        return set(map(requirement_name, lines)) - {project.name for project in projects}

    def environments(self, context: RunnerContext, task_files: TaskFiles) -> Iterator[Environment]:
        return plan_environments(Uv(context), task_files, context.config.tests.at(task_files.tests))

    def open(
        self, context: RunnerContext, environment: Environment
    ) -> AbstractContextManager[Session]:
        return open_session(context, environment, Uv(context).install(environment))

    def install_agent_tools(
        self, context: RunnerContext, suite: Suite, tree: Tree, workspace: Path, tools: Path
    ) -> Access:
        packages = Uv(context).install(suite.environment)
        Overlay(tools, packages).write(tree, workspace, suite.environment)
        checks = install_static_tools(context, suite, tree, workspace, tools)
        return Access(readable=(*installed_at(context, packages), *checks))
