"""Finds a repository's other suites: those of other languages, and of other projects in it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from snowpr.config.suites import Tests
from snowpr.languages.layout import Layout
from snowpr.records.task import Task
from snowpr.runners import Runner, RunnerContext, SupportsSubprojects, TaskFiles
from snowpr.runners.proximity import distance
from snowpr.runners.registry import by_languages, choose_runner, runner_named, runners

Key = tuple[str, str, str]
"""A runner, the folder that it starts in, and the path of the config's suite."""


@dataclass
class Project:
    """The tests that one runner runs from one folder."""

    runner: Runner
    folder: str
    tests: list[str] = field(default_factory=list)
    """Its files on the test side, those nearest the change first."""
    hidden: list[str] = field(default_factory=list)
    """Those in which the change adds or changes cases."""
    data: list[str] = field(default_factory=list)
    """The fixtures and snapshots that the change adds or edits."""
    fixed: list[str] = field(default_factory=list)
    """Its source files that the change edits."""

    @property
    def is_touched(self) -> bool:
        return bool(self.hidden or self.data or self.fixed)

    @property
    def files(self) -> list[str]:
        """Its tests or, with none, its edited source files. It may still have a type check."""
        return self.tests or self.fixed

    def holds(self, path: str, layout: Layout) -> bool:
        """Whether a file is its own. The top folder also has the code of other languages."""
        if self.folder:
            return path.startswith(f"{self.folder}/")
        language = layout.language(path)
        return language is None or language.name in self.runner.languages

    def __str__(self) -> str:
        return f"{self.runner.name} in {self.folder or 'the top folder'}"

    def runner_context(self, context: RunnerContext) -> RunnerContext:
        """Returns the context without any settings that were written for another runner."""
        tests = context.config.tests
        settings = tests.at(self.files[:1])
        if settings.runner in (None, self.runner.name):
            return context
        plain = Tests(env=settings.env, timeout=tests.timeout)
        return replace(context, config=context.config.replace(tests=plain))


def other_projects(
    context: RunnerContext, task: Task, task_files: TaskFiles, layout: Layout
) -> list[Project]:
    """Returns the projects beside the task's own.

    Those that the change touches come first, and then those in a language of its fix.
    """
    assert task.suite
    finder = _Finder(context, task_files, layout)
    tests = [path for path in task_files.test_side if layout.language(path)]
    tests = [path for path in tests if layout.role(path) == "test"]
    source = [path for path in task_files.fixed if layout.role(path) == "source"]
    keys = finder.keys([*tests, *task_files.case_files, *source])
    projects: dict[Key, Project] = {}
    for key in keys.values():
        projects.setdefault(key, Project(runner_named(key[0], context.data), key[1]))
    for path in filter(keys.get, dict.fromkeys([*task_files.case_files, *tests])):
        projects[keys[path]].tests.append(path)
    for path in filter(keys.get, task_files.case_files):
        projects[keys[path]].hidden.append(path)
    for path in filter(keys.get, source):
        projects[keys[path]].fixed.append(path)
    tested = [project for project in projects.values() if project.tests]
    for path in task_files.data if tested[1:] else ():
        min(tested, key=lambda project: distance(path, project.tests)).data.append(path)
    config_path = context.config.tests.at(task_files.tests).path
    projects.pop((task.runner, task.suite.environment.folder, config_path), None)
    changed = [*task_files.case_files, *source][:20]
    languages = {language.name for language in map(layout.language, source) if language}
    for project in projects.values():
        project.tests.sort(key=lambda path: distance(path, changed))

    def rank(project: Project) -> tuple[bool, bool, int]:
        is_foreign = languages.isdisjoint(project.runner.languages)
        return not project.is_touched, is_foreign, distance(project.files[0], changed)

    return sorted(projects.values(), key=rank)


class _Finder:
    """Says which project each file belongs to."""

    def __init__(self, context: RunnerContext, task_files: TaskFiles, layout: Layout) -> None:
        self._tests, self._task_files, self._layout = context.config.tests, task_files, layout
        self._data, self._fitting = context.data, cache(self._runners_for)

    def keys(self, paths: Sequence[str]) -> dict[str, Key]:
        """Returns each path's project. To save time, files of one type in a folder go together."""
        alike = defaultdict(list)
        for path in paths:
            alike[posixpath.dirname(path), posixpath.splitext(path)[1]].append(path)
        by_runner = defaultdict(list)
        for group in alike.values():
            if runner := self._runner(group):
                by_runner[runner.name].append(group)
        return {
            path: (name, root, self._tests.at(group[:1]).path)
            for name, groups in by_runner.items()
            for group, root in self._roots(runner_named(name, self._data), groups)
            for path in group
        }

    def _roots(self, runner: Runner, groups: list[list[str]]) -> Iterator[tuple[list[str], str]]:
        if not isinstance(runner, SupportsSubprojects):
            yield from ((group, "") for group in groups)
            return
        firsts = [group[0] for group in groups]
        roots = runner.project_roots(self._task_files, firsts)
        for group in groups:
            root = roots.get(group[0], self._tests.at(group[:1]).path)
            if root is not None:
                yield group, root

    def _runner(self, paths: Sequence[str]) -> Runner | None:
        if not (language := self._layout.language(paths[0])):
            return None
        named = self._tests.at(paths[:1]).runner
        if named and language.name in runner_named(named, self._data).languages:
            return runner_named(named, self._data)
        fitting = self._fitting(language.name)
        return choose_runner(fitting, self._task_files.tree, paths) if fitting else None

    def _runners_for(self, language: str) -> list[Runner]:
        capable = by_languages([*runners(self._data).values()], [language])
        detected = [runner for runner in capable if runner.detects(self._task_files.tree)]
        # Any npm package will do for this one, and `tsc` needs no tests.
        return detected or (
            [runner_named("node-test", self._data)] if language == "typescript" else []
        )
