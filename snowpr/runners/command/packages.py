"""Set-up: fetching an environment's third-party packages once, with the network."""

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
from snowpr.runners.command.programs import Programs, as_the_user, pool_of
from snowpr.runners.command.projects import below, declared, relative, rewritten
from snowpr.runners.command.scripts import Values, shell
from snowpr.runners.command.tool import Tool
from snowpr.sandbox import Access, Command
from snowpr.storage.files import lock, write_atomically

Faults = dict[tuple[Path, str], BrokenEnvironment]


class Packages:
    """A folder for each set of build files, so it never holds what only a later commit needs."""

    def __init__(self, context: RunnerContext, environment: Environment, tool: Tool) -> None:
        """`tool` sees the merged tree. No submission has a say in set-up."""
        self._context, self._environment, self._tool = context, environment, tool
        self._preset = preset = tool.preset
        self.programs = Programs(context, tool, environment.tools)
        self._trees = [context.checkout.tree(x) for x in (environment.tree, environment.base) if x]
        self._files = [declared(tree, tool.folder, preset) for tree in self._trees]
        uses = (environment.tools, environment.settings, context.sandbox.image, preset.setup)
        key = digest(tool.folder, self._files, *uses)[:16]
        self.folder = context.cache / preset.name / key
        self.folder.mkdir(parents=True, exist_ok=True)
        self.installs = Installs(self.folder / "installs")
        self.kit = _kit(context, preset)
        # A set-up that failed on a tree is tried again by the next command, not by each run.
        self._faults = cast(Faults, context.kept.setdefault("set-ups", {}))
        self.is_partial = False
        """The base's own packages could not be fetched."""

    @cached_property
    def values(self) -> Values:
        """The placeholders that every script has."""
        settings, preset = self._environment.settings, self._preset
        own: Values = {
            "packages": self.folder,
            "kit": self.kit,
            "options": settings["options"].split("\n") if "options" in settings else [],
            "date": settings.get("date", ""),
        }
        return {**preset.words, **self.programs.values, **own}

    def fetch(self, units: Sequence[str] = ()) -> None:
        """A set-up that takes units is run once for each module."""
        tool, script = self._tool, self._preset.setup
        is_by_module = "{units}" in script or "{module}" in script
        modules = {tool.module(one): [one] for one in units if is_by_module and tool.files(one)}
        for module, own in (modules if is_by_module else {tool.folder: []}).items():
            values: Values = {"module": relative(module, tool.folder), "units": tool.arguments(own)}
            for tree, files in zip(self._trees, self._files, strict=True):
                done = self.folder / "done" / digest(files, module)[:16]
                if script and not done.exists() and below(module, tree):
                    self._once(done, tree, values)
                if (fault := self._faults.get((done, tree.oid))) and tree is self._trees[0]:
                    raise fault
                self.is_partial |= bool(fault)

    def _once(self, done: Path, tree: Tree, values: Values) -> None:
        with lock(self.folder.with_suffix(".lock")):
            if done.exists() or (done, tree.oid) in self._faults:
                return
            try:
                self._set_up(self._as_seen(tree), values)
            except BrokenEnvironment as error:
                self._faults[done, tree.oid] = error
                return
            if tree is self._trees[0] and self._preset.installs:
                checkout, is_kept = self._context.checkout, matcher(self._preset.installs)
                self.installs.keep(checkout.folder, filter(is_kept, checkout.strays()))
            write_atomically(done, b"")

    def _as_seen(self, tree: Tree) -> str:
        context, preset, folder = self._context, self._preset, self._tool.folder
        oid = rewritten(tree, folder, preset)
        if not preset.hollow:
            return oid
        layout, empty = Layout(context.data, context.config.paths, tree.text), tree.store.write(b"")
        scripts = {posixpath.join(folder, one) for one in scripts_of(preset.setup)}
        code = (path for path in tree if layout.language(path) and layout.role(path) == "source")
        files = ((path, tree.entries[path]) for path in code if path not in scripts)
        return tree.store.compose(oid, {k: Entry(v.mode, empty) for k, v in files if v.is_file})

    def _set_up(self, tree: str, values: Values) -> None:
        context, preset = self._context, self._preset
        pool, folder = pool_of(context, preset), context.checkout.folder / self._tool.folder
        context.checkout.show(tree)
        line = shell(preset.setup, {**self.values, **values, "pool": pool, "folder": folder})
        access = Access((context.checkout.folder, self.folder, pool), (self.kit,), True)
        with context.sandbox.open(access) as sandbox:
            variables = as_the_user(sandbox, pool) | self.programs.variables(sandbox.variables)
            variables |= {"CI": "true", **self._environment.variables}
            ended = sandbox.run(Command(line, folder, variables, context.config.tests.timeout))
        if "No space left on device" in ended.output:
            raise DiskFull(context.cache)
        if ended.limit:
            message = f"The set-up for {preset.name} took over {ended.seconds:.0f} s."
            raise BrokenEnvironment(message, "Raise `timeout` under [tests].", ended.output)
        if ended.code:
            why = headline(preset.cause(ended.output)) or f"it exited with {ended.code}"
            message = f"The set-up for {preset.name} failed: {why}."
            raise BrokenEnvironment(message, preset.remedy(ended.output), ended.output)


def _kit(context: RunnerContext, preset: Preset) -> Path:
    """The files beside the preset, where a sandbox can be shown them."""
    if not (kit := context.scratch / f"{preset.name}-kit").exists():
        kit.mkdir()
        for name in context.data.names(f"runners/{preset.name}/*"):
            (kit / name.rpartition("/")[2]).write_text(context.data.text(name), encoding="utf-8")
    return kit
