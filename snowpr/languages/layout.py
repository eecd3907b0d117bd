"""Tells which paths of a project are source, tests, or neither."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache

from pathspec import GitIgnoreSpec

from snowpr.config import Paths
from snowpr.languages import InlineTests, Language
from snowpr.languages.dbt import Dbt
from snowpr.languages.dbt.project import Projects
from snowpr.languages.registry import load_languages
from snowpr.records.base import Record
from snowpr.records.change import Role
from snowpr.records.task import Sides, Task
from snowpr.storage.data import DataFiles

Matcher = Callable[[str], bool]


def matcher(patterns: Iterable[str]) -> Matcher:
    """Returns a function that tells whether a path matches these gitignore patterns."""
    if not (lines := list(patterns)):
        return lambda path: False
    spec = GitIgnoreSpec.from_lines(lines)
    return lambda path: spec.match_file(printable(path))


def exact_pattern(path: str) -> str:
    """Returns the gitignore pattern that matches this path alone."""
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", printable(path))


def printable(path: str) -> str:
    """Replaces what is not valid UTF-8 in a path, which the fast matcher does not accept."""
    return path if path.isascii() else path.encode(errors="replace").decode()


@lru_cache(8)
def test_side(sides: Sides) -> Matcher:
    """Returns a function that tells whether a path is on the test side."""
    is_test, is_exception = matcher(sides.tests), matcher(sides.source)
    return lambda path: is_test(path) and not is_exception(path)


class PathRules(Record):
    """The schema of mining/paths.toml."""

    tests: tuple[str, ...]
    vendored: tuple[str, ...]
    not_source: tuple[str, ...]
    not_data: tuple[str, ...]
    changelogs: tuple[str, ...]
    manifests: tuple[str, ...]


class Layout:
    """Gives each path of one tree its role and its language. `read` returns a file's text."""

    def __init__(self, data: DataFiles, paths: Paths, read: Callable[[str], str]) -> None:
        rules = data.record("mining/paths.toml", PathRules)
        self.languages: Sequence[Language] = load_languages(data, read)
        patterns, self.manifests = list(rules.tests), set(rules.manifests)
        self._by_suffix: dict[str, Language] = {}
        for language in self.languages:
            patterns += language.test_paths
            self.manifests.update(language.manifests)
            self._by_suffix |= dict.fromkeys(language.suffixes, language)
        # In gitignore's order an exception must follow what it is an exception to.
        patterns = sorted(dict.fromkeys(patterns), key=lambda pattern: pattern.startswith("!"))
        self._conventional, self._paths = patterns, paths
        self.sides = self.sides_with((), ())
        self.role = cache(self._role)
        self._inline = {
            suffix: reader
            for suffix, reader in self._by_suffix.items()
            if isinstance(reader, InlineTests)
        }
        self._dbt = Dbt(Projects(read))
        self.is_changelog = matcher(rules.changelogs)
        self._is_test = test_side(self.sides)
        self._is_configured_test = matcher(paths.tests)
        self._is_source = matcher(paths.source)
        self._is_ignored = matcher(paths.ignore)
        self._is_vendored = matcher(rules.vendored)
        self._is_not_source = matcher(rules.not_source)
        self._is_not_data = matcher(rules.not_data)

    @classmethod
    def of(cls, task: Task, data: DataFiles, paths: Paths, read: Callable[[str], str]) -> "Layout":
        """Returns a task's layout. The config's paths do not apply to an authored tree."""
        configured = Paths() if task.authored else paths
        return cls(data, configured.replace(source=(*configured.source, *task.sides.source)), read)

    def sides_with(self, settings: Sequence[str], exceptions: Sequence[str]) -> Sides:
        """Returns the sides with a runner's patterns added. The config's patterns still win."""
        tests = (*settings, *self._conventional, *exceptions, *self._paths.tests)
        return Sides(tests=tests, source=self._paths.source)

    def is_usual_test(self, path: str) -> bool:
        """Returns whether a convention puts a path on the test side, and the config does not."""
        return self._is_test(path) and not self._is_configured_test(path)

    def language(self, path: str) -> Language | None:
        return self._by_suffix.get(path[path.rfind(".") :]) or self._dbt.language(path)

    def inline_tests(self, path: str) -> InlineTests | None:
        if self._dbt.language(path) is Dbt.properties:
            return Dbt.properties
        return self._inline.get(path[path.rfind(".") :])

    def _is_built_by_dbt(self, path: str) -> bool:
        project = self._dbt.project_file(path)
        return bool(project and not (self._is_test(project) or self._is_configured_test(path)))

    def _role(self, path: str) -> Role:
        if self._is_ignored(path):
            return "other"
        if self._is_source(path):
            return "source"
        if self._is_vendored(path):
            return "vendored"
        is_manifest = path.rpartition("/")[2] in self.manifests
        if (self._is_test(path) and not self._is_built_by_dbt(path)) or self._dbt.is_test(path):
            return "other" if is_manifest or self._is_not_data(path) else "test"
        if is_manifest:
            return "other"
        if self._is_not_source(path) or (not self.language(path) and self.is_changelog(path)):
            return "other"
        # Inside a package, a template or a table is as much the fix as code is.
        return "source" if self.language(path) or "/" in path else "other"
