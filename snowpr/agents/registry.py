"""The installed harnesses: ours, and those of other packages."""

from snowpr.agents import Harness
from snowpr.plugins import Plugins

HARNESSES: Plugins[Harness] = Plugins("snowpr.agents", "harness", Harness)


def harness_named(name: str) -> Harness:
    """Returns a new instance, since trials run in threads and a harness may keep state."""
    return HARNESSES.create(name)
