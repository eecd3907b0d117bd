"""What a task is sliced by. Of its fix, only the files that its graded cases can reach count."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from snowpr.benchmark import Benchmark
from snowpr.benchmark.areas import Areas
from snowpr.config import Paths
from snowpr.errors import SnowPRError
from snowpr.languages.layout import Layout
from snowpr.records.change import Change
from snowpr.records.task import Task
from snowpr.reports.outcome import Kinds
from snowpr.runners.registry import runner_named
from snowpr.storage.data import Data

SCALE = "scale"
FILES = {"1": 1, "2 to 3": 3, "4 to 9": 9, "10 or more": float("inf")}
"""By each size of fix, its most files."""

# By a test's language, the others that its tool builds with it.
_BUILDS = {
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
class _Fix:
    """Its graded part. What is unknown is empty."""

    languages: Sequence[str]
    files: int | None
    area: str


class Classifier:
    def __init__(self, benchmark: Benchmark | None) -> None:
        self._benchmark = benchmark

    def kinds_of(self, task: Task) -> Kinds:
        fix, made = self._graded_fix(task), task.authored
        judgement = self._benchmark.judgements.get(task.id) if self._benchmark else None
        services = {name for suite in task.suites for name in suite.environment.services}
        sizes = (x for x, most in FILES.items() if fix.files is not None and fix.files <= most)
        found = {
            "pack": made.pack if made else "",
            # One pack counts tables, and another records.
            f"{made.pack if made else ''} {SCALE}": str(made.scale or "") if made else "",
            "area": task.labels.area or fix.area,
            "language": " + ".join(fix.languages),
            "cross-language": ("yes" if fix.languages[1:] else "no") if fix.languages else "",
            "files changed": next(sizes, ""),
            "services": " + ".join(sorted(services)) or "none",
            "predicted difficulty": judgement.difficulty if judgement else "",
            "rated difficulty": task.labels.difficulty or "",
        }
        return {by: value for by, value in found.items() if value}

    def _graded_fix(self, task: Task) -> _Fix:
        whole = _Fix(task.traits.languages if task.traits else (), task.size.files, task.mined_area)
        if task.size.files < 2:
            return whole
        tests = {case.source.path for case in task.cases.graded}
        reach = self._reach(task, tests)
        languages = [name for name in whole.languages if name in reach]
        # New cases fail without the fix, so these reach it in another way, as by a command line.
        if not languages:
            return whole
        change = self._changes.get(task.id)
        if not (change and change.source):
            is_whole = len(languages) == len(whole.languages)
            return (
                whole
                if is_whole
                else _Fix(languages, None, task.mined_area if task.authored else "")
            )
        graded = self._graded_files(task, change.source, tests, reach)
        if len(graded) == len(change.source):
            return whole
        return _Fix(languages, len(graded), self._area_of(graded))

    def _reach(self, task: Task, tests: Collection[str]) -> set[str]:
        written = {self._language(task, path) for path in tests} - {""}
        others = (part for part in task.parts[1:] if part.suite and part.suite.is_touched)
        written.update(name for part in others for name in runner_named(part.runner).languages)
        built = (other for name in written for other in _BUILDS.get(name, ()))
        return {*written, *built, *(_NATIVE if task.runner == "bazel" else ())}

    def _graded_files(
        self, task: Task, source: Sequence[str], tests: Collection[str], reach: Collection[str]
    ) -> list[str]:
        """A template or a table goes with the nearest code or test that shares a folder with it."""
        languages = {path: self._language(task, path) for path in source}
        reached = [path for path in source if languages[path] in reach]
        unreached = [path for path in source if languages[path] and languages[path] not in reach]

        def nearness(path: str, others: Collection[str]) -> int:
            shared = (os.path.commonpath([path, other]) for other in others if other[:1] != "/")
            return max(map(len, shared), default=0)

        data = (path for path in source if not languages[path])
        anchors = [*reached, *tests]
        near = {x for x in data if nearness(x, anchors) >= max(nearness(x, unreached), 1)}
        return [path for path in source if path in near or path in reached]

    def _language(self, task: Task, path: str) -> str:
        if task.runner == "dbt" and path.endswith(_DBT_SUFFIXES):
            return "dbt"
        return language.name if (language := self._layout.language(path)) else ""

    def _area_of(self, paths: Sequence[str]) -> str:
        # A report needs no repository, and CODEOWNERS is in it.
        with suppress(SnowPRError):
            return self._areas.of(paths)
        return ""

    @cached_property
    def _areas(self) -> Areas:
        assert self._benchmark
        history = self._benchmark.history
        return Areas(self._benchmark.config.areas, partial(history.text, self._benchmark.tip))

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self._benchmark.data if self._benchmark else Data(), Paths(), lambda _: "")

    @cached_property
    def _changes(self) -> Mapping[str, Change]:
        with suppress(SnowPRError):
            return {x.id: x for x in self._benchmark.changes.all()} if self._benchmark else {}
        return {}
