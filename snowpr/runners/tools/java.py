"""What Maven and Gradle share. A unit is a test class, named by its file."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from snowpr.runners.command.projects import matching
from snowpr.runners.command.tool import Need, Tool
from snowpr.runners.junit import Reported
from snowpr.runners.nearness import distance

_MOST_OWNERS = 8
# The last JDK that compiles for each old language level.
_LAST_JDK = {3: 8, 4: 8, 5: 8, 6: 11, 7: 19}


class Java(Tool):
    def files(self, unit: str) -> Sequence[str]:
        return super().files(unit) if unit.endswith(".java") else ()

    def owners(self, path: str) -> list[str]:
        """A class that inherits the cases may run them on another implementation."""
        found = super().owners(path)
        for parent in found:
            pattern = rf"(extends|implements)[^{{]*\b{re.escape(_stem(parent))}\b"
            heirs = (one for one in self.tree.matching(pattern, ["*.java"]) if one in self.units)
            nearest = sorted(set(heirs) - set(found), key=lambda one: (distance(one, [path]), one))
            found += nearest[: max(0, _MOST_OWNERS - len(found))]
        return found

    def sources(self, unit: str) -> Sequence[str]:
        found = [unit]
        for path in found:
            head = rf"\bclass\s+{re.escape(_stem(path))}\b[^{{]*\bextends\s+(\w+)"
            if parent := re.search(head, self.tree.text(path)):
                named = matching(self.tree, self.folder, (f"{parent[1]}.java",))
                found += sorted(set(named) - set(found), key=lambda one: distance(one, [path]))[:1]
        return found

    def unit_of(self, case: Reported, units: Sequence[str]) -> str | None:
        """A suite's cases are of other classes, and only its report's name tells."""
        classes = {self.class_of(unit): unit for unit in units}
        named = (classes.get(one.partition("$")[0]) for one in (case.suite, case.classname))
        return next(filter(None, named), None if units[1:] else units[0])

    def name(self, case: Reported) -> str:
        return f"{case.classname.rpartition('.')[2]}.{case.name}"

    def class_of(self, unit: str) -> str:
        package = re.search(r"(?m)^\s*package\s+([\w.]+)\s*;", self.tree.text(unit))
        return f"{package[1]}.{_stem(unit)}" if package else _stem(unit)

    def methods(self, names: Sequence[str], wanted: Sequence[str]) -> list[tuple[str, str]]:
        """The classes and methods of the named cases, unless a wanted case is of the same."""

        def method(name: str) -> tuple[str, str]:
            owner, _, own = name.partition(".")
            return owner, re.split(r"\W", own)[0]

        spared = set(map(method, wanted))
        return [one for one in dict.fromkeys(map(method, names)) if one not in spared and one[1]]


def jdk_for(levels: Iterable[str]) -> Need:
    """From language levels as build files spell them, such as 1.8, 1_8 or 17."""
    found = (re.fullmatch(r"(?:1[._])?(\d{1,3})", one) for one in levels)
    majors = [int(match[1]) for match in found if match]
    return Need(max(majors), _LAST_JDK.get(min(majors))) if majors else Need()


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
