"""Finding a tree's dbt projects, and the files with their tests."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.dbt import YAML
from snowpr.languages.dbt.project import SETTINGS, Project, read_project
from snowpr.runners import TaskFiles
from snowpr.runners.nearness import distance, users
from snowpr.runners.pytest import units as pytest_units

LOAD = "warehouse/load.sql"
"""Fills the source tables."""
LATER = "warehouse/later.sql"
"""What reaches them before a third build."""


def projects_in(tree: Tree) -> list[Project]:
    paths = (one for one in tree if one == SETTINGS or one.endswith(f"/{SETTINGS}"))
    folders = (posixpath.dirname(one) for one in paths if "dbt_packages/" not in one)
    return [project for one in folders if (project := read_project(tree.text, one))]


def owner(tree: Tree, paths: Sequence[str]) -> Project | None:
    """The innermost project around the most of these paths."""
    projects = {one.folder: one for one in projects_in(tree)}
    around = ([x for x in projects if not x or path.startswith(f"{x}/")] for path in paths)
    counts = Counter(max(folders, key=len) for folders in around if folders)
    return projects[counts.most_common(1)[0][0]] if counts else None


def project_at(tree: Tree, folder: str) -> Project:
    if project := read_project(tree.text, folder):
        return project
    raise BrokenEnvironment(
        f"The task has no {posixpath.join(folder, SETTINGS)}.", "Name another `runner`."
    )


def units(task_files: TaskFiles, project: Project) -> list[str]:
    every = case_files(task_files.tree, project)
    own = [one for one in (*task_files.case_files, *task_files.hidden) if one in every]
    # A fixture or a generic test is used from YAML.
    support = (one for one in task_files.data if project.is_support(one, "fixtures", "generic"))
    code = pytest_units.hidden_units(task_files, project.folder)
    return sorted(
        {
            *own,
            *(user for one in support for user in users(task_files, one, every)),
            *(one for one in code if project.kind(one) == "test"),
        }
    )


def neighbours(task_files: TaskFiles, project: Project) -> list[str]:
    """Those that name a model of the fix come first."""
    tree = task_files.tree
    models = {PurePosixPath(one).stem for one in task_files.fixed if project.kind(one) == "model"}
    naming = {path for model in sorted(models)[:10] for path in tree.mentioning(model)}
    code = (
        x for x in pytest_units.neighbours(task_files, project.folder) if project.kind(x) == "test"
    )
    return sorted(
        (*case_files(tree, project), *code),
        key=lambda one: (one not in naming, distance(one, task_files.hidden), one),
    )


def case_files(tree: Tree, project: Project) -> set[str]:
    listing = tree.matching(r"\b(data_|unit_)?tests\W?:", [f"*{end}" for end in YAML])
    queries = (one for one in tree if one.endswith(".sql") and project.kind(one) == "test")
    found: Iterable[str] = (*filter(project.kind, listing), *queries)
    return {one for one in found if not project.is_support(one, "fixtures", "generic")}
