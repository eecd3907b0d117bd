"""The tools that SnowPR knows for static checks. runners/static.toml explains each key."""

import fnmatch
import posixpath
import re
from collections.abc import Iterator

from pydantic import ConfigDict

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.records.base import Record
from snowpr.records.static import StaticKind
from snowpr.storage.data import DataFiles

_FILE = "runners/static.toml"


class Marker(Record):
    """A file that shows that a project uses a tool."""

    name: str
    holding: str = ""
    beside: str = ""
    without: str = ""

    def fits(self, tree: Tree, path: str) -> bool:
        folder, name = posixpath.split(path)

        def has(inner: str) -> bool:
            return any(file.startswith(posixpath.join(folder, inner, "")) for file in tree)

        return (
            fnmatch.fnmatchcase(name, self.name)
            and (not self.beside or has(self.beside))
            and not (self.without and has(self.without))
            and (not self.holding or bool(re.search(self.holding, tree.text(path))))
        )


class StaticTool(Record):
    """One table of runners/static.toml."""

    kind: StaticKind
    language: str
    runner: str = ""
    markers: tuple[Marker, ...] = ()
    nested: bool = False
    unless: str = ""

    starts: tuple[str, ...]
    hooks: tuple[str, ...] = ()
    hook_arguments: tuple[str, ...] = ()
    never: re.Pattern[str] | None = None
    drops: re.Pattern[str] | None = None
    adds: dict[str, re.Pattern[str]] = {}
    defaults: tuple[str, ...] = ("",)

    settings: tuple[str, ...] = ()
    keys: dict[str, tuple[str, ...]] = {}
    includes: re.Pattern[str] | None = None
    before: str = ""
    script: str = ""
    fetches: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    finding: re.Pattern[str]
    lists: bool = False

    package: str = ""
    companions: re.Pattern[str] | None = None
    cache: str = ""

    @property
    def program(self) -> str:
        return self.starts[0]

    def marked_folders(self, tree: Tree) -> Iterator[str]:
        """Yields the folders that have one of its markers."""
        for marker in self.markers:
            named = fnmatch.filter(tree, f"*{marker.name}")
            yield from (posixpath.dirname(path) for path in named if marker.fits(tree, path))


class _Tools(Record):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, StaticTool]


def load_tools(data: DataFiles) -> dict[str, StaticTool]:
    return dict(data.record(_FILE, _Tools))


def tool_named(data: DataFiles, name: str) -> StaticTool:
    if not (tool := load_tools(data).get(name)):
        message = f"The task has the static check {name}, which {data.path(_FILE)} lacks."
        raise BrokenEnvironment(message, "Put it back, or build the task again.")
    return tool
