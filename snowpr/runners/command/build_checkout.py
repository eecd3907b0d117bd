"""A checkout with its own build output and sandbox, which is reused from run to run."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import cast

from snowpr.errors import BrokenEnvironment
from snowpr.git.checkout import Checkout
from snowpr.records.base import digest
from snowpr.records.run import Environment, headline
from snowpr.runners import RunnerContext
from snowpr.runners.command.packages import Packages
from snowpr.runners.command.projects import build_files_digest
from snowpr.runners.command.scripts import Values, expand_text, shell_command
from snowpr.runners.command.tool import Tool
from snowpr.runners.services import Services
from snowpr.sandbox import Access, Command, Exit, Phase
from snowpr.storage.files import empty_folder, remove_folder


class BuildCheckout:
    """It outlives a session, so that a tool builds only what differs from the previous tree."""

    def __init__(self, context: RunnerContext, folder: Path) -> None:
        self._context = context
        self._output, self.run_folder = folder / "output", folder / "run"
        for subfolder in (self._output, self.run_folder):
            subfolder.mkdir(parents=True)
        self._checkout = Checkout(context.checkout.store, folder / "tree")
        self.top = self._checkout.folder
        self.report = self.run_folder / "report"
        self._closing = context.closing.enter_context(ExitStack())
        self._key = self._tree_id = ""

    @classmethod
    def shared(cls, context: RunnerContext, name: str) -> "BuildCheckout":
        """Returns the context's checkout of this name, which is made on first use."""
        if name not in context.resources:
            context.resources[name] = cls(context, context.scratch / name)
        return cast(BuildCheckout, context.resources[name])

    def show(self, tool: Tool, packages: Packages, environment: Environment) -> None:
        """Checks out the tool's tree.

        If the build files or settings differ from before, it drops the build output, since tools
        cache those too.
        """
        self._tool, self._packages, self._environment = tool, packages, environment
        tree, preset = tool.tree, tool.preset
        build_files = build_files_digest(tree, tool.folder, preset)
        key = digest(packages.folder, environment.variables, build_files)
        if key != self._key:
            self._reset()
        else:
            paths = packages.installs.listing.paths
            installs = ("/" + re.sub(r"[][*?\\]", r"\\\g<0>", path) for path in paths)
            self._checkout.show(tree.oid, [*preset.keep, *installs])
            changed = [edit.path for edit in self._checkout.store.diff(self._tree_id, tree.oid)]
            for path in tool.stale_output(changed):
                if (stale := self.top / path).resolve() == stale:
                    remove_folder(stale)
            packages.installs.copy_into(self.top)
        self._key, self._tree_id = key, tree.oid

    def run(
        self,
        script: str,
        values: Values,
        timeout: float,
        phase: Phase | None = None,
        services: Services | None = None,
        seed: int = 0,
    ) -> Exit:
        preset, folder = self._tool.preset, self.top / self._tool.folder
        empty_folder(self.run_folder)
        for old in self.reports():
            old.unlink()
        home, temporary = self.run_folder / "home", self.run_folder / "tmp"
        home.mkdir()
        temporary.mkdir()
        paths = {"folder": folder, "output": self._output, "report": self.report, "home": home}
        values = {**self._packages.values, **paths, "tree": self._tree_id, **values}
        variables = {"HOME": str(home), "TMPDIR": str(temporary), "LANG": "C.UTF-8", "TZ": "UTC"}
        variables |= {"CI": "true", "NO_COLOR": "1", "PYTHONHASHSEED": str(seed)}
        variables |= self._packages.programs.variables(self._sandbox.variables)
        variables |= {name: expand_text(text, values) for name, text in preset.variables.items()}
        variables |= self._environment.variables
        command = Command(shell_command(script, values), folder, variables, timeout, phase=phase)
        command = replace(command, lingers=preset.lingers)
        result = (services or Services({})).run_command(self._sandbox, self.run_folder, command)
        if result.limit and phase and result.phase_seconds is None:
            # A build that was killed may have left half a file.
            self._key = ""
        return result

    def reports(self) -> Iterator[Path]:
        """Returns the report files. Links are left out: they could lead to any of the user's."""
        pattern, folder = self._tool.preset.report, self.top / self._tool.folder
        paths = sorted(folder.glob(pattern)) if pattern else [self.report]
        return (path for path in paths if path.resolve() == path and path.is_file())

    def _reset(self) -> None:
        context, packages, preset = self._context, self._packages, self._tool.preset
        self._key = ""
        self._closing.close()
        empty_folder(self._output)
        self._checkout.show(self._tool.tree.oid)
        packages.installs.copy_into(self.top)
        readable = (packages.folder, packages.kit, *packages.programs.readable)
        access = Access((self.top, self._output, self.run_folder), readable)
        self._sandbox = self._closing.enter_context(context.sandbox.open(access))
        if preset.prepare:
            result = self.run(preset.prepare, {}, context.config.tests.timeout)
            if result.code:
                message = f"The build folder cannot be prepared: {headline(result.output)}."
                raise BrokenEnvironment(message, f"Delete {packages.folder}.", result.output)
