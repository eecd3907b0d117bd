"""Set-up, which fetches an environment's third-party packages once, with the network."""

import posixpath
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

from snowpr.config.suites import scripts_of
from snowpr.errors import BrokenEnvironment, DiskFull
from snowpr.git.store import Tree
from snowpr.languages.layout import Layout, matcher
from snowpr.records.base import digest
from snowpr.records.change import Entry
from snowpr.records.run import Environment, headline
from snowpr.runners import RunnerContext
from snowpr.runners.command.installs import Installs
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.programs import Programs, download_pool, setup_variables
from snowpr.runners.command.projects import (
    apply_rewrites,
    build_files_digest,
    files_below,
    relative,
)
from snowpr.runners.command.scripts import Values, shell_command
from snowpr.runners.command.tool import Tool
from snowpr.sandbox import Access, Command
from snowpr.storage.files import lock, write_atomically

SetupErrors = dict[tuple[Path, str], BrokenEnvironment]
"""By the marker file that a success would have written, and the tree's id."""


class Packages:
    """The third-party packages of one environment, in a folder of the cache.

    Each set of build files has its own folder, so none holds what only a later commit needs.
    """

    def __init__(self, context: RunnerContext, environment: Environment, tool: Tool) -> None:
        """`tool` must see the merged tree, since no submission may influence set-up."""
        self._context, self._environment, self._tool = context, environment, tool
        self._preset = preset = tool.preset
        self.programs = Programs(context, tool, environment.tools)
        trees = map(context.checkout.tree, filter(None, [environment.tree, environment.base]))
        self._trees = list(trees)
        self._build_digests = [
            build_files_digest(tree, tool.folder, preset) for tree in self._trees
        ]
        uses = (environment.tools, environment.settings, context.sandbox.image, preset.setup)
        key = digest(tool.folder, self._build_digests, *uses)[:16]
        self.folder = context.cache / preset.name / key
        self.folder.mkdir(parents=True, exist_ok=True)
        self.installs = Installs(self.folder / "installs")
        self.kit = _copy_kit(context, preset)
        # A set-up that failed on a tree is tried again by the next command, not by each run.
        self._errors = cast(SetupErrors, context.resources.setdefault("set-ups", {}))
        self.is_partial = False
        """Whether the base's own packages could not be fetched."""

    @cached_property
    def values(self) -> Values:
        """The placeholders that every script has."""
        settings, preset = self._environment.settings, self._preset
        builtin: Values = {
            "packages": self.folder,
            "kit": self.kit,
            "options": settings["options"].split("\n") if "options" in settings else [],
            "date": settings.get("date", ""),
        }
        return {**preset.words, **self.programs.values, **builtin}

    def fetch(self, units: Sequence[str] = ()) -> None:
        """Runs set-up unless it is done. One that takes units runs once for each module."""
        tool, script = self._tool, self._preset.setup
        is_by_module = "{units}" in script or "{module}" in script
        modules = {tool.module(unit): [unit] for unit in units if is_by_module and tool.files(unit)}
        for module, module_units in (modules if is_by_module else {tool.folder: []}).items():
            values: Values = {
                "module": relative(module, tool.folder),
                "units": tool.arguments(module_units),
            }
            for tree, build_digest in zip(self._trees, self._build_digests, strict=True):
                done = self.folder / "done" / digest(build_digest, module)[:16]
                if script and not done.exists() and files_below(module, tree):
                    self._set_up_once(done, tree, values)
                if (error := self._errors.get((done, tree.oid))) and tree is self._trees[0]:
                    raise error
                self.is_partial |= bool(error)

    def _set_up_once(self, done: Path, tree: Tree, values: Values) -> None:
        with lock(self.folder.with_suffix(".lock")):
            if done.exists() or (done, tree.oid) in self._errors:
                return
            try:
                self._set_up(self._tree_for_setup(tree), values)
            except BrokenEnvironment as error:
                self._errors[done, tree.oid] = error
                return
            if tree is self._trees[0] and self._preset.installs:
                checkout, is_installed = self._context.checkout, matcher(self._preset.installs)
                self.installs.save(checkout.folder, filter(is_installed, checkout.untracked()))
            write_atomically(done, b"")

    def _tree_for_setup(self, tree: Tree) -> str:
        """Returns the tree that set-up sees. With `hollow`, its source files are empty."""
        context, preset, folder = self._context, self._preset, self._tool.folder
        oid = apply_rewrites(tree, folder, preset)
        if not preset.hollow:
            return oid
        layout, empty = Layout(context.data, context.config.paths, tree.text), tree.store.write(b"")
        scripts = {posixpath.join(folder, script) for script in scripts_of(preset.setup)}
        code = (path for path in tree if layout.language(path) and layout.role(path) == "source")
        files = {path: tree.entries[path] for path in code if path not in scripts}
        emptied = {path: Entry(entry.mode, empty) for path, entry in files.items() if entry.is_file}
        return tree.store.compose(oid, emptied)

    def _set_up(self, tree: str, values: Values) -> None:
        context, preset = self._context, self._preset
        pool, folder = download_pool(context, preset), context.checkout.folder / self._tool.folder
        context.checkout.show(tree)
        values = {**self.values, **values, "pool": pool, "folder": folder}
        line = shell_command(preset.setup, values)
        access = Access((context.checkout.folder, self.folder, pool), (self.kit,), True)
        with context.sandbox.open(access) as sandbox:
            variables = setup_variables(sandbox, pool) | self.programs.variables(sandbox.variables)
            variables |= {"CI": "true", **self._environment.variables}
            result = sandbox.run(Command(line, folder, variables, context.config.tests.timeout))
        if "No space left on device" in result.output:
            raise DiskFull(context.cache)
        if result.limit:
            message = f"The set-up for {preset.name} took over {result.seconds:.0f} s."
            raise BrokenEnvironment(message, "Raise `timeout` under [tests].", result.output)
        if result.code:
            why = headline(preset.cause(result.output)) or f"it exited with {result.code}"
            message = f"The set-up for {preset.name} failed: {why}."
            raise BrokenEnvironment(message, preset.remedy(result.output), result.output)


def _copy_kit(context: RunnerContext, preset: Preset) -> Path:
    """Copies the files beside the preset to `{kit}`, a folder that a sandbox can read."""
    if not (kit := context.scratch / f"{preset.name}-kit").exists():
        kit.mkdir()
        for name in context.data.names(f"runners/{preset.name}/*"):
            (kit / name.rpartition("/")[2]).write_text(context.data.text(name), encoding="utf-8")
    return kit
