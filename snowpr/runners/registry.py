"""Finding a runner, by name or from a project's files."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points

from snowpr.errors import InputError
from snowpr.git.store import Tree
from snowpr.runners import Runner


@cache
def runners() -> dict[str, Runner]:
    """Ours, and those of other packages: all come by entry point."""
    found = sorted(entry_points(group="snowpr.runners"), key=lambda point: point.name)
    return {point.name: point.load()() for point in found}


def runner_named(name: str) -> Runner:
    if name not in runners():
        raise InputError(
            f"There is no test runner named {name!r}.", f"Installed: {', '.join(runners())}."
        )
    return runners()[name]


def choose_runner(fitting: Sequence[Runner], tree: Tree) -> Runner:
    """Where the tree is older than all of them, the first will say what it lacks."""
    if not fitting:
        names = ", ".join(runners())
        raise InputError("No test runner fits these tests.", f"SnowPR can run: {names}.")
    return next((one for one in fitting if one.detects(tree)), fitting[0])
