"""What Maven and Gradle share. A unit is a test class, named by its file."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from snowpr.runners.command.projects import matching
from snowpr.runners.command.tool import Tool, VersionRange
from snowpr.runners.junit import ReportedCase
from snowpr.runners.proximity import distance

_MOST_OWNERS = 8
# The last JDK that compiles for each old language level.
_LAST_JDK = {3: 8, 4: 8, 5: 8, 6: 11, 7: 19}


class Java(Tool):
    def files(self, unit: str) -> Sequence[str]:
        return super().files(unit) if unit.endswith(".java") else ()

    def owners(self, path: str) -> list[str]:
        """Includes subclasses, which may run the inherited cases on another implementation."""
        units = super().owners(path)
        for parent in units:
            pattern = rf"(extends|implements)[^{{]*\b{re.escape(_stem(parent))}\b"
            subclasses = self.units.keys() & self.tree.matching(pattern, ["*.java"])
            nearest = sorted(
                subclasses - set(units), key=lambda unit: (distance(unit, [path]), unit)
            )
            units += nearest[: max(0, _MOST_OWNERS - len(units))]
        return units

    def sources(self, unit: str) -> Sequence[str]:
        """Includes the files of its superclasses."""
        files = [unit]
        for path in files:
            head = rf"\bclass\s+{re.escape(_stem(path))}\b[^{{]*\bextends\s+(\w+)"
            if parent := re.search(head, self.tree.text(path)):
                named = set(matching(self.tree, self.folder, (f"{parent[1]}.java",))) - set(files)
                files += sorted(named, key=lambda file: distance(file, [path]))[:1]
        return files

    def unit_of(self, case: ReportedCase, units: Sequence[str]) -> str | None:
        """A suite runs the cases of other classes, so the report's own name is tried first."""
        classes = {self.class_of(unit): unit for unit in units}
        named = (classes.get(name.partition("$")[0]) for name in (case.suite, case.classname))
        return next(filter(None, named), None if units[1:] else units[0])

    def name(self, case: ReportedCase) -> str:
        return f"{case.classname.rpartition('.')[2]}.{case.name}"

    def class_of(self, unit: str) -> str:
        package = re.search(r"(?m)^\s*package\s+([\w.]+)\s*;", self.tree.text(unit))
        return f"{package[1]}.{_stem(unit)}" if package else _stem(unit)

    def methods(self, names: Sequence[str], wanted: Sequence[str]) -> list[tuple[str, str]]:
        """Returns the class and method of each named case, unless a wanted case shares them."""

        def method(name: str) -> tuple[str, str]:
            owner, _, rest = name.partition(".")
            return owner, re.split(r"\W", rest)[0]

        spared = set(map(method, wanted))
        pairs = dict.fromkeys(map(method, names))
        return [(owner, name) for owner, name in pairs if name and (owner, name) not in spared]


def jdk_for(levels: Iterable[str]) -> VersionRange:
    """Returns the JDKs that compile all these language levels, such as 1.8, 1_8 or 17."""
    matches = (re.fullmatch(r"(?:1[._])?(\d{1,3})", level) for level in levels)
    majors = [int(match[1]) for match in matches if match]
    return VersionRange(max(majors), _LAST_JDK.get(min(majors))) if majors else VersionRange()


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
