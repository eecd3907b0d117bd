"""The attributes by which a report slices tasks, such as area, language and size of the fix.

Of a fix, only the files that the task's graded cases can reach are counted.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from snowpr.benchmark import Benchmark
from snowpr.benchmark.areas import AreaMap
from snowpr.config import Paths
from snowpr.errors import SnowPRError
from snowpr.languages.layout import Layout
from snowpr.records.change import Change
from snowpr.records.task import Task
from snowpr.reports.outcome import Attributes
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles

SCALE = "scale"
FIX_SIZES = {"1": 1, "2 to 3": 3, "4 to 9": 9, "10 or more": float("inf")}
"""The name of each size of fix, with the largest number of files that it has."""

# For the language of a test, the other languages that its tool builds along with it.
_BUILT_WITH = {
    "javascript": ("typescript",),
    "typescript": ("javascript",),
    "c": ("cpp",),
    "cpp": ("c",),
    "go": ("c",),
    "dbt": ("python",),
}
# Bazel links these into a test of any language.
_NATIVE = ("c", "cpp")
_DBT_SUFFIXES = (".sql", ".yml", ".yaml", ".csv")


@dataclass(frozen=True)
class _GradedFix:
    """The part of a fix that the graded cases can reach. What is unknown is empty."""

    languages: Sequence[str]
    files: int | None
    area: str


class TaskClassifier:
    """Works out the attributes of a benchmark's tasks."""

    def __init__(self, benchmark: Benchmark | None) -> None:
        self._benchmark = benchmark
        self._data = benchmark.data if benchmark else DataFiles()

    def attributes_of(self, task: Task) -> Attributes:
        fix, authored = self._graded_fix(task), task.authored
        judgement = self._benchmark.judgements.get(task.id) if self._benchmark else None
        services = {name for suite in task.suites for name in suite.environment.services}
        sizes = (
            size
            for size, limit in FIX_SIZES.items()
            if fix.files is not None and fix.files <= limit
        )
        attributes = {
            "pack": authored.pack if authored else "",
            # Each pack has its own scale: one counts tables, and another counts records.
            f"{authored.pack if authored else ''} {SCALE}": str(authored.scale or "")
            if authored
            else "",
            "area": task.labels.area or fix.area,
            "language": " + ".join(fix.languages),
            "cross-language": ("yes" if fix.languages[1:] else "no") if fix.languages else "",
            "files changed": next(sizes, ""),
            "services": " + ".join(sorted(services)) or "none",
            "predicted difficulty": judgement.difficulty if judgement else "",
            "rated difficulty": task.labels.difficulty or "",
        }
        return {by: value for by, value in attributes.items() if value}

    def _graded_fix(self, task: Task) -> _GradedFix:
        whole_fix = _GradedFix(
            task.traits.languages if task.traits else (), task.size.files, task.mined_area
        )
        if task.size.files < 2:
            return whole_fix
        tests = {case.source.path for case in task.cases.graded}
        reach = self._reachable_languages(task, tests)
        languages = [name for name in whole_fix.languages if name in reach]
        # The tests depend on the fix, so they must reach it in another way, such as a command line.
        if not languages:
            return whole_fix
        change = self._changes.get(task.id)
        if not (change and change.source):
            reaches_all = len(languages) == len(whole_fix.languages)
            if reaches_all:
                return whole_fix
            return _GradedFix(languages, None, "" if task.origin else task.mined_area)
        graded = self._graded_files(task, change.source, tests, reach)
        if len(graded) == len(change.source):
            return whole_fix
        return _GradedFix(languages, len(graded), self._area_of(graded))

    def _reachable_languages(self, task: Task, tests: Collection[str]) -> set[str]:
        tested = {self._language(task, path) for path in tests} - {""}
        other_suites = (part for part in task.parts[1:] if part.suite and part.suite.is_touched)
        tested.update(
            name
            for part in other_suites
            for name in runner_named(part.runner, self._data).languages
        )
        built = (language for name in tested for language in _BUILT_WITH.get(name, ()))
        return {*tested, *built, *(_NATIVE if task.runner == "bazel" else ())}

    def _graded_files(
        self, task: Task, source: Sequence[str], tests: Collection[str], reach: Collection[str]
    ) -> list[str]:
        """Returns the files of the fix that the tests can reach.

        A file with no language, such as a template or a table, goes with the nearest code or test
        that shares a folder with it.
        """
        languages = {path: self._language(task, path) for path in source}
        reached = [path for path in source if languages[path] in reach]
        unreached = [path for path in source if languages[path] and languages[path] not in reach]

        def shared_path_length(path: str, others: Collection[str]) -> int:
            shared = (os.path.commonpath([path, other]) for other in others if other[:1] != "/")
            return max(map(len, shared), default=0)

        data = (path for path in source if not languages[path])
        anchors = [*reached, *tests]
        near = {
            path
            for path in data
            if shared_path_length(path, anchors) >= max(shared_path_length(path, unreached), 1)
        }
        return [path for path in source if path in near or path in reached]

    def _language(self, task: Task, path: str) -> str:
        if task.runner == "dbt" and path.endswith(_DBT_SUFFIXES):
            return "dbt"
        return language.name if (language := self._layout.language(path)) else ""

    def _area_of(self, paths: Sequence[str]) -> str:
        # CODEOWNERS is in the repository, and a report must work without that.
        with suppress(SnowPRError):
            return self._areas.of(paths)
        return ""

    @cached_property
    def _areas(self) -> AreaMap:
        assert self._benchmark
        history = self._benchmark.history
        return AreaMap(self._benchmark.config.areas, partial(history.text, self._benchmark.tip))

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self._data, Paths(), lambda _: "")

    @cached_property
    def _changes(self) -> Mapping[str, Change]:
        with suppress(SnowPRError):
            if self._benchmark:
                return {change.id: change for change in self._benchmark.changes.all()}
            return {}
        return {}
