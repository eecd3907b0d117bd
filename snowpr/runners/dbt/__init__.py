"""The dbt runner: it builds a submission's models, then tests the tables from outside.

dbt is installed into each task's environment, as pytest is. It could not share SnowPR's own,
since the two need different versions of pathspec.
"""

import math
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from snowpr.git.store import Tree
from snowpr.languages.dbt import YAML, documents
from snowpr.languages.dbt.project import BUILT, SETTINGS
from snowpr.languages.layout import Matcher
from snowpr.records.run import Environment
from snowpr.records.suite import Cases, Suite
from snowpr.runners import RunnerContext, TaskFiles
from snowpr.runners.dbt import canary, packages
from snowpr.runners.dbt.agent_tools import install_agent_tools
from snowpr.runners.dbt.plans import plan_environments
from snowpr.runners.dbt.projects import LOAD, owner, projects_in
from snowpr.runners.dbt.session import open_session
from snowpr.runners.pytest import PytestRunner
from snowpr.runners.pytest.static import PythonChecker, install_static_tools
from snowpr.sandbox import Access

_PROJECT_CONFIG = ("profiles.yml", "selectors.yml", ".dbtignore", "target/", "dbt_packages/")


class DbtRunner:
    name = "dbt"
    languages = ("dbt", "python")
    is_parallel = False

    canaries = staticmethod(canary.canaries)
    environments = staticmethod(plan_environments)
    open = staticmethod(open_session)
    static_checker = staticmethod(PythonChecker)

    def config_paths(self, tree: Tree) -> Sequence[str]:
        paths = [*PytestRunner().config_paths(tree), "*.duckdb", "*.duckdb.wal"]
        for project in projects_in(tree):
            names = [*_PROJECT_CONFIG, *packages.FILES]
            if project.path(LOAD) in tree:
                names.append(f"{posixpath.dirname(LOAD)}/")
            paths += [f"/{posixpath.join(project.folder, name)}" for name in names]
            paths += [f"/{folder}/" for folder in project.paths("test")]
        return paths

    def production_paths(self, tree: Tree, is_test: Matcher) -> Sequence[str]:
        paths = []
        for project in projects_in(tree):
            # The tests of a dbt package are a whole project, which stays on the test side.
            if not is_test(project.path(SETTINGS)):
                paths += [f"!/{folder}/" for kind in BUILT for folder in project.paths(kind)]
                paths += [f"/{folder}/" for folder in project.paths("test")]
        return paths

    def detects(self, tree: Tree) -> bool:
        return bool(projects_in(tree))

    def match_score(self, tree: Tree, paths: Sequence[str]) -> float:
        """It takes Python tests only if they use the `warehouse` fixture."""
        if not (project := owner(tree, paths)):
            return 0
        in_project = [path for path in paths if project.kind(path)]
        code = [path for path in in_project if path.endswith(".py")]
        is_ours = in_project != code or (code and tree.matching(r"[(,] *warehouse *[,:)]", code))
        return math.inf if is_ours else 0

    def source_names(self, base: Tree, cases: Cases) -> set[str]:
        """Only Python tests may use them: those compute from the sources, as dbt's tests do not."""
        units = [case.unit for case in cases.new]
        if not (all(unit.endswith(".py") for unit in units) and (project := owner(base, units))):
            return set()
        return set(re.findall(r"\w+", base.text(project.path(LOAD)).lower()))

    def is_mixed(self, path: str) -> bool:
        return path.endswith(YAML)

    def merge(
        self, path: str, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        return documents.merge(production, tests)

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        project = owner(tree, [posixpath.join(environment.folder, "x")])
        return packages.names(packages.declared(tree, project)) if project else set()

    def project_roots(
        self, task_files: TaskFiles, paths: Sequence[str]
    ) -> Mapping[str, str | None]:
        projects = {path: owner(task_files.tree, [path]) for path in paths}
        return {path: project.folder if project else None for path, project in projects.items()}

    def install_agent_tools(
        self, context: RunnerContext, suite: Suite, tree: Tree, workspace: Path, tools: Path
    ) -> Access:
        readable = install_agent_tools(context, suite.environment, tree, workspace, tools).readable
        checks = install_static_tools(context, suite, tree, workspace, tools)
        return Access(readable=(*readable, *checks))
