"""Finds a tree's dbt projects, and the files with their tests."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.dbt import YAML
from snowpr.languages.dbt.project import SETTINGS, Project, read_project
from snowpr.runners import TaskFiles
from snowpr.runners.proximity import distance, likely_users
from snowpr.runners.pytest import units as pytest_units

LOAD = "warehouse/load.sql"
"""The script that fills the source tables."""
LATER = "warehouse/later.sql"
"""The script that adds later data to them, before a third build."""


def projects_in(tree: Tree) -> list[Project]:
    paths = (path for path in tree if path == SETTINGS or path.endswith(f"/{SETTINGS}"))
    folders = (posixpath.dirname(path) for path in paths if "dbt_packages/" not in path)
    return [project for folder in folders if (project := read_project(tree.text, folder))]


def owner(tree: Tree, paths: Sequence[str]) -> Project | None:
    """Returns the innermost project around most of these paths."""
    projects = {project.folder: project for project in projects_in(tree)}
    around = (
        [folder for folder in projects if not folder or path.startswith(f"{folder}/")]
        for path in paths
    )
    counts = Counter(max(folders, key=len) for folders in around if folders)
    return projects[counts.most_common(1)[0][0]] if counts else None


def project_at(tree: Tree, folder: str) -> Project:
    if project := read_project(tree.text, folder):
        return project
    raise BrokenEnvironment(
        f"The task has no {posixpath.join(folder, SETTINGS)}.", "Name another `runner`."
    )


def units(task_files: TaskFiles, project: Project) -> list[str]:
    files = case_files(task_files.tree, project)
    hidden = [path for path in (*task_files.case_files, *task_files.hidden) if path in files]
    # A fixture or a generic test is used from YAML.
    support = (path for path in task_files.data if project.is_support(path, "fixtures", "generic"))
    code = pytest_units.hidden_units(task_files, project.folder)
    return sorted(
        {
            *hidden,
            *(user for path in support for user in likely_users(task_files, path, files)),
            *(path for path in code if project.kind(path) == "test"),
        }
    )


def neighbours(task_files: TaskFiles, project: Project) -> list[str]:
    """Puts the files that mention a model of the fix first."""
    tree = task_files.tree
    models = {
        PurePosixPath(path).stem for path in task_files.fixed if project.kind(path) == "model"
    }
    mentioning = {path for model in sorted(models)[:10] for path in tree.mentioning(model)}
    python_files = pytest_units.neighbours(task_files, project.folder)
    code = (path for path in python_files if project.kind(path) == "test")
    return sorted(
        (*case_files(tree, project), *code),
        key=lambda path: (path not in mentioning, distance(path, task_files.hidden), path),
    )


def case_files(tree: Tree, project: Project) -> set[str]:
    yaml_files = tree.matching(r"\b(data_|unit_)?tests\W?:", [f"*{end}" for end in YAML])
    queries = (path for path in tree if path.endswith(".sql") and project.kind(path) == "test")
    files: Iterable[str] = (*filter(project.kind, yaml_files), *queries)
    return {path for path in files if not project.is_support(path, "fixtures", "generic")}
