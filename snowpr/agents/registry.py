"""Finding a harness by its name."""

from difflib import get_close_matches
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from snowpr.agents import Harness
from snowpr.errors import InputError


@cache
def harnesses() -> dict[str, EntryPoint]:
    """Ours, and those of other packages: all come by entry point."""
    return {point.name: point for point in entry_points(group="snowpr.agents")}


def harness_named(name: str) -> Harness:
    if name not in harnesses():
        near = "".join(f" Did you mean {x}?" for x in get_close_matches(name, harnesses(), 1, 0.5))
        raise InputError(
            f"There is no harness {name!r}.{near}", f"There are: {', '.join(sorted(harnesses()))}."
        )
    harness: Harness = harnesses()[name].load()()
    return harness
