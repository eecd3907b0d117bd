"""Maven with Surefire."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from snowpr.git.store import Tree
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.projects import above, contents, matching
from snowpr.runners.command.tool import Need
from snowpr.runners.mixed.items import text_of
from snowpr.runners.mixed.pom import Element, read_pom
from snowpr.runners.tools.java import Java, jdk_for

_LEVELS = ("release", "source", "target", "testRelease", "testSource")


class Maven(Java):
    @classmethod
    def root(cls, preset: Preset, tree: Tree, path: str) -> str | None:
        """The top of the reactor that the file's module is in."""
        found = None
        for folder in (up for up in above(path) if posixpath.join(up, "pom.xml") in tree):
            project = read_pom(tree.text(posixpath.join(folder, "pom.xml")))
            holders = (project, *project.all("profiles", "profile"))
            names = (one.text for holder in holders for one in holder.all("modules", "module"))
            paths = (posixpath.join(folder, name.removesuffix("/pom.xml")) for name in names)
            if found is None or found in map(posixpath.normpath, paths):
                found = folder
        return found

    def arguments(self, units: Sequence[str]) -> list[str]:
        return [",".join(f"{one},{one}$*" for one in map(self.class_of, units))]

    def avoiding(self, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
        text = "".join(f",!{owner}#{method}" for owner, method in self.methods(names, wanted))
        return [text] if text else []

    def stale(self, changed: Sequence[str]) -> Iterator[str]:
        """Maven misses deleted files, inlined constants and changed callees."""
        poms, whole, tests = self._poms, set[str](), set[str]()
        for path in changed:
            module = next((up for up in above(path) if up in poms), self.folder)
            (tests if path.startswith(posixpath.join(module, "src/test/")) else whole).add(module)
        # What lies outside every module, any of them may use.
        whole = set(poms) if self.folder in whole else whole
        while more := self._users(whole | tests) - whole:
            whole |= more
        yield from (posixpath.join(one, "target") for one in whole)
        for name in ("test-classes", "generated-test-sources"):
            yield from (posixpath.join(one, "target", name) for one in tests)

    def need(self, program: str, versions: Mapping[str, str]) -> Need:
        """By the top of the reactor. A module or a profile may be for some JDKs only."""
        if program != "java" or not (project := self._poms.get(self.folder)):
            return Need()
        values = {x.tag: x.text for one in project.all("properties") for x in one.children}
        levels = [values.get(f"maven.compiler.{name}", "") for name in _LEVELS]
        for build in (*project.all("build"), *project.all("build", "pluginManagement")):
            for plugin in build.all("plugins", "plugin"):
                if plugin.get("artifactId") == "maven-compiler-plugin":
                    levels += [plugin.get("configuration", name) for name in _LEVELS]
        levels.append(values.get("java.version", ""))
        return jdk_for(re.sub(r"\$\{(.*)\}", lambda x: values.get(x[1], ""), one) for one in levels)

    def _users(self, modules: set[str]) -> set[str]:
        """By name, wherever it stands: a module can be a dependency, a plugin or a processor."""
        names = {self._poms[one].get("artifactId") for one in modules if one in self._poms}
        return {
            folder
            for folder, text in self._texts.items()
            if (names - {self._poms[folder].get("artifactId")}) & set(re.findall(r"[\w.-]+", text))
            and folder != self.folder
        }

    @cached_property
    def _texts(self) -> dict[str, str]:
        files = contents(self.tree, matching(self.tree, self.folder, ("pom.xml",)))
        return {posixpath.dirname(path): text_of(content) for path, content in files.items()}

    @cached_property
    def _poms(self) -> dict[str, Element]:
        return {folder: read_pom(text) for folder, text in self._texts.items()}
