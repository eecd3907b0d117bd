"""The part of a preset that needs code, such as finding the targets of a Cargo.toml."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from snowpr.git.store import Tree
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.projects import files_below, markers_around, matching, relative
from snowpr.runners.junit import ReportedCase


@dataclass(frozen=True)
class VersionRange:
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
    """A test tool's view of one project in one tree. A preset's `tool` can name a subclass.

    In this class, a unit is a test file and is selected by its path.
    """

    preset: Preset
    tree: Tree
    folder: str
    listing: Callable[[], str] = str
    """Returns what the preset's `listing` command writes for this tree."""

    @classmethod
    def root(cls, preset: Preset, tree: Tree, path: str) -> str | None:
        """Returns the folder in which the tool must start to run a test file."""
        found = markers_around(tree, preset.roots + preset.markers, path)
        return found[0][1] if found else None

    @cached_property
    def units(self) -> Mapping[str, Sequence[str]]:
        """Each unit, with the files that hold its cases."""
        files = matching(self.tree, self.folder, self.preset.files)
        return {self._single_unit: files} if self._single_unit else {path: [path] for path in files}

    def files(self, unit: str) -> Sequence[str]:
        """Returns a unit's files, or none if there is no such unit. Any file can be a unit."""
        as_file = [unit] if unit in self.tree else []
        return self.units.get(unit) or files_below(self.folder, as_file)

    def owners(self, path: str) -> list[str]:
        """Returns the units that run the cases in a file."""
        units = [unit for unit, files in self.units.items() if path in files]
        return units or ([self._single_unit or path] if self.files(path) else [])

    def sources(self, unit: str) -> Sequence[str]:
        """Returns the files in which a unit's cases may be defined."""
        return self.files(unit)

    def module(self, unit: str) -> str:
        """Returns the folder of the unit's module. One command never serves two modules."""
        found = markers_around(self.tree, self.preset.markers, unit)
        return max([self.folder, *(folder for _, folder in found)], key=len)

    def arguments(self, units: Sequence[str]) -> list[str]:
        """Returns the value of `{units}` that selects these units."""
        return [relative(unit, self.folder) for unit in units]

    def unit_of(self, case: ReportedCase, units: Sequence[str]) -> str | None:
        """Returns which of `units` a case belongs to, or None if the tool ran it unasked."""
        return None if case.file in self.units and case.file not in units else units[0]

    def name(self, case: ReportedCase) -> str:
        """Returns a case's id within its unit."""
        return f"{case.classname}.{case.name}" if case.classname else case.name

    def avoiding(self, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
        """Returns the value of `{avoid}` that skips the named cases, and none of the wanted."""
        syntax = self.preset.avoid
        texts = (escaped(name) if syntax.escape else name for name in names if syntax.each)
        words = [syntax.each.replace("{}", text) for text in texts]
        return words if syntax.join is None or not words else [syntax.join.join(words)]

    def stale_output(self, changed: Sequence[str]) -> Iterator[str]:
        """Yields the build output that the tool would fail to renew after these files changed."""
        return iter(())

    def allowed_versions(self, program: str, versions: Mapping[str, str]) -> VersionRange:
        """Returns the versions of a program that fit. `versions` has each program's default."""
        return VersionRange()

    @property
    def _single_unit(self) -> str:
        """The one unit of a command that cannot be told which tests to run."""
        selects = "{files}" in self.preset.command or "{units}" in self.preset.command
        return "" if selects else self.folder or "."


class GroupingTool(Tool):
    """A tool whose units are its own groups of files, such as packages or targets."""

    def files(self, unit: str) -> Sequence[str]:
        return self.units.get(unit, ())

    def owners(self, path: str) -> list[str]:
        return [unit for unit, files in self.units.items() if path in files]


def escaped(text: str) -> str:
    """Escapes text for a regex in Go or JavaScript, which refuse some of Python's escapes."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)
