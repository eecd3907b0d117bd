"""The build graph of a whole repository: all of its tests, and those that depend on some files."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from snowpr.git.store import Tree
from snowpr.runners.bazel.labels import is_build_file, label_of_file, package_of_file, split
from snowpr.runners.bazel.owners import Rule, read_targets
from snowpr.runners.proximity import distance

EVERYTHING = r'//...:all + filter(":BUILD(\.bazel)?$", //...:*)'
"""A query for each rule and BUILD file. Unlike `rdeps`, it loads no package of a third party."""


class Graph:
    def __init__(self, tree: Tree, rules: Sequence[Rule], output: bytes) -> None:
        """`output` is what Bazel printed for `EVERYTHING` on this tree, and has these rules."""
        self.tests = sorted(rule.label for rule in rules if rule.is_test and not rule.is_manual)
        self._tree = tree
        self._users: defaultdict[str, set[str]] = defaultdict(set)
        self._loaders: defaultdict[str, set[str]] = defaultdict(set)
        for rule in rules:
            for label in rule.inputs:
                self._users[label].add(rule.label)
            self._users[rule.label].update(rule.outputs)
        for build_file in read_targets(output, "sourceFile"):
            for label in build_file.get("subinclude", ()):
                self._loaders[label].add(split(build_file["name"])[0])

    def dependent_units(self, paths: Sequence[str]) -> list[str]:
        """Returns the tests that depend on these files, those with the fewest steps first."""
        packages = {package for path in paths for package in self._changed_packages(path)}
        files = {label for path in paths if (label := label_of_file(self._tree, path))}
        level = self._users_of(files)
        level |= {label for label in self._users if split(label)[0] in packages}
        seen, tests, ordered = set(level), set(self.tests), []
        folders = list({posixpath.dirname(path): path for path in paths}.values())
        while level:
            ordered += sorted(
                level & tests,
                key=lambda label: (distance(posixpath.join(*split(label)), folders), label),
            )
            level = self._users_of(level) - seen
            seen |= level
        return ordered

    def _users_of(self, labels: Iterable[str]) -> set[str]:
        return {user for label in labels for user in self._users.get(label, ())}

    def _changed_packages(self, path: str) -> Iterator[str]:
        """Yields the packages in which a change to this file may alter any target."""
        if (package := package_of_file(self._tree, path)) is None:
            return
        # A file that this tree lacks may match a glob.
        if is_build_file(path) or path not in self._tree:
            yield package
        yield from self._loaders.get(label_of_file(self._tree, path) or "", ())
