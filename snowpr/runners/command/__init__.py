"""The runner for any tool that is started as a command and writes a report.

Each tool is a preset in the data folder runners/.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path

from snowpr.config.suites import PlacedSuite, scripts_of
from snowpr.errors import BrokenEnvironment, InputError
from snowpr.git.store import Tree
from snowpr.languages import FileEdit
from snowpr.languages.layout import Matcher
from snowpr.records.change import Entry
from snowpr.records.run import Environment
from snowpr.records.suite import Suite
from snowpr.runners import RunnerContext, Session, TaskFiles
from snowpr.runners.canaries import canary_per_unit
from snowpr.runners.command import build_files, programs, projects
from snowpr.runners.command.agent_tools import install_agent_tools
from snowpr.runners.command.preset import Preset, load_preset
from snowpr.runners.command.scripts import WHOLE_PROJECT, expand_script
from snowpr.runners.command.session import CommandSession, tool_class
from snowpr.runners.command.static import CommandChecker, static_launchers
from snowpr.runners.mixed.formats import FORMATS
from snowpr.runners.static import StaticChecker
from snowpr.sandbox import Access
from snowpr.storage.data import DataFiles
from snowpr.storage.files import write_atomically

_SCRIPTS = ("command", "build", "setup", "report")
_FILE = re.compile(r"[\w./-]*\w\.\w+")


class CommandRunner:
    """A `Runner` that follows runners/NAME/preset.toml."""

    canaries = staticmethod(canary_per_unit)

    def __init__(self, name: str = "command", data_folder: Path | None = None) -> None:
        """A plug-in gives the folder in its package that holds runners/NAME/."""
        self.name = name
        self._data_folder = data_folder
        self._customize: Path | None = None

    def use_customize(self, folder: Path | None) -> None:
        self._customize = folder

    @cached_property
    def _shipped(self) -> Preset:
        """The preset without a team's overrides, which must never alter how a task is split."""
        data, file = DataFiles(plugin=self._data_folder), f"runners/{self.name}/preset.toml"
        if not data.path(file).is_file():
            # With none shipped, the team's preset overrides nothing, and stands in for it.
            data = data.with_plugin(self._customize)
            if not data.path(file).is_file():
                raise InputError(f"Neither its package nor the `customize` folder has {file}.")
        return load_preset(data, self.name)

    def _with_own_data(self, context: RunnerContext) -> RunnerContext:
        return replace(context, data=context.data.with_plugin(self._data_folder))

    @cached_property
    def _formats(self) -> build_files.Formats:
        return {name: FORMATS[name] for name in self._shipped.mixed}

    @property
    def languages(self) -> Sequence[str]:
        return self._shipped.languages

    @property
    def is_parallel(self) -> bool:
        return self._shipped.parallel

    def config_paths(self, tree: Tree) -> Sequence[str]:
        preset = self._shipped
        folders = {
            folder for marker in preset.markers for folder in projects.marked_folders(tree, marker)
        }
        roots = [f"/{folder}".rstrip("/") for folder in sorted(folders)]
        return [
            root + pattern
            for pattern in preset.settings
            for root in (roots if pattern.startswith("/") else [""])
        ]

    def detects(self, tree: Tree) -> bool:
        return bool(self.match_score(tree, ()))

    def match_score(self, tree: Tree, paths: Sequence[str]) -> float:
        return projects.match_score(tree, self._shipped, paths)

    def is_mixed(self, path: str) -> bool:
        return posixpath.basename(path) in self._formats

    def merge(
        self, path: str, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        file_format = self._formats[posixpath.basename(path)]
        return file_format.merge(build_files.from_folder_of(path, is_test), production, tests)

    def new_targets(
        self, base: Tree, merged: Tree, hidden: Sequence[FileEdit], is_test: Matcher
    ) -> list[str]:
        return build_files.new_targets(self._formats, base, merged, hidden, is_test)

    def misplaced_edits(self, base: Tree, merged: Tree, is_test: Matcher) -> Iterator[str]:
        return build_files.misplaced_edits(self._formats, base, merged, is_test)

    def build_file_adjustments(
        self, submission: Tree, merged: Tree, is_test: Matcher
    ) -> dict[str, Entry | None]:
        return build_files.pins(self._formats, submission, merged)

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        paths = filter(self.is_mixed, projects.files_below(environment.folder, tree))
        files = projects.read_files(tree, paths).items()
        names = (self._formats[posixpath.basename(path)].packages(text) for path, text in files)
        return set[str]().union(*names)

    def project_roots(
        self, task_files: TaskFiles, paths: Sequence[str]
    ) -> Mapping[str, str | None]:
        """A team's own command has no build files, and starts in its suite's folder."""
        preset = self._shipped
        root = partial(tool_class(preset).root, preset, task_files.tree)
        return {path: root(path) for path in paths} if preset.markers else {}

    def environments(self, context: RunnerContext, task_files: TaskFiles) -> Iterator[Environment]:
        """Yields the default programs and options first, then one alternative at a time."""
        context = self._with_own_data(context)
        suite, tree = context.config.tests.at(task_files.tests), task_files.tree
        settings = {key: text for key in _SCRIPTS if (text := getattr(suite, key))}
        settings |= {"files": "\n".join(suite.files)} if suite.files else {}
        preset = _configured(load_preset(context.data, self.name), settings)
        folder = _project_folder(preset, suite, task_files)
        tool = tool_class(preset)(preset, tree, folder)
        locks = projects.matching(tree, folder, preset.locks)
        files = projects.matching(tree, folder, preset.build_files)
        if "{date}" in preset.setup and not locks:
            settings["date"] = (task_files.date + timedelta(days=1)).date().isoformat()
        base = tree.store.tree(task_files.base) if task_files.base and preset.fetches_base else tree
        digests = {projects.build_files_digest(version, folder, preset) for version in (base, tree)}
        first, *others = programs.choices(tool, programs.installed(context, tool))
        tries = [(first, variant) for variant in ("", *preset.variants)]
        for versions, variant in [*tries, *((choice, "") for choice in others)]:
            options = "\n".join([*shlex.split(variant), *suite.options])
            yield Environment(
                runner=self.name,
                folder=folder,
                tools=versions,
                variables=suite.env,
                tree=tree.oid,
                base=base.oid if len(digests) > 1 else "",
                settings=settings | ({"options": options} if options else {}),
                origin=min((preset.setup and (locks or files)) or ["this machine"], key=len),
            )

    def open(
        self, context: RunnerContext, environment: Environment
    ) -> AbstractContextManager[Session]:
        context = self._with_own_data(context)
        return nullcontext(CommandSession(context, environment, self._preset(context, environment)))

    def static_checker(
        self, context: RunnerContext, environment: Environment, base: Tree
    ) -> StaticChecker:
        context = self._with_own_data(context)
        return CommandChecker(context, environment, self._preset(context, environment))

    def install_agent_tools(
        self, context: RunnerContext, suite: Suite, tree: Tree, workspace: Path, tools: Path
    ) -> Access:
        context = self._with_own_data(context)
        preset = self._preset(context, suite.environment)
        packages = CommandSession(context, suite.environment, preset).packages
        packages.fetch(suite.graded_units)
        launchers = static_launchers(context.data, suite, packages, tree)
        folder = suite.environment.folder
        if build := suite.environment.settings.get("build"):
            launchers["run-build"] = expand_script(f"cd {{folder}} || exit\n{build}", WHOLE_PROJECT)
        install_agent_tools(
            preset, packages, folder, workspace, tools, context.sandbox.variables, launchers
        )
        patch = tree.store.exact_patch(tree.oid, projects.apply_rewrites(tree, folder, preset))
        write_atomically(tools / "kit/gates.patch", patch)
        return Access(readable=tuple(packages.programs.readable))

    def _preset(self, context: RunnerContext, environment: Environment) -> Preset:
        return _configured(load_preset(context.data, self.name), environment.settings)


def _configured(preset: Preset, settings: dict[str, str]) -> Preset:
    """Returns the preset with the scripts and files that the team set under [tests]."""
    scripts = {key: settings[key] for key in _SCRIPTS if key in settings}
    if "build" in scripts:
        scripts["build"] = f"(\n{scripts['build']}\n) || exit\n{preset.build}"
    preset = preset.replace(**scripts)
    if "setup" in settings:
        # They are matched by name alone, since the script may change its folder.
        named = [*map(posixpath.basename, _FILE.findall(settings["setup"]))]
        named += [f"/{script}" for script in scripts_of(settings["setup"])]
        files = (*preset.build_files, *named)
        preset = preset.replace(installs=("*",), hollow=True, build_files=files)
    if "files" in settings:
        preset = preset.replace(files=tuple(settings["files"].split("\n")))
    return preset


def _project_folder(preset: Preset, suite: PlacedSuite, task_files: TaskFiles) -> str:
    if not preset.markers:
        if not projects.files_below(suite.path, task_files.tree):
            raise BrokenEnvironment(
                f"This commit has no folder {suite.path}.", "Mine newer changes."
            )
        return suite.path
    roots = (tool_class(preset).root(preset, task_files.tree, path) for path in task_files.tests)
    if (folder := projects.most_common_folder(roots)) is None:
        names = " or ".join(dict.fromkeys(marker.name for marker in preset.markers))
        raise BrokenEnvironment(
            f"In this commit, no {names} for {preset.name} is around the tests.",
            "Mine newer changes, or name the `runner` or the `command` under [tests].",
        )
    return folder


Cargo = partial(CommandRunner, "cargo")
CMake = partial(CommandRunner, "cmake")
Go = partial(CommandRunner, "go")
Gradle = partial(CommandRunner, "gradle")
Jest = partial(CommandRunner, "jest")
Maven = partial(CommandRunner, "maven")
NodeTest = partial(CommandRunner, "node-test")
Vitest = partial(CommandRunner, "vitest")
