"""CMake with googletest. A unit is an executable target."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from snowpr.runners.command.tool import GroupingTool


class CMake(GroupingTool):
    @cached_property
    def units(self) -> Mapping[str, Sequence[str]]:
        """Only files with cases count, so that a shared helper does not bring in every target."""
        with_cases = set(self.tree.matching(r"^\s*[A-Z_]*TEST[A-Z_]*\s*\(", self.preset.files))
        units = defaultdict(list)
        for target, _, listed in (line.partition("\t") for line in self.listing().splitlines()):
            if (path := posixpath.normpath(listed)) in with_cases:
                units[target].append(path)
        return dict(units)

    def arguments(self, units: Sequence[str]) -> list[str]:
        return list(units)
