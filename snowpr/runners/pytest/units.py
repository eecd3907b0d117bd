"""Chooses the test files to run for a change."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from snowpr.languages.python.settings import pytest_settings
from snowpr.runners import TaskFiles
from snowpr.runners.proximity import distance, likely_users
from snowpr.runners.pytest.project import join

_USUAL_NAMES = ("test*.py", "*_test.py", "*_tests.py")


def hidden_units(task_files: TaskFiles, folder: str) -> list[str]:
    files = _case_files(task_files, folder)
    units = [path for path in task_files.hidden if path in files]
    # Such a file has an unusual name, or holds a class that other files inherit their cases from.
    unusual = [path for path in task_files.case_files if path not in files and _in(folder, path)]
    support = [path for path in (*unusual, *task_files.data) if path not in files]
    owners = [owner for path in support for owner in likely_users(task_files, path, files)]
    return sorted({*units, *owners, *(path for path in unusual if path.endswith(".py"))})


def neighbours(task_files: TaskFiles, folder: str) -> list[str]:
    """Puts the files named after a module of the fix first, then those nearest the hidden tests."""
    modules = {
        PurePosixPath(path).stem.strip("_") for path in task_files.fixed if path.endswith(".py")
    }

    def rank(path: str) -> tuple[bool, int]:
        tested = PurePosixPath(path).stem.removeprefix("test_").removesuffix("_test")
        return tested not in modules, distance(path, task_files.hidden)

    return [*sorted(_case_files(task_files, folder), key=rank), *_doctests(task_files, folder)]


def _doctests(task_files: TaskFiles, folder: str) -> list[str]:
    """Returns the modules and documents whose doctests the project has pytest run."""
    settings = pytest_settings(lambda name: task_files.tree.text(join(folder, name)))
    options = " ".join(settings.options)
    globs = re.findall(r"""--doctest-glob[= ]["']?([^\s"']+)""", options)
    globs += ["*.py"] if "--doctest-modules" in options else []
    roots = [join(folder, path) for path in settings.folders] or [folder]
    with_examples = task_files.tree.matching("^[[:space:]]*>>> ", globs) if globs else []
    files = set(with_examples).difference(_case_files(task_files, folder))
    return sorted(path for path in files if any(path == root or _in(root, path) for root in roots))


def _case_files(task_files: TaskFiles, folder: str) -> list[str]:
    configured = pytest_settings(lambda name: task_files.tree.text(join(folder, name))).files
    patterns = (*_USUAL_NAMES, *(pattern.rpartition("/")[2] for pattern in configured))
    return [
        path
        for path in task_files.test_side
        if path.endswith(".py")
        and _in(folder, path)
        and any(fnmatchcase(PurePosixPath(path).name, pattern) for pattern in patterns)
    ]


def _in(folder: str, path: str) -> bool:
    return not folder or path.startswith(f"{folder}/")
