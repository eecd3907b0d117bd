"""Running a task's targets with `bazel test`, here or on a farm."""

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
from snowpr.runners.bazel.results import Findings, cause, filter_without, findings
from snowpr.runners.bazel.server import Call, Server
from snowpr.runners.services import Services
from snowpr.runners.sources import Locator, Sources
from snowpr.runners.teardown import Ending, Endings, Teardowns, passing_units

_LOG_CHARACTERS = 64_000
_BROKEN_PACKAGE = re.compile(r"(?m)^ERROR: \S*BUILD(\.bazel)?:\d+")


@dataclass(frozen=True)
class Tested:
    """What one `bazel test` gave."""

    run: Run
    endings: Endings
    kinds: Mapping[str, str]
    """The rule class of each target that was started."""


class BazelSession:
    def __init__(self, context: RunnerContext, environment: Environment) -> None:
        self._context = context
        self._store = context.checkout.store
        self._environment = environment
        self._trusted = context.checkout.tree(environment.tree)
        self._services = Services.of(context.config, environment)
        self._server = Server.at(context, self._trusted)
        self._client = Client(context, self._server, self._trusted)
        self._teardowns = Teardowns(context, self._trusted)
        self._sources = Sources(self._store, context.data)
        self._rules: dict[tuple[str, str], list[owners.Rule]] = {}
        self._graphs: dict[str, Graph] = {}
        self._query_log = ""

    def units(self, task_files: TaskFiles) -> list[str]:
        found = owners.hidden_units(
            task_files, lambda packages: self._query(task_files.tree, packages)
        )
        if not found and self._query_log and task_files.tree.oid == self._trusted.oid:
            message = f"Bazel cannot load the tests' packages: {headline(cause(self._query_log))}."
            raise BrokenEnvironment(message, self._client.remedy(self._query_log), self._query_log)
        return found

    def neighbours(self, task_files: TaskFiles) -> list[str]:
        return owners.neighbours(
            task_files, lambda packages: self._query(task_files.tree, packages)
        )

    def all_units(self, tree: Tree) -> list[str]:
        return list(self._graph(tree).tests)

    def dependent_units(self, tree: Tree, paths: Sequence[str]) -> list[str]:
        """Goes by the merged tree's graph, from which a broken BUILD file can hide no test.

        Another tree's graph departs from it only at a changed BUILD or .bzl file, and whatever
        depends on such a file's packages counts as reaching it.
        """
        return self._graph(self._trusted).dependent_units(paths)

    def diagnose(self, run: Run) -> str:
        return self._client.remedy("\n".join([*run.unbuilt.values(), run.log]))

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        if not selection.units:
            return Run(selection=selection)
        shown, settings = self._context.checkout.tree(tree), self._server.settings
        # Before the cases are known, one target may need the whole run's time.
        seconds = ceil(limits.step if selection.cases else limits.run)
        flags = [f"--test_timeout={seconds}", *(settings.control if control else ())]
        variables = {**self._environment.variables, "PYTHONHASHSEED": str(seed)}
        call = Call("test", flags, variables=variables, services=self._services)
        call = replace(call, test_seconds=limits.run)
        if control and not self._context.trusted:
            tested = self._test_control(shown, selection, call)
        else:
            tested = self._test_graded(shown, selection, call, not self._context.trusted)
        kinds = tested.kinds
        unfiltered = [unit for unit in kinds if filter_without(kinds[unit], ()) is None]
        rerun = partial(self._rerun, call, kinds)
        return self._teardowns.checked(tree, tested.run, tested.endings, rerun, unfiltered)

    def check_farm(self) -> str | None:
        return self._client.check_farm()

    def _test_control(self, tree: Tree, selection: Selection, call: Call) -> Tested:
        """A submission has used the output base, and must not escape by having spoilt it."""
        with suppress(BrokenEnvironment):
            tested = self._test_graded(tree, selection, call, is_submitted=False)
            if passing_units(tested.run) == sorted(selection.units):
                return tested
        self._server.reset()
        return self._test_graded(tree, selection, call, is_submitted=False)

    def _test_graded(
        self, tree: Tree, selection: Selection, call: Call, is_submitted: bool
    ) -> Tested:
        """A case that is not graded must not take the graded ones down with it."""
        tested = self._test(tree, selection, call, is_submitted)
        run, endings = tested.run, dict(tested.endings)
        for unit, kind in tested.kinds.items():
            asked = (one for one in selection.cases or () if one.startswith(f"{unit}::"))
            is_short = any(one not in run.by_id for one in asked)
            if is_short and (filtered := _avoiding(call, selection, unit, kind)) != call:
                again = self._test(tree, selection.replace(units=(unit,)), filtered, is_submitted)
                run, endings = _mended(run, again.run), {**endings, **again.endings}
        return replace(tested, run=run, endings=endings)

    def _rerun(
        self, call: Call, kinds: Mapping[str, str], tree: str, selection: Selection, is_fix: bool
    ) -> Endings:
        """One target at a time, since each has a filter of its own."""
        shown, is_submitted = (
            self._context.checkout.tree(tree),
            not (self._context.trusted or is_fix),
        )
        endings: dict[str, Ending] = {}
        for unit in selection.units:
            filtered, own = (
                _avoiding(call, selection, unit, kinds[unit]),
                selection.replace(units=(unit,)),
            )
            endings |= self._test(shown, own, filtered, is_submitted).endings
        return endings

    def _test(self, tree: Tree, selection: Selection, call: Call, is_submitted: bool) -> Tested:
        if is_submitted:
            self._server.forget_fix()
        else:
            self._server.will_build_fix()
        ended, build = self._client.build(tree, selection.units, call, is_submitted)
        fallback = cause(ended.output) or "Bazel did not run it."
        if ended.limit:
            fallback = f"Bazel reached the {ended.limit} limit."
        found: dict[str, Findings] = {}
        for unit in selection.units:
            locator = Locator(self._sources, tree, split(unit)[0])
            found[unit] = findings(unit, build.targets[unit], selection, locator, self._server)
            if not build.targets[unit].attempts:
                # Of a BUILD file with a mistake, the events only say that it lacks the target.
                fault = found[unit].fault
                is_vague = "no such target" in fault and _BROKEN_PACKAGE.search(ended.output)
                found[unit].fault = fault if fault and not is_vague else fallback
        results = (one for each in found.values() for one in each.results.values())
        attempts = [one for unit in selection.units for one in build.targets[unit].attempts]
        logs = [
            self._server.log(one.log)[-_LOG_CHARACTERS // 4 :]
            for one in attempts
            if one.status != "PASSED"
        ]
        run = Run(
            selection=selection,
            results=selection.reported(results),
            unbuilt={unit: one.fault for unit, one in found.items() if one.fault},
            seconds=round(sum(one.seconds for one in attempts), 3),
            longest_step=max((one.seconds for one in attempts), default=0),
            remote_actions=build.remote_actions,
            lost_service=self._services.is_lost(self._server.run_folder),
            log="\n".join([*logs, ended.output])[-_LOG_CHARACTERS:],
        )
        kinds = {x: build.targets[x].kind for x in selection.units if build.targets[x].attempts}
        return Tested(run, {unit: found[unit].ending for unit in kinds}, kinds)

    def _query(self, tree: Tree, packages: Iterable[str]) -> list[owners.Rule]:
        wanted = [(tree.oid, one) for one in dict.fromkeys(packages)]
        if fresh := [key for key in wanted if key not in self._rules]:
            patterns = " + ".join(f'"//{package}:all"' for _, package in fresh)
            ended, output = self._client.query(tree, ["--noimplicit_deps", patterns])
            self._query_log += ended.output if ended.code else ""
            self._rules |= {key: [] for key in fresh}
            for rule in owners.read_rules(output, self._server.settings.gates):
                self._rules.setdefault((tree.oid, split(rule.label)[0]), []).append(rule)
        return [rule for key in wanted for rule in self._rules[key]]

    def _graph(self, tree: Tree) -> Graph:
        if tree.oid not in self._graphs:
            # One package that lacks a download must not hide all the others.
            ended, output = self._client.query(tree, ["--implicit_deps", EVERYTHING], may_lack=True)
            if ended.limit:
                message = f"Bazel reached the {ended.limit} limit while it listed all targets."
                raise BrokenEnvironment(message, self._client.remedy(message), ended.output)
            rules = list(owners.read_rules(output, self._server.settings.gates))
            self._graphs[tree.oid] = Graph(tree, rules, output)
        return self._graphs[tree.oid]


def _avoiding(call: Call, selection: Selection, unit: str, kind: str) -> Call:
    """With a filter for the unit's cases to avoid, if it has any and its rule takes one."""
    others = [case for case in selection.avoid if case.startswith(f"{unit}::")]
    if others and (only := filter_without(kind, others)):
        return replace(call, arguments=[*call.arguments, f"--test_filter={only}"])
    return call


def _mended(run: Run, again: Run) -> Run:
    """With another try at one of its units."""
    [unit] = again.selection.units
    return Run(
        selection=run.selection,
        results=(*(one for one in run.results if one.unit != unit), *again.results),
        unbuilt={name: why for name, why in run.unbuilt.items() if name != unit} | again.unbuilt,
        lost_service=run.lost_service or again.lost_service,
        seconds=run.seconds + again.seconds,
        longest_step=run.longest_step,
        remote_actions=run.remote_actions + again.remote_actions,
        log=(run.log + again.log)[-_LOG_CHARACTERS:],
    )
