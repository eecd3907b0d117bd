"""`go test`. A unit is a package, named by its folder."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from snowpr.runners.command.projects import matching, relative
from snowpr.runners.command.tool import GroupingTool, escaped


class Go(GroupingTool):
    @cached_property
    def units(self) -> Mapping[str, Sequence[str]]:
        units = defaultdict(list)
        for path in matching(self.tree, self.folder, self.preset.files):
            if self.root(self.preset, self.tree, path) == self.folder:
                units[posixpath.dirname(path) or "."].append(path)
        return dict(units)

    def module(self, unit: str) -> str:
        return "" if unit == "." else unit

    def arguments(self, units: Sequence[str]) -> list[str]:
        return [f"./{relative(unit, self.folder)}" for unit in units]

    def avoiding(self, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
        """Go matches each level of a name by itself, and skips a test with all its subtests."""
        free = (name for name in names if not any(case.startswith(f"{name}/") for case in wanted))
        exact = ["/".join(f"^{escaped(level)}$" for level in name.split("/")) for name in free]
        return [f"-skip={'|'.join(exact)}"] if exact else []
