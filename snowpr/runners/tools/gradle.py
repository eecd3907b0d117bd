"""Gradle. Its init script finds the test tasks by the folder of their sources."""

import re
from collections.abc import Mapping, Sequence

from snowpr.runners.command.projects import matching, read_files
from snowpr.runners.command.tool import VersionRange
from snowpr.runners.mixed.items import text_of
from snowpr.runners.tools.java import Java, jdk_for

# For each JDK, the first Gradle that runs on it.
_FIRST_GRADLE = {
    **{17: (7, 3), 19: (7, 6), 20: (8, 3), 21: (8, 5)},
    **{22: (8, 8), 23: (8, 10), 24: (8, 14), 25: (9, 1)},
}
_LEVEL = re.compile(r"sourceCompatibility\W+(?:JavaVersion\.VERSION_)?([\d._]+)")


class Gradle(Java):
    def module(self, unit: str) -> str:
        return unit.rpartition(self.class_of(unit).replace(".", "/"))[0].rstrip("/") or self.folder

    def arguments(self, units: Sequence[str]) -> list[str]:
        return [",".join(map(self.class_of, units))]

    def avoiding(self, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
        text = ",".join(f"*{owner}.{method}" for owner, method in self.methods(names, wanted))
        return [text] if text else []

    def allowed_versions(self, program: str, versions: Mapping[str, str]) -> VersionRange:
        """Limits the JDK that runs Gradle. Gradle itself finds one that a toolchain asks for."""
        if program != "java":
            # Older Gradles cannot share a read-only cache.
            return VersionRange(6)
        scripts = read_files(self.tree, matching(self.tree, self.folder, ("/build.gradle*",)))
        code = jdk_for(_LEVEL.findall(text_of(b"\n".join(scripts.values()))))
        version = tuple(map(int, versions["gradle"].split(".")[:2]))
        too_new = [jdk - 1 for jdk, first in _FIRST_GRADLE.items() if version < first]
        most = min(filter(None, [code.most, *too_new]), default=None)
        return VersionRange(max(code.least, 17 if version >= (9, 0) else 8), most)
