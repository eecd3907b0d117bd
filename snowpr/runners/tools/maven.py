"""Maven with Surefire."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from snowpr.git.store import Tree, parent_folders
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.projects import matching, read_files
from snowpr.runners.command.tool import VersionRange
from snowpr.runners.mixed.items import text_of
from snowpr.runners.mixed.pom import Element, properties, read_pom
from snowpr.runners.tools.java import Java, jdk_for

_LEVELS = ("release", "source", "target", "testRelease", "testSource")


class Maven(Java):
    @classmethod
    def root(cls, preset: Preset, tree: Tree, path: str) -> str | None:
        """Returns the top of the reactor that the file's module is in."""
        root = None
        for folder in parent_folders(path):
            if (pom := posixpath.join(folder, "pom.xml")) not in tree:
                continue
            project = read_pom(tree.text(pom))
            modules = project.all("modules", "module")
            modules += project.all("profiles", "profile", "modules", "module")
            names = (module.text.removesuffix("/pom.xml") for module in modules)
            paths = (posixpath.join(folder, name) for name in names)
            if root is None or root in map(posixpath.normpath, paths):
                root = folder
        return root

    def arguments(self, units: Sequence[str]) -> list[str]:
        return [",".join(f"{name},{name}$*" for name in map(self.class_of, units))]

    def avoiding(self, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
        text = "".join(f",!{owner}#{method}" for owner, method in self.methods(names, wanted))
        return [text] if text else []

    def stale_output(self, changed: Sequence[str]) -> Iterator[str]:
        """Maven's incremental build misses deleted files, inlined constants and changed callees."""
        poms, whole, tests = self._poms, set[str](), set[str]()
        for path in changed:
            around = (folder for folder in parent_folders(path) if folder in poms)
            module = next(around, self.folder)
            (tests if path.startswith(posixpath.join(module, "src/test/")) else whole).add(module)
        # Any module may use a file that lies outside all of them.
        whole = set(poms) if self.folder in whole else whole
        while more := self._dependents(whole | tests) - whole:
            whole |= more
        yield from (posixpath.join(module, "target") for module in whole)
        for name in ("test-classes", "generated-test-sources"):
            yield from (posixpath.join(module, "target", name) for module in tests)

    def allowed_versions(self, program: str, versions: Mapping[str, str]) -> VersionRange:
        """Goes by the top of the reactor, since a module or profile may be for some JDKs only."""
        if program != "java" or not (project := self._poms.get(self.folder)):
            return VersionRange()
        values = properties(project)
        levels = [values.get(f"maven.compiler.{name}", "") for name in _LEVELS]
        for build in (*project.all("build"), *project.all("build", "pluginManagement")):
            for plugin in build.all("plugins", "plugin"):
                if plugin.get("artifactId") == "maven-compiler-plugin":
                    levels += [plugin.get("configuration", name) for name in _LEVELS]
        levels.append(values.get("java.version", ""))
        return jdk_for(
            re.sub(r"\$\{(.*)\}", lambda match: values.get(match[1], ""), level) for level in levels
        )

    def _dependents(self, modules: set[str]) -> set[str]:
        """Returns the modules that name one of these, as a dependency, plugin or processor."""
        names = {self._poms[module].get("artifactId") for module in modules if module in self._poms}
        return {
            folder
            for folder, text in self._texts.items()
            if (names - {self._poms[folder].get("artifactId")}) & set(re.findall(r"[\w.-]+", text))
            and folder != self.folder
        }

    @cached_property
    def _texts(self) -> dict[str, str]:
        files = read_files(self.tree, matching(self.tree, self.folder, ("pom.xml",)))
        return {posixpath.dirname(path): text_of(content) for path, content in files.items()}

    @cached_property
    def _poms(self) -> dict[str, Element]:
        return {folder: read_pom(text) for folder, text in self._texts.items()}
