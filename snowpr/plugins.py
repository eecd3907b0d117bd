"""Loads plug-ins: the runners, agents, forges, task kinds and stages that entry points name.

SnowPR's own come the same way as those of other packages. An entry point names a class, or any
other callable, that takes no arguments and returns an object with the group's Protocol:

    RUNNERS: Plugins[Runner] = Plugins("snowpr.runners", "test runner", Runner)
    RUNNERS.named("pytest")
"""

import logging
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, cached_property
from importlib.metadata import EntryPoint, distributions
from typing import Generic, TypeVar, cast

from snowpr.errors import InputError

T = TypeVar("T")
_OWN_PACKAGE = "snowpr"
_log = logging.getLogger(__name__)


class BrokenPlugin(InputError):
    """Another package's plug-in cannot be used."""

    def __init__(self, noun: str, name: str, package: str, cause: str) -> None:
        super().__init__(
            f"The {noun} {name!r} of the package {package} cannot be used: {cause.rstrip('.')}.",
            f"Upgrade or uninstall {package}.",
        )


class Plugins(Generic[T]):
    """The plug-ins of one entry-point group. Each is imported when it is first needed."""

    def __init__(self, group: str, noun: str, protocol: type) -> None:
        """`noun` is what messages call one, and `protocol` has the members that each must have."""
        self._group, self._noun, self._protocol = group, noun, protocol
        self._instances: dict[str, T] = {}

    def names(self) -> list[str]:
        """Returns the installed names in alphabetical order, and imports nothing."""
        return sorted(self._entry_points)

    def all(self) -> dict[str, T]:
        """Returns those that work, by name. One that is broken is left out, with a warning."""
        return dict(self._working)

    def named(self, name: str, remedy: str = "") -> T:
        """Returns the instance that the whole process shares. It fails as `create` does."""
        if name not in self._instances:
            self._instances.setdefault(name, self.create(name, remedy))
        return self._instances[name]

    def create(self, name: str, remedy: str = "") -> T:
        """Returns a new instance. Raises `InputError` if the name is unknown or it is broken."""
        if name not in self._entry_points:
            nearest = get_close_matches(name, self.names(), n=1)
            advice = f"Did you mean {nearest[0]}?" if nearest else remedy
            raise InputError(
                f"There is no {self._noun} named {name!r}.",
                f"Installed: {', '.join(self.names())}. {advice}".strip(),
            )
        package, entry_point = self._entry_points[name]
        if package == _OWN_PACKAGE:
            # A fault here is our bug. Going on without the plug-in could change a verdict.
            return cast(T, entry_point.load()())
        try:
            plugin: T = entry_point.load()()
            problem = self._problem(name, plugin)
        except (Exception, SystemExit) as error:
            _log.debug("Loading %s failed.", entry_point.value, exc_info=True)
            problem = " ".join(f"{type(error).__name__}: {error}".split())
        if problem:
            raise BrokenPlugin(self._noun, name, package, problem)
        return plugin

    def _problem(self, name: str, plugin: T) -> str | None:
        """Says how an object falls short of the Protocol. It reads each property once."""
        members = set(_members(self._protocol))
        if missing := sorted(member for member in members if not hasattr(plugin, member)):
            return f"it is no {self._protocol.__name__}, since it lacks {', '.join(missing)}"
        # Records store a plug-in's own name, and it is looked up by that name later.
        if "name" in members and (own_name := getattr(plugin, "name", name)) != name:
            return f"its `name` is {own_name!r}, and must be that of its entry point"
        return None

    @cached_property
    def _working(self) -> dict[str, T]:
        working = {}
        for name in self.names():
            try:
                working[name] = self.named(name)
            except BrokenPlugin as error:
                _warn_once(str(error))
        return working

    @cached_property
    def _entry_points(self) -> dict[str, tuple[str, EntryPoint]]:
        """By name, each with its package. Of two with one name, ours or else the first wins."""
        chosen: dict[str, tuple[str, EntryPoint]] = {}
        for package, entry_points in _installed():
            for entry_point in entry_points:
                if entry_point.group == self._group:
                    owner, _ = chosen.setdefault(entry_point.name, (package, entry_point))
                    if owner != package:
                        cause = f"{owner} has one of that name"
                        _warn_once(str(BrokenPlugin(self._noun, entry_point.name, package, cause)))
        return chosen


@cache
def _installed() -> list[tuple[str, list[EntryPoint]]]:
    """Returns each package that has plug-ins, with their entry points. SnowPR comes first."""
    packages: dict[str, list[EntryPoint]] = {}
    for distribution in distributions():
        try:
            plugins = [e for e in distribution.entry_points if e.group.startswith("snowpr.")]
        except (TypeError, ValueError):
            _warn_once(f"The entry points of the package {distribution.name} cannot be read.")
            continue
        if plugins:
            # A package that is twice on the path is imported from the first place.
            packages.setdefault(str(distribution.name), plugins)
    return sorted(packages.items(), key=lambda item: (item[0] != _OWN_PACKAGE, item[0]))


def _members(protocol: type) -> Iterator[str]:
    for base in protocol.__mro__:
        names = (*vars(base), *vars(base).get("__annotations__", ()))
        yield from (name for name in names if not name.startswith("_"))


@cache
def _warn_once(message: str) -> None:
    _log.warning("%s", message)
