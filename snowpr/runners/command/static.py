"""Runs the static checks of a preset's project, with the programs and packages of its tests."""

import shlex
from collections.abc import Sequence
from datetime import datetime

from snowpr.git.store import Tree
from snowpr.records.run import Environment
from snowpr.records.static import StaticCheck
from snowpr.records.suite import Suite
from snowpr.runners import RunnerContext
from snowpr.runners.command.build_checkout import BuildCheckout
from snowpr.runners.command.packages import Packages
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.projects import apply_rewrites, matching
from snowpr.runners.command.scripts import WHOLE_PROJECT, Values
from snowpr.runners.command.session import tool_class
from snowpr.runners.static import with_output
from snowpr.runners.static.tools import StaticTool, tool_named
from snowpr.sandbox import Exit
from snowpr.storage.data import DataFiles

# Where set-up installs a project's own programs.
_PATH = "PATH=$PWD/node_modules/.bin:{folder}/node_modules/.bin:{folder}/.venv/bin:$PATH"


class CommandChecker:
    def __init__(self, context: RunnerContext, environment: Environment, preset: Preset) -> None:
        self._context, self._environment, self._preset = context, environment, preset

    def folders(self) -> Sequence[str]:
        return [self._environment.folder]

    def packages(self, tool: StaticTool, tree: Tree, date: datetime) -> tuple[str, ...]:
        """Needs none, since the set-up for the tests has installed all that there is."""
        return ()

    def run(self, check: StaticCheck, tool: StaticTool, tree: Tree, control: bool) -> Exit:
        context, environment, preset = self._context, self._environment, self._preset
        new_tool, merged = tool_class(preset), context.checkout.tree(environment.tree)
        packages = Packages(context, environment, new_tool(preset, merged, environment.folder))
        packages.fetch(_files_to_fetch(merged, check, tool))
        # Only a `script` runs without the build's own checks. The project's command needs them.
        if tool.script:
            tree = context.checkout.tree(apply_rewrites(tree, environment.folder, preset))
        checkout = BuildCheckout.shared(context, f"{preset.name}-{'fix' if control else 'other'}")
        checkout.show(new_tool(preset, tree, environment.folder), packages, environment)
        steps = (
            f"(\n:\n{environment.settings.get('build', '')}\n) || exit",
            "cd {place} || exit",
            _PATH,
            *(f"export {name}={shlex.quote(text)}" for name, text in tool.variables.items()),
            f"(\n:\n{tool.before}\n) >/dev/null 2>&1",
            f"(\n{tool.script or 'sh -c {check}'}\n) >{{report}} 2>&1",
        )
        values: Values = {"place": checkout.top / check.folder, "check": check.command}
        result = checkout.run("\n".join(steps), {**values, **WHOLE_PROJECT}, check.limit)
        return with_output(result, checkout.report, checkout.top)


def static_launchers(
    data: DataFiles, suite: Suite, packages: Packages, tree: Tree
) -> dict[str, str]:
    """Returns the script with which an agent starts each tool, and fetches what those need."""
    launchers = {}
    for check in suite.static_checks:
        tool = tool_named(data, check.name)
        packages.fetch(_files_to_fetch(tree, check, tool))
        launchers[tool.program] = tool.script or f'{_PATH}\nexec {tool.program} "$@"'
    return launchers


def _files_to_fetch(tree: Tree, check: StaticCheck, tool: StaticTool) -> list[str]:
    return matching(tree, check.folder, tool.fetches)[:1]
