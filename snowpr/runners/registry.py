"""Finds a runner, by its name or from a project's files."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from snowpr.errors import InputError
from snowpr.git.store import Tree
from snowpr.plugins import Plugins
from snowpr.runners import Runner, SupportsCustomize, SupportsMatchScore
from snowpr.storage.data import DataFiles

ANY_COMMAND = "Name a `command` that writes JUnit XML, under [tests] in snowpr.toml."


@lru_cache(16)
def _installed(customize: Path | None) -> Plugins[Runner]:
    """Each `customize` folder has instances of its own, since it may hold a runner's preset."""

    def prepare(runner: Runner) -> None:
        if isinstance(runner, SupportsCustomize):
            runner.use_customize(customize)

    return Plugins("snowpr.runners", "test runner", Runner, prepare)


def runners(data: DataFiles) -> dict[str, Runner]:
    """Returns every installed runner that works, by name."""
    return _installed(data.customize).all()


def runner_named(name: str, data: DataFiles) -> Runner:
    return _installed(data.customize).named(name, ANY_COMMAND)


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
