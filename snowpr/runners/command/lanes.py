"""A checkout with its build output and its sandbox."""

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
from snowpr.runners.command.projects import declared
from snowpr.runners.command.scripts import Values, filled, shell
from snowpr.runners.command.tool import Tool
from snowpr.runners.services import Services
from snowpr.sandbox import Access, Command, Exit, Phase
from snowpr.storage.files import empty_folder, remove_folder


class Lane:
    """It outlives a session, and builds only what differs from the last tree that it had."""

    def __init__(self, context: RunnerContext, folder: Path) -> None:
        self._context = context
        self._output, self.run_folder = folder / "output", folder / "run"
        for one in (self._output, self.run_folder):
            one.mkdir(parents=True)
        self._checkout = Checkout(context.checkout.store, folder / "tree")
        self.top = self._checkout.folder
        self.report = self.run_folder / "report"
        self._closing = context.closing.enter_context(ExitStack())
        self._key = self._shown = ""

    @classmethod
    def at(cls, context: RunnerContext, name: str) -> "Lane":
        if name not in context.kept:
            context.kept[name] = cls(context, context.scratch / name)
        return cast(Lane, context.kept[name])

    def show(self, tool: Tool, packages: Packages, environment: Environment) -> None:
        """With other build files or settings it starts afresh, since tools cache those too."""
        self._tool, self._packages, self._environment = tool, packages, environment
        tree, preset = tool.tree, tool.preset
        key = digest(packages.folder, environment.variables, declared(tree, tool.folder, preset))
        if key != self._key:
            self._reset()
        else:
            paths = packages.installs.listing.paths
            installs = ("/" + re.sub(r"[][*?\\]", r"\\\g<0>", one) for one in paths)
            self._checkout.show(tree.oid, [*preset.keep, *installs])
            changed = [one.path for one in self._checkout.store.diff(self._shown, tree.oid)]
            for path in tool.stale(changed):
                if (place := self.top / path).resolve() == place:
                    remove_folder(place)
            packages.installs.place(self.top)
        self._key, self._shown = key, tree.oid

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
        own = {"folder": folder, "output": self._output, "report": self.report, "home": home}
        values = {**self._packages.values, **own, "tree": self._shown, **values}
        variables = {"HOME": str(home), "TMPDIR": str(temporary), "LANG": "C.UTF-8", "TZ": "UTC"}
        variables |= {"CI": "true", "NO_COLOR": "1", "PYTHONHASHSEED": str(seed)}
        variables |= self._packages.programs.variables(self._sandbox.variables)
        variables |= {name: filled(text, values) for name, text in preset.variables.items()}
        variables |= self._environment.variables
        command = Command(shell(script, values), folder, variables, timeout, phase=phase)
        command = replace(command, lingers=preset.lingers)
        ended = (services or Services({})).around(self._sandbox, self.run_folder, command)
        if ended.limit and phase and ended.phase_seconds is None:
            # A build that was killed may have left half a file.
            self._key = ""
        return ended

    def reports(self) -> Iterator[Path]:
        """Only plain files of this lane: the tests could leave a link to any of the user's."""
        pattern, folder = self._tool.preset.report, self.top / self._tool.folder
        found = sorted(folder.glob(pattern)) if pattern else [self.report]
        return (one for one in found if one.resolve() == one and one.is_file())

    def _reset(self) -> None:
        context, packages, preset = self._context, self._packages, self._tool.preset
        self._key = ""
        self._closing.close()
        empty_folder(self._output)
        self._checkout.show(self._tool.tree.oid)
        packages.installs.place(self.top)
        readable = (packages.folder, packages.kit, *packages.programs.readable)
        access = Access((self.top, self._output, self.run_folder), readable)
        self._sandbox = self._closing.enter_context(context.sandbox.open(access))
        if (
            preset.prepare
            and (ended := self.run(preset.prepare, {}, context.config.tests.timeout)).code
        ):
            message = f"The build folder cannot be prepared: {headline(ended.output)}."
            raise BrokenEnvironment(message, f"Delete {packages.folder}.", ended.output)
