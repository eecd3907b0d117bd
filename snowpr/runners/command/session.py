"""The session of a `CommandRunner`."""

from functools import lru_cache, partial
from pathlib import PurePosixPath
from pkgutil import resolve_name

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.layout import Layout
from snowpr.records.run import Environment, Limits, Run, Selection, headline
from snowpr.runners import RunnerContext, TaskFiles
from snowpr.runners.command.build_checkout import BuildCheckout
from snowpr.runners.command.execution import Execution
from snowpr.runners.command.packages import Packages
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.projects import apply_rewrites
from snowpr.runners.command.tool import Tool
from snowpr.runners.locator import CaseIndex
from snowpr.runners.proximity import distance, likely_users
from snowpr.runners.services import Services
from snowpr.runners.teardown import TeardownChecker, UnitReports

_CACHED_TOOLS = 4


def tool_class(preset: Preset) -> type[Tool]:
    """Imports the class that the preset's `tool` names."""
    cls: type[Tool] = resolve_name(preset.tool)
    return cls


class CommandSession:
    def __init__(self, context: RunnerContext, environment: Environment, preset: Preset) -> None:
        self._context, self._environment, self._preset = context, environment, preset
        self._store = context.checkout.store
        self._services = Services.of(context.config, environment)
        self._case_index = CaseIndex(self._store, context.data)
        merged = context.checkout.tree(environment.tree)
        self._layout = Layout(context.data, context.config.paths, merged.text)
        self._tool = lru_cache(_CACHED_TOOLS)(self._tool_for)
        self._teardowns = TeardownChecker(context, merged)
        self._listing_log = ""
        self.packages = Packages(context, environment, self._new_tool(merged))
        self.packages.fetch()

    def units(self, task_files: TaskFiles) -> list[str]:
        tool = self._tool(task_files.tree.oid, self._checkout(task_files.tree.oid))
        unit_files = {path for files in tool.units.values() for path in files}
        case_files = task_files.case_files
        to_run = [*case_files, *(path for path in task_files.hidden if path in unit_files)]
        support = [path for path in (*case_files, *task_files.data) if path not in unit_files]
        tests = unit_files.intersection([*task_files.test_side, *task_files.hidden])
        to_run += [user for path in support for user in likely_users(task_files, path, tests)]
        units = sorted({unit for path in to_run for unit in tool.owners(path)})
        if not units and self._listing_log and task_files.tree.oid == self._environment.tree:
            log = self._listing_log
            message = f"{self._preset.name} cannot load the project: {self._cause(log)}."
            raise BrokenEnvironment(message, self._preset.remedy(log), log)
        return units

    def neighbours(self, task_files: TaskFiles) -> list[str]:
        """Puts those named after a file of the fix first, then those nearest the hidden tests."""
        tool = self._tool(task_files.tree.oid, self._checkout(task_files.tree.oid))
        fixed = [PurePosixPath(path).stem.lower() for path in task_files.fixed]
        tests = {*task_files.test_side, *task_files.fixed}

        def rank(unit: str) -> tuple[bool, int]:
            stem = PurePosixPath(unit).stem.lower()
            steps = min(distance(path, task_files.hidden) for path in tool.units[unit])
            return not any(name in stem for name in fixed), steps

        units = (unit for unit, files in tool.units.items() if tests.intersection(files))
        return sorted(units, key=rank)

    def diagnose(self, run: Run) -> str:
        return self._preset.remedy("\n".join([*run.unbuilt.values(), run.log]))

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        if not selection.units:
            return Run(selection=selection)
        context, checkout = self._context, self._checkout(tree, control)
        self.packages.fetch(selection.units)
        tool = self._tool(tree, checkout)
        if not tool.units and self._listing_log:
            # The machine may have been at fault, so the next run lists them again.
            self._tool.cache_clear()
            why = f"{self._cause(self._listing_log)}\n{self._listing_log}"
            return Run(selection=selection, unbuilt=dict.fromkeys(selection.units, why), log=why)
        execution = self._execution(tool, checkout, selection, limits, seed)
        run = execution.run()
        # A submission that needs other packages fails, unless our own set-up was incomplete.
        if self._preset.offline and (context.trusted or self.packages.is_partial):
            for why in filter(self._preset.offline.search, run.unbuilt.values()):
                message = f"The set-up did not fetch all that the tests need: {headline(why)}."
                raise BrokenEnvironment(message, "Check the network, and `setup`.", run.log)

        def rerun(tree: str, selection: Selection, is_fix: bool) -> UnitReports:
            checkout = self._checkout(tree, is_fix)
            tool = self._tool(tree, checkout)
            return self._execution(tool, checkout, selection, limits, seed).rerun()

        unfiltered = () if "{avoid}" in self._preset.command else selection.units
        return self._teardowns.check(tree, run, execution.unit_reports, rerun, unfiltered)

    def _execution(
        self, tool: Tool, checkout: BuildCheckout, selection: Selection, limits: Limits, seed: int
    ) -> Execution:
        checkout.show(tool, self.packages, self._environment)
        parts = (tool, checkout, self._case_index, self._services)
        return Execution(*parts, selection, limits, self._context.config.tests.timeout, seed)

    def _checkout(self, tree: str, control: bool = False) -> BuildCheckout:
        """Chooses between two checkouts: one for the real fix, and one for all other trees.

        So in validation the fix keeps its build output while other trees come and go. In a trial,
        a submission can neither read nor poison that output.
        """
        is_fix = control
        if self._context.trusted:
            edits = self._store.diff(self._environment.tree, tree)
            is_fix = all(self._layout.role(edit.path) == "test" for edit in edits)
        name = f"{self._preset.name}-{'fix' if is_fix else 'other'}"
        return BuildCheckout.shared(self._context, name)

    def _tool_for(self, oid: str, checkout: BuildCheckout) -> Tool:
        tree = self._context.checkout.tree(oid)
        rewritten = apply_rewrites(tree, self._environment.folder, self._preset)
        tool = self._new_tool(self._context.checkout.tree(rewritten))
        tool.listing = partial(self._listing, tool, checkout)
        return tool

    def _new_tool(self, tree: Tree) -> Tool:
        return tool_class(self._preset)(self._preset, tree, self._environment.folder)

    def _listing(self, tool: Tool, checkout: BuildCheckout) -> str:
        checkout.show(tool, self.packages, self._environment)
        result = checkout.run(self._preset.listing, {}, self._context.config.tests.timeout)
        self._listing_log = result.output if result.code else ""
        text = "".join(path.read_text(errors="replace") for path in checkout.reports())
        return "" if result.code else text.replace(f"{checkout.top}/", "")

    def _cause(self, log: str) -> str:
        return headline(self._preset.cause(log))
