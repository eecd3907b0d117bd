"""Finds a runner, by its name or from a project's files."""

import math
from collections.abc import Sequence
from pathlib import Path

from snowpr.errors import InputError
from snowpr.git.store import Tree
from snowpr.plugins import Plugins
from snowpr.runners import Runner, SupportsMatchScore

ANY_COMMAND = "Name a `command` that writes JUnit XML, under [tests] in snowpr.toml."
RUNNERS: Plugins[Runner] = Plugins("snowpr.runners", "test runner", Runner)
_customize_folders: dict[Path, None] = {}


def add_customize_folder(folder: Path) -> None:
    """Lets a plug-in that ships no preset find one there. All benchmarks share the runners."""
    _customize_folders[folder] = None


def customize_folder_with(name: str) -> Path | None:
    """Returns the first of those folders that has this data file."""
    return next((folder for folder in [*_customize_folders] if (folder / name).is_file()), None)


def runners() -> dict[str, Runner]:
    """Returns every installed runner that works, by name."""
    return RUNNERS.all()


def runner_named(name: str) -> Runner:
    return RUNNERS.named(name, ANY_COMMAND)


def by_languages(among: Sequence[Runner], languages: Sequence[str]) -> list[Runner]:
    """Returns the runners for these languages, the one that covers the most of them first.

    If no language is given, every runner fits.
    """

    def covered(runner: Runner) -> int:
        return sum(language in runner.languages for language in languages)

    return sorted(filter(covered, among), key=covered, reverse=True) if languages else [*among]


def choose_runner(fitting: Sequence[Runner], tree: Tree, tests: Sequence[str]) -> Runner:
    """Returns the runner with the best claim to these tests.

    If the tree has the build files of none, it is the first, which will then say what is missing.
    """
    if not fitting:
        raise InputError("No test runner fits these tests.", ANY_COMMAND)

    def match_score(runner: Runner) -> float:
        if isinstance(runner, SupportsMatchScore):
            return runner.match_score(tree, tests)
        return math.inf if runner.detects(tree) else 0

    first = next(filter(match_score, fitting), fitting[0])
    rivals = (runner for runner in fitting if {*runner.languages} & {*first.languages})
    return max(rivals, key=match_score)
