"""Loads plug-ins: the runners, agents, forges, task kinds and stages that entry points name.

SnowPR's own come the same way as those of other packages. An entry point names a class, or any
other callable, that takes no arguments and returns an object with the group's Protocol:

    FORGES: Plugins[Forge] = Plugins("snowpr.forges", "forge", Forge)
    FORGES.named("github")
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache, cached_property
from importlib.metadata import EntryPoint, distributions
from traceback import format_exc, walk_tb
from types import FrameType
from typing import Generic, NamedTuple, TypeVar

from snowpr.errors import InputError, SnowPRError

T = TypeVar("T")
R = TypeVar("R")
_OWN_PACKAGE = "snowpr"
_log = logging.getLogger(__name__)


class BrokenPlugin(InputError):
    """Another package's plug-in cannot be used."""

    def __init__(self, noun: str, name: str, package: str, cause: str) -> None:
        super().__init__(
            f"The {noun} {name!r} of the package {package} cannot be used: {cause.rstrip('.')}.",
            f"Mend, upgrade or uninstall {package}.",
        )


class PluginFailed(SnowPRError):
    """Another package's plug-in raised in the middle of its work.

    It is no `InputError`, which some callers take to mean that nothing has been started.
    """


class _Loaded(NamedTuple):
    """A plug-in of another package, with what tells its frames in a traceback."""

    title: str
    package: str
    module: str
    instance_type: type

    def claim_to(self, frame: FrameType) -> int:
        """Returns 3 for its own method, 2 for its module, 1 for its package, and otherwise 0."""
        module = frame.f_globals.get("__name__", "")
        if not _OWN_PACKAGE != module.partition(".")[0] == self.module.partition(".")[0]:
            return 0
        if type(frame.f_locals.get("self")) is self.instance_type:
            return 3
        return 2 if module == self.module else 1


_loaded: dict[str, _Loaded] = {}


@contextmanager
def blaming_plugins() -> Iterator[None]:
    """Turns a fault in another package's plug-in into `PluginFailed`, and logs the traceback.

    It goes by the traceback, so it also covers what a plug-in returned, such as a generator or a
    runner's session. An error that passed through no plug-in's code is our bug, and stays as it is.
    """
    try:
        yield
    except SnowPRError:
        raise
    except (Exception, SystemExit) as error:
        frames = enumerate(frame for frame, _ in walk_tb(error.__traceback__))
        plugins = [*_loaded.values()]
        claims = [((p.claim_to(frame), depth), p) for depth, frame in frames for p in plugins]
        if not (best := max((claim for claim, _ in claims if claim[0]), default=None)):
            raise
        # A function does not tell which of a package's plug-ins it works for.
        suspects = [plugin for claim, plugin in claims if claim == best]
        title, package = " or ".join(plugin.title for plugin in suspects), suspects[0].package
        raise PluginFailed(
            f"The {title} of the package {package} raised {_logged_cause(title, error)}.",
            f"{where_raised(error, suspects[0].module)} Mend, upgrade or uninstall {package}.",
        ) from error


def where_raised(error: BaseException, module: str) -> str:
    """Returns a sentence with the last line of this module's package that the error passed."""
    places = [
        f" at {frame.f_code.co_filename}:{line}"
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == module.partition(".")[0]
    ]
    return f"The log has the traceback of what happened{''.join(places[-1:])}."


def _logged_cause(title: str, error: BaseException) -> str:
    """Logs the traceback of the error that is being handled, and returns it in one line."""
    _log_once(logging.INFO, f"The {title} failed. {format_exc()}")
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".:")


class Plugins(Generic[T]):
    """The plug-ins of one entry-point group. Each is imported when it is first needed."""

    def __init__(
        self, group: str, noun: str, protocol: type, prepare: Callable[[T], None] = lambda _: None
    ) -> None:
        """`noun` is what messages call one, and `protocol` has the members that each must have.

        `prepare` is given each new instance before anything else is asked of it.
        """
        self._group, self._noun, self._protocol, self._prepare = group, noun, protocol, prepare
        self._instances: dict[str, T] = {}

    def names(self) -> list[str]:
        """Returns the installed names in alphabetical order, and imports nothing."""
        return sorted(self._entry_points)

    def all(self) -> dict[str, T]:
        """Returns those that work, by name. One that is broken is left out, with a warning."""
        return self.ask_all(lambda plugin: plugin)

    def ask_all(self, question: Callable[[T], R]) -> dict[str, R]:
        """Returns each one's answer, by name. One that raises is left out, with a warning."""
        answers = {}
        for name in self.names():
            try:
                with self._blaming(name):
                    answers[name] = question(self.named(name))
            except BrokenPlugin as error:
                _log_once(logging.WARNING, str(error))
        return answers

    def named(self, name: str, remedy: str = "") -> T:
        """Returns the instance that all callers share. It fails as `create` does."""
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
        with self._blaming(name):
            plugin: T = entry_point.load()()
            self._prepare(plugin)
            if package != _OWN_PACKAGE:
                self._require_protocol(name, plugin)
                title = f"{self._noun} {name!r}"
                _loaded[title] = _Loaded(title, package, entry_point.module, type(plugin))
        return plugin

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        """Turns whatever another package's plug-in raises into `BrokenPlugin`."""
        package, _ = self._entry_points[name]
        try:
            yield
        except (Exception, SystemExit) as error:
            # To go on without one of our own could change a verdict.
            if package == _OWN_PACKAGE or isinstance(error, BrokenPlugin):
                raise
            if isinstance(error, SnowPRError):
                cause = error.message
            else:
                cause = _logged_cause(f"{self._noun} {name!r}", error)
            raise BrokenPlugin(self._noun, name, package, cause) from error

    def _require_protocol(self, name: str, plugin: T) -> None:
        """Raises if an object falls short of the Protocol. It reads each property once."""
        members = set(_members(self._protocol))
        if missing := sorted(member for member in members if not hasattr(plugin, member)):
            protocol = self._protocol.__name__
            raise InputError(f"it is no {protocol}, since it lacks {', '.join(missing)}")
        # Records store a plug-in's own name, and it is looked up by that name later.
        if "name" in members and (own_name := getattr(plugin, "name", name)) != name:
            raise InputError(f"its `name` is {own_name!r}, and must be that of its entry point")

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
                        error = BrokenPlugin(self._noun, entry_point.name, package, cause)
                        _log_once(logging.WARNING, str(error))
        return chosen


@cache
def _installed() -> list[tuple[str, list[EntryPoint]]]:
    """Returns each package that has plug-ins, with their entry points. SnowPR comes first."""
    packages: dict[str, list[EntryPoint]] = {}
    for distribution in distributions():
        try:
            plugins = [
                point for point in distribution.entry_points if point.group.startswith("snowpr.")
            ]
        except (TypeError, ValueError):
            message = f"The entry points of the package {distribution.name} cannot be read."
            _log_once(logging.WARNING, message)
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
def _log_once(level: int, message: str) -> None:
    _log.log(level, "%s", message)
