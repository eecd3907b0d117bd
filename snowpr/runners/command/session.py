"""A preset's environment at a site."""

from functools import lru_cache, partial
from pathlib import PurePosixPath
from pkgutil import resolve_name

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.layout import Layout
from snowpr.records.run import Environment, Limits, Run, Selection, headline
from snowpr.runners import RunnerContext, TaskFiles
from snowpr.runners.command.lanes import Lane
from snowpr.runners.command.packages import Packages
from snowpr.runners.command.preset import Preset
from snowpr.runners.command.projects import rewritten
from snowpr.runners.command.running import Running
from snowpr.runners.command.tool import Tool
from snowpr.runners.nearness import distance, users
from snowpr.runners.services import Services
from snowpr.runners.sources import Sources
from snowpr.runners.teardown import Endings, Teardowns

_KEPT_TOOLS = 4


def tool_class(preset: Preset) -> type[Tool]:
    found: type[Tool] = resolve_name(preset.tool)
    return found


class CommandSession:
    def __init__(self, context: RunnerContext, environment: Environment, preset: Preset) -> None:
        self._context, self._environment, self._preset = context, environment, preset
        self._store = context.checkout.store
        self._services = Services.of(context.config, environment)
        self._sources = Sources(self._store, context.data)
        merged = context.checkout.tree(environment.tree)
        self._layout = Layout(context.data, context.config.paths, merged.text)
        self._tool = lru_cache(_KEPT_TOOLS)(self._tool_for)
        self._teardowns = Teardowns(context, merged)
        self._listing_log = ""
        self.packages = Packages(context, environment, self._view(merged))
        self.packages.fetch()

    def units(self, task_files: TaskFiles) -> list[str]:
        tool = self._tool(task_files.tree.oid, self._lane(task_files.tree.oid))
        usual = {path for files in tool.units.values() for path in files}
        owned = [*task_files.case_files, *(path for path in task_files.hidden if path in usual)]
        support = [path for path in (*task_files.case_files, *task_files.data) if path not in usual]
        tests = usual.intersection([*task_files.test_side, *task_files.hidden])
        owned += [user for path in support for user in users(task_files, path, tests)]
        found = sorted({unit for path in owned for unit in tool.owners(path)})
        if not found and self._listing_log and task_files.tree.oid == self._environment.tree:
            log = self._listing_log
            message = f"{self._preset.name} cannot load the project: {self._cause(log)}."
            raise BrokenEnvironment(message, self._preset.remedy(log), log)
        return found

    def neighbours(self, task_files: TaskFiles) -> list[str]:
        """Those named after a fixed file come first, then those nearest the hidden tests."""
        tool = self._tool(task_files.tree.oid, self._lane(task_files.tree.oid))
        fixed = [PurePosixPath(path).stem.lower() for path in task_files.fixed]
        tests = {*task_files.test_side, *task_files.fixed}

        def rank(unit: str) -> tuple[bool, int]:
            stem = PurePosixPath(unit).stem.lower()
            steps = min(distance(path, task_files.hidden) for path in tool.units[unit])
            return not any(one in stem for one in fixed), steps

        return sorted((k for k, files in tool.units.items() if tests.intersection(files)), key=rank)

    def diagnose(self, run: Run) -> str:
        return self._preset.remedy("\n".join([*run.unbuilt.values(), run.log]))

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        if not selection.units:
            return Run(selection=selection)
        context, lane = self._context, self._lane(tree, control)
        self.packages.fetch(selection.units)
        tool = self._tool(tree, lane)
        if not tool.units and self._listing_log:
            # It may have been the machine's doing, so the next run lists them again.
            self._tool.cache_clear()
            why = f"{self._cause(self._listing_log)}\n{self._listing_log}"
            return Run(selection=selection, unbuilt=dict.fromkeys(selection.units, why), log=why)
        running = self._running(tool, lane, selection, limits, seed)
        run = running.run()
        # A submission that asks for other packages has itself to blame, unless ours are lacking.
        if self._preset.offline and (context.trusted or self.packages.is_partial):
            for why in filter(self._preset.offline.search, run.unbuilt.values()):
                message = f"The set-up did not fetch all that the tests need: {headline(why)}."
                raise BrokenEnvironment(message, "Check the network, and `setup`.", run.log)

        def rerun(tree: str, selection: Selection, is_fix: bool) -> Endings:
            lane = self._lane(tree, is_fix)
            return self._running(self._tool(tree, lane), lane, selection, limits, seed).rerun()

        unfiltered = () if "{avoid}" in self._preset.command else selection.units
        return self._teardowns.checked(tree, run, running.endings, rerun, unfiltered)

    def _running(
        self, tool: Tool, lane: Lane, selection: Selection, limits: Limits, seed: int
    ) -> Running:
        lane.show(tool, self.packages, self._environment)
        parts = (tool, lane, self._sources, self._services)
        return Running(*parts, selection, limits, self._context.config.tests.timeout, seed)

    def _lane(self, tree: str, control: bool = False) -> Lane:
        """In validation the real fix keeps its build output while other trees come and go.

        In a trial it has a lane to itself, which a submission can neither read nor poison.
        """
        is_fix = control
        if self._context.trusted:
            edits = self._store.diff(self._environment.tree, tree)
            is_fix = all(self._layout.role(one.path) == "test" for one in edits)
        return Lane.at(self._context, f"{self._preset.name}-{'fix' if is_fix else 'other'}")

    def _tool_for(self, oid: str, lane: Lane) -> Tool:
        tree = self._context.checkout.tree
        tool = self._view(tree(rewritten(tree(oid), self._environment.folder, self._preset)))
        tool.listing = partial(self._listing, tool, lane)
        return tool

    def _view(self, tree: Tree) -> Tool:
        return tool_class(self._preset)(self._preset, tree, self._environment.folder)

    def _listing(self, tool: Tool, lane: Lane) -> str:
        lane.show(tool, self.packages, self._environment)
        ended = lane.run(self._preset.listing, {}, self._context.config.tests.timeout)
        self._listing_log = ended.output if ended.code else ""
        text = "".join(one.read_text(errors="replace") for one in lane.reports())
        return "" if ended.code else text.replace(f"{lane.top}/", "")

    def _cause(self, log: str) -> str:
        return headline(self._preset.cause(log))
