"""Finding a runner, by name or from a project's files."""

from functools import cache
from importlib.metadata import entry_points

from snowpr.errors import InputError
from snowpr.git.store import Tree
from snowpr.records.change import Traits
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


def runners_for(traits: Traits | None) -> list[Runner]:
    """By the language of a change's cases or, where it only changes their data, of its fix."""
    languages = set(traits.test_languages or traits.languages) if traits else set()
    return [one for one in runners().values() if not languages or languages & set(one.languages)]


def detect_runner(tree: Tree, chosen: str | None, traits: Traits | None = None) -> Runner:
    if chosen:
        return runner_named(chosen)
    for runner in runners_for(traits):
        if runner.detects(tree):
            return runner
    raise InputError("No test runner fits these tests.", f"SnowPR can run: {', '.join(runners())}.")
