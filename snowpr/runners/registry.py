"""Finding a runner, by name or from a project's files."""

import math
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points

from snowpr.errors import InputError
from snowpr.git.store import Tree
from snowpr.runners import Rooted, Runner

ANY_COMMAND = "Name a `command` that writes JUnit XML, under [tests] in snowpr.toml."


@cache
def runners() -> dict[str, Runner]:
    """Ours, and those of other packages: all come by entry point."""
    found = sorted(entry_points(group="snowpr.runners"), key=lambda point: point.name)
    return {point.name: point.load()() for point in found}


def runner_named(name: str) -> Runner:
    if name not in runners():
        near = get_close_matches(name, runners(), n=1)
        remedy = f"Did you mean {near[0]}?" if near else ANY_COMMAND
        message = f"There is no test runner named {name!r}."
        raise InputError(message, f"Installed: {', '.join(runners())}. {remedy}")
    return runners()[name]


def by_languages(among: Sequence[Runner], languages: Sequence[str]) -> list[Runner]:
    """The one for the most of them first. With no language, all fit."""
    counts = ((sum(name in one.languages for name in languages), one) for one in among)
    return [one for count, one in sorted(counts, key=lambda x: -x[0]) if count or not languages]


def choose_runner(fitting: Sequence[Runner], tree: Tree, tests: Sequence[str]) -> Runner:
    """Where the tree is older than all of them, the first will say what it lacks."""
    if not fitting:
        raise InputError("No test runner fits these tests.", ANY_COMMAND)

    def claim(runner: Runner) -> float:
        if isinstance(runner, Rooted):
            return runner.claim(tree, tests)
        return math.inf if runner.detects(tree) else 0

    first = next(filter(claim, fitting), fitting[0])
    return max((one for one in fitting if {*one.languages} & {*first.languages}), key=claim)
