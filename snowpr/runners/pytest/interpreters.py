"""Chooses among the Pythons that are installed. None is ever downloaded."""

import sys
from datetime import datetime

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from snowpr.errors import BrokenEnvironment
from snowpr.runners.pytest.uv import Uv, release_date


def choose_python(uv: Uv, configured: str | None, required: str, date: datetime) -> str:
    """Prefers SnowPR's own Python, so that most tasks share one, then the one nearest the date."""
    if configured:
        return configured
    try:
        specifier = SpecifierSet(required)
    except InvalidSpecifier:
        specifier = SpecifierSet()
    current = "{}.{}".format(*sys.version_info)
    if uv.own_python and uv.own_python.version in specifier and release_date(current) <= date:
        return current
    fitting = [minor for minor, python in uv.pythons.items() if python.version in specifier]
    if not fitting:
        raise BrokenEnvironment(
            f"This commit needs Python {required}, and none that fits is installed.",
            "Install one, for example with `uv python install`, or set `python` under [tests].",
        )
    existing = [minor for minor in fitting if release_date(minor) <= date]
    return max(existing, key=release_date) if existing else min(fitting, key=release_date)
