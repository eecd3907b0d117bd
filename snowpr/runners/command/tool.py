"""What a preset cannot say as data. By default a unit is a test file, and is run by its path."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from snowpr.git.store import Tree
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.projects import below, marking, matching, relative
from snowpr.runners.junit import Reported


@dataclass(frozen=True)
class Need:
    """The major versions of a program that a commit can use."""

    least: int = 0
    most: int | None = None

    def allows(self, major: int) -> bool:
        return self.least <= major <= (major if self.most is None else self.most)

    def __str__(self) -> str:
        if self.most is None:
            return f"{self.least} or newer"
        return f"{self.least} to {self.most}" if self.least else f"{self.most} or older"


@dataclass
class Tool:
    """A test tool's view of one project in one tree."""

    preset: Preset
    tree: Tree
    folder: str
    listing: Callable[[], str] = str
    """What the preset's `listing` command writes for this tree."""

    @classmethod
    def root(cls, preset: Preset, tree: Tree, path: str) -> str | None:
        """Where the tool must start to run a test file."""
        found = marking(tree, preset.roots + preset.markers, path)
        return found[0][1] if found else None

    @cached_property
    def units(self) -> Mapping[str, Sequence[str]]:
        """Each with the files that hold its cases."""
        files = matching(self.tree, self.folder, self.preset.files)
        return {self._whole: files} if self._whole else {path: [path] for path in files}

    def files(self, unit: str) -> Sequence[str]:
        """Empty if there is no such unit. A file can be one whatever its name."""
        return self.units.get(unit) or below(self.folder, [unit] * (unit in self.tree))

    def owners(self, path: str) -> list[str]:
        """The units that run the cases in a file."""
        found = [unit for unit, files in self.units.items() if path in files]
        return found or ([self._whole or path] if self.files(path) else [])

    def sources(self, unit: str) -> Sequence[str]:
        """Where its cases may be defined."""
        return self.files(unit)

    def module(self, unit: str) -> str:
        """The part of the project that has the unit. One command never serves two."""
        found = marking(self.tree, self.preset.markers, unit)
        return max([self.folder, *(folder for _, folder in found)], key=len)

    def arguments(self, units: Sequence[str]) -> list[str]:
        """What selects these units."""
        return [relative(unit, self.folder) for unit in units]

    def unit_of(self, case: Reported, units: Sequence[str]) -> str | None:
        """None for a case that the tool ran unasked."""
        return None if case.file in self.units and case.file not in units else units[0]

    def name(self, case: Reported) -> str:
        """Its id within its unit."""
        return f"{case.classname}.{case.name}" if case.classname else case.name

    def avoiding(self, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
        """What keeps the named cases from running, and spares the wanted ones."""
        form = self.preset.avoid
        spelled = (escaped(name) if form.escape else name for name in names if form.each)
        words = [form.each.replace("{}", one) for one in spelled]
        return words if form.join is None or not words else [form.join.join(words)]

    def stale(self, changed: Sequence[str]) -> Iterator[str]:
        """Kept build output that the tool would not renew after these files have changed."""
        return iter(())

    def need(self, program: str, versions: Mapping[str, str]) -> Need:
        """`versions` are those of the programs that are used by default."""
        return Need()

    @property
    def _whole(self) -> str:
        """The one unit of a command that cannot be told which tests to run."""
        selects = "{files}" in self.preset.command or "{units}" in self.preset.command
        return "" if selects else self.folder or "."


class Grouping(Tool):
    """A tool whose units are its own groups of files, such as packages or targets."""

    def files(self, unit: str) -> Sequence[str]:
        return self.units.get(unit, ())

    def owners(self, path: str) -> list[str]:
        return [unit for unit, files in self.units.items() if path in files]


def escaped(text: str) -> str:
    """For a regex in Go or JavaScript, which refuse some of Python's escapes."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)
