"""Runs a task's targets with `bazel test`, on this machine or on a farm."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.records.run import Environment, Limits, Run, Selection, headline
from snowpr.runners import RunnerContext, TaskFiles
from snowpr.runners.bazel import owners
from snowpr.runners.bazel.client import Client
from snowpr.runners.bazel.graph import EVERYTHING, Graph
from snowpr.runners.bazel.labels import split
from snowpr.runners.bazel.results import TargetResults, cause, filter_without, target_results
from snowpr.runners.bazel.server import Call, Server
from snowpr.runners.locator import CaseIndex, CaseLocator
from snowpr.runners.services import Services
from snowpr.runners.teardown import TeardownChecker, UnitReport, UnitReports, passing_units

_LOG_CHARACTERS = 64_000
_BROKEN_PACKAGE = re.compile(r"(?m)^ERROR: \S*BUILD(\.bazel)?:\d+")


@dataclass(frozen=True)
class Invocation:
    """The outcome of one `bazel test`."""

    run: Run
    unit_reports: UnitReports
    kinds: Mapping[str, str]
    """The rule class of each target that was started."""


class BazelSession:
    def __init__(self, context: RunnerContext, environment: Environment) -> None:
        self._context = context
        self._store = context.checkout.store
        self._environment = environment
        self._merged = context.checkout.tree(environment.tree)
        self._services = Services.of(context.config, environment)
        self._server = Server.at(context, self._merged)
        self._client = Client(context, self._server, self._merged)
        self._teardowns = TeardownChecker(context, self._merged)
        self._case_index = CaseIndex(self._store, context.data)
        self._rules: dict[tuple[str, str], list[owners.Rule]] = {}
        self._graphs: dict[str, Graph] = {}
        self._query_log = ""

    def units(self, task_files: TaskFiles) -> list[str]:
        units = owners.hidden_units(task_files, partial(self._query, task_files.tree))
        if not units and self._query_log and task_files.tree.oid == self._merged.oid:
            message = f"Bazel cannot load the tests' packages: {headline(cause(self._query_log))}."
            raise BrokenEnvironment(message, self._client.remedy(self._query_log), self._query_log)
        return units

    def neighbours(self, task_files: TaskFiles) -> list[str]:
        return owners.neighbours(task_files, partial(self._query, task_files.tree))

    def all_units(self, tree: Tree) -> list[str]:
        return list(self._graph(tree).tests)

    def dependent_units(self, tree: Tree, paths: Sequence[str]) -> list[str]:
        """Uses the merged tree's graph, so that a broken BUILD file cannot hide a test.

        Another tree's graph differs from it only at a changed BUILD or .bzl file, and whatever
        depends on such a file's packages counts as depending on the file.
        """
        return self._graph(self._merged).dependent_units(paths)

    def diagnose(self, run: Run) -> str:
        return self._client.remedy("\n".join([*run.unbuilt.values(), run.log]))

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        if not selection.units:
            return Run(selection=selection)
        version, settings = self._context.checkout.tree(tree), self._server.settings
        # Before the cases are known, one target may need the whole run's time.
        seconds = ceil(limits.step if selection.cases else limits.run)
        flags = [f"--test_timeout={seconds}", *(settings.control if control else ())]
        variables = {**self._environment.variables, "PYTHONHASHSEED": str(seed)}
        call = Call("test", flags, variables=variables, services=self._services)
        call = replace(call, test_seconds=limits.run)
        if control and not self._context.trusted:
            invocation = self._test_control(version, selection, call)
        else:
            invocation = self._test_graded(version, selection, call, not self._context.trusted)
        kinds = invocation.kinds
        unfiltered = [unit for unit in kinds if filter_without(kinds[unit], ()) is None]
        rerun = partial(self._rerun, call, kinds)
        return self._teardowns.check(
            tree, invocation.run, invocation.unit_reports, rerun, unfiltered
        )

    def check_farm(self) -> str | None:
        return self._client.check_farm()

    def _test_control(self, tree: Tree, selection: Selection, call: Call) -> Invocation:
        """Runs the real fix, and again from a clean output base if that fails.

        A submission has used the output base, and must gain nothing from having damaged it.
        """
        with suppress(BrokenEnvironment):
            invocation = self._test_graded(tree, selection, call, is_submitted=False)
            if passing_units(invocation.run) == sorted(selection.units):
                return invocation
        self._server.reset()
        return self._test_graded(tree, selection, call, is_submitted=False)

    def _test_graded(
        self, tree: Tree, selection: Selection, call: Call, is_submitted: bool
    ) -> Invocation:
        """Runs a target again without its ungraded cases, if one may have stopped the others."""
        invocation = self._test(tree, selection, call, is_submitted)
        run, unit_reports = invocation.run, dict(invocation.unit_reports)
        for unit, kind in invocation.kinds.items():
            asked = (case for case in selection.cases or () if case.startswith(f"{unit}::"))
            lacks_cases = any(case not in run.by_id for case in asked)
            if lacks_cases and (filtered := _avoiding(call, selection, unit, kind)) != call:
                retry = self._test(tree, selection.replace(units=(unit,)), filtered, is_submitted)
                run = _with_retry(run, retry.run)
                unit_reports = {**unit_reports, **retry.unit_reports}
        return replace(invocation, run=run, unit_reports=unit_reports)

    def _rerun(
        self, call: Call, kinds: Mapping[str, str], tree: str, selection: Selection, is_fix: bool
    ) -> UnitReports:
        """Runs one target at a time, since each has a filter of its own."""
        version = self._context.checkout.tree(tree)
        is_submitted = not (self._context.trusted or is_fix)
        unit_reports: dict[str, UnitReport] = {}
        for unit in selection.units:
            filtered = _avoiding(call, selection, unit, kinds[unit])
            alone = selection.replace(units=(unit,))
            unit_reports |= self._test(version, alone, filtered, is_submitted).unit_reports
        return unit_reports

    def _test(self, tree: Tree, selection: Selection, call: Call, is_submitted: bool) -> Invocation:
        if is_submitted:
            self._server.forget_fix()
        else:
            self._server.will_build_fix()
        result, build = self._client.build(tree, selection.units, call, is_submitted)
        fallback = cause(result.output) or "Bazel did not run it."
        if result.limit:
            fallback = f"Bazel reached the {result.limit} limit."
        targets = {unit: build.targets[unit] for unit in selection.units}
        by_unit: dict[str, TargetResults] = {}
        for unit, target in targets.items():
            locator = CaseLocator(self._case_index, tree, split(unit)[0])
            by_unit[unit] = target_results(unit, target, selection, locator, self._server)
            if not target.processes:
                # For a BUILD file with a mistake, the events only say that it lacks the target.
                fault = by_unit[unit].fault
                is_vague = "no such target" in fault and _BROKEN_PACKAGE.search(result.output)
                by_unit[unit].fault = fault if fault and not is_vague else fallback
        cases = (case for gathered in by_unit.values() for case in gathered.results.values())
        processes = [process for unit in selection.units for process in targets[unit].processes]
        logs = [
            self._server.log(process.log)[-_LOG_CHARACTERS // 4 :]
            for process in processes
            if process.status != "PASSED"
        ]
        run = Run(
            selection=selection,
            results=selection.reported(cases),
            unbuilt={unit: by_unit[unit].fault for unit in by_unit if by_unit[unit].fault},
            seconds=round(sum(process.seconds for process in processes), 3),
            longest_step=max((process.seconds for process in processes), default=0),
            remote_actions=build.remote_actions,
            lost_service=self._services.is_lost(self._server.run_folder),
            log="\n".join([*logs, result.output])[-_LOG_CHARACTERS:],
        )
        kinds = {unit: target.kind for unit, target in targets.items() if target.processes}
        return Invocation(run, {unit: by_unit[unit].unit_report for unit in kinds}, kinds)

    def _query(self, tree: Tree, packages: Iterable[str]) -> list[owners.Rule]:
        wanted = [(tree.oid, package) for package in dict.fromkeys(packages)]
        if unknown := [key for key in wanted if key not in self._rules]:
            patterns = " + ".join(f'"//{package}:all"' for _, package in unknown)
            result, output = self._client.query(tree, ["--noimplicit_deps", patterns])
            self._query_log += result.output if result.code else ""
            self._rules |= {key: [] for key in unknown}
            for rule in owners.read_rules(output, self._server.settings.gates):
                self._rules.setdefault((tree.oid, split(rule.label)[0]), []).append(rule)
        return [rule for key in wanted for rule in self._rules[key]]

    def _graph(self, tree: Tree) -> Graph:
        if tree.oid not in self._graphs:
            # One package that lacks a download must not hide all the others.
            query = ["--implicit_deps", EVERYTHING]
            result, output = self._client.query(tree, query, tolerate_missing=True)
            if result.limit:
                message = f"Bazel reached the {result.limit} limit while it listed all targets."
                raise BrokenEnvironment(message, self._client.remedy(message), result.output)
            rules = list(owners.read_rules(output, self._server.settings.gates))
            self._graphs[tree.oid] = Graph(tree, rules, output)
        return self._graphs[tree.oid]


def _avoiding(call: Call, selection: Selection, unit: str, kind: str) -> Call:
    """Adds a filter for the unit's cases to avoid, if it has any and its rule takes one."""
    others = [case for case in selection.avoid if case.startswith(f"{unit}::")]
    if others and (only := filter_without(kind, others)):
        return replace(call, arguments=[*call.arguments, f"--test_filter={only}"])
    return call


def _with_retry(run: Run, retry: Run) -> Run:
    """Returns the run with the results of a second try at one of its units."""
    [unit] = retry.selection.units
    return Run(
        selection=run.selection,
        results=(*(case for case in run.results if case.unit != unit), *retry.results),
        unbuilt={name: why for name, why in run.unbuilt.items() if name != unit} | retry.unbuilt,
        lost_service=run.lost_service or retry.lost_service,
        seconds=run.seconds + retry.seconds,
        longest_step=run.longest_step,
        remote_actions=run.remote_actions + retry.remote_actions,
        log=(run.log + retry.log)[-_LOG_CHARACTERS:],
    )
