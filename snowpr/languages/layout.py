"""Which paths of a project are source, tests, or neither."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from pathspec import GitIgnoreSpec

from snowpr.config import Paths
from snowpr.home.data import Data
from snowpr.languages import Language
from snowpr.languages.python import Python
from snowpr.records.base import Record
from snowpr.records.change import Role
from snowpr.records.task import Sides

Matcher = Callable[[str], bool]


def matcher(patterns: Iterable[str]) -> Matcher:
    spec = GitIgnoreSpec.from_lines(patterns)
    return cache(spec.match_file)


def test_side(sides: Sides) -> Matcher:
    is_test, is_exception = matcher(sides.tests), matcher(sides.source)
    return lambda path: is_test(path) and not is_exception(path)


class PathRules(Record):
    vendored: tuple[str, ...]
    not_source: tuple[str, ...]
    not_data: tuple[str, ...]
    changelogs: tuple[str, ...]


class Layout:
    def __init__(self, data: Data, paths: Paths, read: Callable[[str], str]) -> None:
        rules = data.record("mining/paths.toml", PathRules)
        self.languages: Sequence[Language] = [Python(data, read)]
        patterns = (pattern for language in self.languages for pattern in language.test_paths)
        self.sides = Sides(tests=(*patterns, *paths.tests), source=paths.source)
        self.is_changelog = matcher(rules.changelogs)
        self._is_test = test_side(self.sides)
        self._is_source = matcher(paths.source)
        self._is_ignored = matcher(paths.ignore)
        self._is_vendored = matcher(rules.vendored)
        self._is_not_source = matcher(rules.not_source)
        self._is_not_data = matcher(rules.not_data)

    def language(self, path: str) -> Language | None:
        return next((one for one in self.languages if path.endswith(tuple(one.suffixes))), None)

    def role(self, path: str) -> Role:
        if self._is_ignored(path):
            return "other"
        if self._is_source(path):
            return "source"
        if self._is_vendored(path):
            return "vendored"
        if self._is_test(path):
            return "other" if self._is_not_data(path) else "test"
        if self._is_not_source(path) or (self.is_changelog(path) and not self.language(path)):
            return "other"
        # Inside a package, a template or a table is as much the fix as code is.
        return "source" if self.language(path) or "/" in path else "other"
