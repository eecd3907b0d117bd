"""CMake with googletest. A unit is an executable target."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from snowpr.runners.command.tool import Grouping


class CMake(Grouping):
    @cached_property
    def units(self) -> Mapping[str, Sequence[str]]:
        """Only files with cases count, so that a shared helper does not bring in every target."""
        with_cases = set(self.tree.matching(r"^\s*[A-Z_]*TEST[A-Z_]*\s*\(", self.preset.files))
        found = defaultdict(list)
        for target, _, spelled in (line.partition("\t") for line in self.listing().splitlines()):
            if (path := posixpath.normpath(spelled)) in with_cases:
                found[target].append(path)
        return dict(found)

    def arguments(self, units: Sequence[str]) -> list[str]:
        return list(units)
