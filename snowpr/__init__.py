"""SnowPR turns a team's merged PRs into a private benchmark for coding agents.

The names in `snowpr.api` are the public API, and are available as `snowpr.NAME`. Every other module
may change.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from snowpr.api import *  # noqa: F403


def __getattr__(name: str) -> object:
    """Imports the API on first use. That takes about a second, and the CLI starts in a tenth."""
    if name == "__all__":
        return sorted(key for key in vars(import_module("snowpr.api")) if not key.startswith("_"))
    # `from snowpr import mining` also asks here, before it imports that package.
    is_api_name = name.isidentifier() and name[0] != "_" and not find_spec(f"snowpr.{name}")
    if is_api_name and hasattr(api := import_module("snowpr.api"), name):
        return getattr(api, name)
    raise AttributeError(f"module 'snowpr' has no attribute {name!r}")
