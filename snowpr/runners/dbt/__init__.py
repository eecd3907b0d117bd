"""The dbt runner: it builds a submission's models, then tests the tables from outside.

dbt is installed into each task's environment, as pytest is. It could not share SnowPR's own,
since the two need different versions of pathspec.
"""

import math
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from snowpr.git.store import Tree
from snowpr.languages.dbt import YAML, documents
from snowpr.languages.dbt.project import BUILT, SETTINGS
from snowpr.languages.layout import Matcher
from snowpr.records.run import Environment
from snowpr.records.suite import Canary, Cases, Suite
from snowpr.runners import RunnerContext, Session, TaskFiles
from snowpr.runners.dbt import canary, packages
from snowpr.runners.dbt.equip import equip
from snowpr.runners.dbt.plans import plan_environments
from snowpr.runners.dbt.projects import LOAD, owner, projects_in
from snowpr.runners.dbt.session import open_session
from snowpr.runners.pytest import PytestRunner
from snowpr.runners.pytest.static import PythonAnalyser, equip_checks
from snowpr.runners.static import Analyser
from snowpr.sandbox import Access

_OF_A_PROJECT = ("profiles.yml", "selectors.yml", ".dbtignore", "target/", "dbt_packages/")


class DbtRunner:
    name = "dbt"
    languages = ("dbt", "python")
    is_parallel = False

    def config_paths(self, tree: Tree) -> Sequence[str]:
        paths = [*PytestRunner().config_paths(tree), "*.duckdb", "*.duckdb.wal"]
        for project in projects_in(tree):
            own = [*_OF_A_PROJECT, *packages.FILES]
            own += [f"{posixpath.dirname(LOAD)}/"] * (project.path(LOAD) in tree)
            paths += [f"/{posixpath.join(project.folder, name)}" for name in own]
            paths += [f"/{folder}/" for folder in project.paths("test")]
        return paths

    def production_paths(self, tree: Tree, is_test: Matcher) -> Sequence[str]:
        paths = []
        # A package's tests are a whole project.
        for project in (one for one in projects_in(tree) if not is_test(one.path(SETTINGS))):
            paths += [f"!/{folder}/" for kind in BUILT for folder in project.paths(kind)]
            paths += [f"/{folder}/" for folder in project.paths("test")]
        return paths

    def detects(self, tree: Tree) -> bool:
        return bool(projects_in(tree))

    def match_score(self, tree: Tree, paths: Sequence[str]) -> float:
        """Python tests are its own only if they ask for the warehouse."""
        if not (project := owner(tree, paths)):
            return 0
        own = [one for one in paths if project.kind(one)]
        code = [one for one in own if one.endswith(".py")]
        is_ours = own != code or (code and tree.matching(r"[(,] *warehouse *[,:)]", code))
        return math.inf if is_ours else 0

    def source_names(self, base: Tree, cases: Cases) -> set[str]:
        """An assertion works its figures out from the sources. A dbt test only names a model's."""
        units = [one.unit for one in cases.new]
        if not (all(one.endswith(".py") for one in units) and (project := owner(base, units))):
            return set()
        return set(re.findall(r"\w+", base.text(project.path(LOAD)).lower()))

    def is_mixed(self, path: str) -> bool:
        return path.endswith(YAML)

    def merge(
        self, path: str, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        return documents.merge(production, tests)

    def canaries(self, tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
        return canary.canaries(tree, cases, salt)

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        project = owner(tree, [posixpath.join(environment.folder, "x")])
        return packages.names(packages.declared(tree, project)) if project else set()

    def project_roots(
        self, task_files: TaskFiles, paths: Sequence[str]
    ) -> Mapping[str, str | None]:
        projects = {path: owner(task_files.tree, [path]) for path in paths}
        return {path: project.folder if project else None for path, project in projects.items()}

    def environments(self, context: RunnerContext, task_files: TaskFiles) -> Iterator[Environment]:
        return plan_environments(context, task_files)

    def open(
        self, context: RunnerContext, environment: Environment
    ) -> AbstractContextManager[Session]:
        return open_session(context, environment)

    def analyser(self, context: RunnerContext, environment: Environment, base: Tree) -> Analyser:
        return PythonAnalyser(context, environment, base)

    def install_agent_tools(
        self, context: RunnerContext, suite: Suite, tree: Tree, workspace: Path, tools: Path
    ) -> Access:
        readable = equip(context, suite.environment, tree, workspace, tools).readable
        return Access(readable=(*readable, *equip_checks(context, suite, tree, workspace, tools)))
