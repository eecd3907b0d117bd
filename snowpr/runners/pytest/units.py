"""Which test files to run for a change."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from snowpr.languages.python.settings import pytest_settings
from snowpr.runners import Focus
from snowpr.runners.nearness import distance
from snowpr.runners.pytest.project import join

_USUAL_NAMES = ("test*.py", "*_test.py", "*_tests.py")
_MOST_OWNERS = 8


def hidden_units(focus: Focus, folder: str) -> list[str]:
    files = _case_files(focus, folder)
    units = [path for path in focus.hidden if path in files]
    # Such a file has an unusual name, or holds a class that other files inherit their cases from.
    unusual = [path for path in focus.case_files if path not in files and _in(folder, path)]
    support = [path for path in (*unusual, *focus.data) if path not in files]
    # With changed cases to go by, a guess at who else uses their data only costs time.
    guess = not focus.case_files
    owners = [owner for path in support for owner in _owners(focus, path, files, guess)]
    return sorted({*units, *owners, *(path for path in unusual if path.endswith(".py"))})


def neighbours(focus: Focus, folder: str) -> list[str]:
    """Files named after a fixed module come first, then those nearest the hidden tests."""
    modules = {PurePosixPath(path).stem.strip("_") for path in focus.fixed if path.endswith(".py")}

    def rank(path: str) -> tuple[bool, int]:
        tested = PurePosixPath(path).stem.removeprefix("test_").removesuffix("_test")
        return tested not in modules, distance(path, focus.hidden)

    return sorted(_case_files(focus, folder), key=rank)


def _case_files(focus: Focus, folder: str) -> list[str]:
    own = pytest_settings(lambda name: focus.tree.text(join(folder, name))).files
    patterns = (*_USUAL_NAMES, *(pattern.rpartition("/")[2] for pattern in own))
    return [
        path
        for path in focus.test_side
        if path.endswith(".py")
        and _in(folder, path)
        and any(fnmatchcase(PurePosixPath(path).name, pattern) for pattern in patterns)
    ]


def _owners(focus: Focus, path: str, files: Sequence[str], guess: bool) -> list[str]:
    """The files that name a fixture or its folder, or as a guess, the nearest ones."""
    place = PurePosixPath(path)
    found: list[str] = []
    for word in dict.fromkeys([place.name, place.stem, *reversed(place.parts[1:-1])]):
        if found := [one for one in focus.tree.mentioning(word) if one in files]:
            break
    return sorted(found or (files if guess else []), key=lambda one: distance(one, [path]))[
        :_MOST_OWNERS
    ]


def _in(folder: str, path: str) -> bool:
    return not folder or path.startswith(f"{folder}/")
