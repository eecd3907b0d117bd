"""Which paths of a project are source, tests, or neither."""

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
from snowpr.storage.data import Data

Matcher = Callable[[str], bool]


def matcher(patterns: Iterable[str]) -> Matcher:
    if not (lines := list(patterns)):
        return lambda path: False
    spec = GitIgnoreSpec.from_lines(lines)
    return lambda path: spec.match_file(printable(path))


def anchored(path: str) -> str:
    """The gitignore pattern that matches this path alone."""
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", printable(path))


def printable(path: str) -> str:
    """The fast matcher takes only valid UTF-8."""
    return path if path.isascii() else path.encode(errors="replace").decode()


@lru_cache(8)
def test_side(sides: Sides) -> Matcher:
    is_test, is_exception = matcher(sides.tests), matcher(sides.source)
    return lambda path: is_test(path) and not is_exception(path)


class PathRules(Record):
    tests: tuple[str, ...]
    vendored: tuple[str, ...]
    not_source: tuple[str, ...]
    not_data: tuple[str, ...]
    changelogs: tuple[str, ...]
    manifests: tuple[str, ...]


class Layout:
    def __init__(self, data: Data, paths: Paths, read: Callable[[str], str]) -> None:
        rules = data.record("mining/paths.toml", PathRules)
        self.languages: Sequence[Language] = load_languages(data, read)
        patterns = [
            *rules.tests,
            *(pattern for one in self.languages for pattern in one.test_paths),
        ]
        # In gitignore's order an exception must follow what it is an exception to.
        patterns = sorted(dict.fromkeys(patterns), key=lambda pattern: pattern.startswith("!"))
        self._usual, self._paths = patterns, paths
        self.sides = self.sides_with((), ())
        self.manifests = {*rules.manifests, *(n for one in self.languages for n in one.manifests)}
        self.role = cache(self._role)
        self._by_suffix = {suffix: one for one in self.languages for suffix in one.suffixes}
        self._inline = {
            end: one for end, one in self._by_suffix.items() if isinstance(one, InlineTests)
        }
        self._dbt = Dbt(Projects(read))
        self.is_changelog = matcher(rules.changelogs)
        self._is_test = test_side(self.sides)
        self._is_named_test = matcher(paths.tests)
        self._is_source = matcher(paths.source)
        self._is_ignored = matcher(paths.ignore)
        self._is_vendored = matcher(rules.vendored)
        self._is_not_source = matcher(rules.not_source)
        self._is_not_data = matcher(rules.not_data)

    @classmethod
    def of(cls, task: Task, data: Data, paths: Paths, read: Callable[[str], str]) -> "Layout":
        """The config's paths are the repository's, and say nothing of an authored tree."""
        own = Paths() if task.authored else paths
        return cls(data, own.replace(source=(*own.source, *task.sides.source)), read)

    def sides_with(self, settings: Sequence[str], exceptions: Sequence[str]) -> Sides:
        """With a runner's patterns. The config's have the last word."""
        tests = (*settings, *self._usual, *exceptions, *self._paths.tests)
        return Sides(tests=tests, source=self._paths.source)

    def is_usual_test(self, path: str) -> bool:
        """Whether only a convention puts it on the test side, and the config does not."""
        return self._is_test(path) and not self._is_named_test(path)

    def language(self, path: str) -> Language | None:
        return self._by_suffix.get(path[path.rfind(".") :]) or self._dbt.language(path)

    def inline_tests(self, path: str) -> InlineTests | None:
        if self._dbt.language(path) is Dbt.properties:
            return Dbt.properties
        return self._inline.get(path[path.rfind(".") :])

    def _is_built(self, path: str) -> bool:
        project = self._dbt.builder(path)
        return bool(project and not (self._is_test(project) or self._is_named_test(path)))

    def _role(self, path: str) -> Role:
        if self._is_ignored(path):
            return "other"
        if self._is_source(path):
            return "source"
        if self._is_vendored(path):
            return "vendored"
        is_manifest = path.rpartition("/")[2] in self.manifests
        if (self._is_test(path) and not self._is_built(path)) or self._dbt.is_test(path):
            return "other" if is_manifest or self._is_not_data(path) else "test"
        if is_manifest:
            return "other"
        if self._is_not_source(path) or (not self.language(path) and self.is_changelog(path)):
            return "other"
        # Inside a package, a template or a table is as much the fix as code is.
        return "source" if self.language(path) or "/" in path else "other"
