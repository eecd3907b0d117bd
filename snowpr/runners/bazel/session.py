"""Running a task's targets with `bazel test`, here or on a farm."""

import re
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil

from snowpr.errors import BrokenEnvironment, DiskFull
from snowpr.git.store import Tree
from snowpr.records.run import Environment, Limits, Run, Selection, headline
from snowpr.runners import Focus, Site
from snowpr.runners.bazel import owners
from snowpr.runners.bazel.events import Build, Target, read_events
from snowpr.runners.bazel.graph import EVERYTHING, Graph
from snowpr.runners.bazel.labels import split
from snowpr.runners.bazel.project import labels_added
from snowpr.runners.bazel.results import Findings, cause, filter_without, findings
from snowpr.runners.bazel.server import Call, Server
from snowpr.runners.services import Services
from snowpr.runners.sources import Locator, Sources
from snowpr.sandbox import Exit

# Success, a failed build, failed tests, no tests, a failed query, a failed dependency.
_EXITS_OF_THE_CODE = (0, 1, 3, 4, 7, 48)
_EXITS_OF_THE_FARM = (34, 39)
_NO_VERDICT = ("REMOTE_FAILURE", "INCOMPLETE", "TOOL_HALTED_BEFORE_TESTING")
_PAUSE_SECONDS = 2
_LOG_CHARACTERS = 64_000
_BROKEN_PACKAGE = re.compile(r"(?m)^ERROR: \S*BUILD(\.bazel)?:\d+")
_PROBE = "snowpr_probe"


class BazelSession:
    def __init__(self, site: Site, environment: Environment) -> None:
        self._site = site
        self._store = site.checkout.store
        self._environment = environment
        self._trusted = site.checkout.tree(environment.tree)
        self._services = Services.of(site.config, environment)
        self._server = Server.at(site, self._trusted)
        self._sources = Sources(self._store, site.data)
        self._rules: dict[tuple[str, str], list[owners.Rule]] = {}
        self._graphs: dict[str, Graph] = {}
        self._query_log = ""

    def units(self, focus: Focus) -> list[str]:
        found = owners.hidden_units(focus, lambda packages: self._query(focus.tree, packages))
        if not found and self._query_log and focus.tree.oid == self._trusted.oid:
            message = f"Bazel cannot load the tests' packages: {headline(cause(self._query_log))}."
            raise BrokenEnvironment(message, self._remedy(self._query_log), self._query_log)
        return found

    def neighbours(self, focus: Focus) -> list[str]:
        return owners.neighbours(focus, lambda packages: self._query(focus.tree, packages))

    def all_units(self, tree: Tree) -> list[str]:
        return list(self._graph(tree).tests)

    def reaching(self, tree: Tree, paths: Sequence[str]) -> list[str]:
        """Goes by the merged tree's graph, from which a broken BUILD file can hide no test.

        Another tree's graph departs from it only at a changed BUILD or .bzl file, and whatever
        depends on such a file's packages counts as reaching it.
        """
        return self._graph(self._trusted).reaching(paths)

    def diagnose(self, run: Run) -> str:
        return self._remedy("\n".join([*run.unbuilt.values(), run.log]))

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        if not selection.units:
            return Run(selection=selection)
        shown, settings = self._site.checkout.tree(tree), self._server.settings
        # Before the cases are known, one target may need the whole run's time.
        seconds = ceil(limits.step if selection.cases else limits.run)
        flags = [f"--test_timeout={seconds}", *(settings.control if control else ())]
        variables = {**self._environment.variables, "PYTHONHASHSEED": str(seed)}
        call = Call("test", flags, variables=variables, services=self._services)
        call = replace(call, test_seconds=limits.run)
        run, targets = self._test(shown, selection, call)
        for unit in selection.units:
            # A case that is not graded must not take the graded ones down with it.
            asked = (one for one in selection.cases or () if one.startswith(f"{unit}::"))
            others = [one for one in selection.avoid if one.startswith(f"{unit}::")]
            is_short = targets[unit].attempts and any(one not in run.by_id for one in asked)
            if others and is_short and (only := filter_without(targets[unit].kind, others)):
                filtered = replace(call, arguments=[*flags, f"--test_filter={only}"])
                run = _mended(run, self._test(shown, selection.replace(units=(unit,)), filtered)[0])
        return run

    def prove_farm(self) -> str | None:
        if not (farm := self._site.config.bazel.remote_executor):
            return None
        files = {
            f"{_PROBE}/{name}": self._site.data.text(f"build_farm/probe/{name}.txt").encode()
            for name in ("BUILD", "probe.bzl")
        }
        # No cache has an action with this input.
        files[f"{_PROBE}/nonce"] = secrets.token_hex().encode()
        tree = self._store.tree(self._store.with_files(self._trusted.oid, files))
        ended, build = self._build(tree, [f"//{_PROBE}"], Call("build"))
        if ended.code or not build.remote_actions:
            said = headline(cause(ended.output)) if ended.code else "Bazel ran it on this machine"
            message = f"The farm at {farm} did not execute a tiny action: {said}."
            raise BrokenEnvironment(message, "Check its workers, and [bazel].", ended.output)
        return f"{farm} executed a tiny action."

    def _test(self, tree: Tree, selection: Selection, call: Call) -> tuple[Run, dict[str, Target]]:
        ended, build = self._build(tree, selection.units, call)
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
        return run, build.targets

    def _build(self, tree: Tree, labels: Sequence[str], call: Call) -> tuple[Exit, Build]:
        """Tries twice. A failure of Bazel or the farm says nothing about the code, so it raises."""
        server, config = self._server, self._site.config
        # Always all of them, and by name alone: a flag that changes costs Bazel its analysis.
        names = {*call.variables, *(name for one in config.services.values() for name in one.env)}
        plain, ours = config.bazel.plain_flags, server.settings
        flags = [one for one in config.bazel.flags if one not in plain]
        flags += [*ours.apart, *ours.defaults, *plain, *ours.always]
        flags += [*(f"--test_env={name}" for name in sorted(names)), *call.arguments]
        flags += server.settings.services if call.services.named else ()
        more = () if self._site.trusted else labels_added(self._trusted, tree)
        fetch = Call(call.command, [*flags, "--nobuild", "--", *labels, *more])
        events = server.run_folder / "events"
        if remote := bool(config.bazel.remote_executor):
            flags += ["--config=snowpr", *server.settings.remote]
        flags += [f"--build_event_json_file={events}", "--", *labels]
        call = replace(call, arguments=flags, remote=remote)
        for is_last in (False, True):
            ended = self._fetching(tree, call, fetch)
            build = read_events(server.read(events))
            if not (fault := self._fault(ended, build)):
                break
            server.stop()
            if is_last:
                raise fault
            time.sleep(_PAUSE_SECONDS)
        return ended, build

    def _fault(self, ended: Exit, build: Build) -> BrokenEnvironment | None:
        statuses = {one.status for target in build.targets.values() for one in target.attempts}
        said = headline(cause(ended.output))
        if "No space left on device" in said:
            raise DiskFull(self._site.scratch.parent)
        if ended.limit:
            return None
        if ended.code in _EXITS_OF_THE_FARM or statuses.intersection(_NO_VERDICT):
            message = f"The build farm failed: {said}."
            remedy = (
                f"Check that {self._site.config.bazel.remote_executor} is up, and takes your key."
            )
        elif ended.code not in _EXITS_OF_THE_CODE:
            message = f"Bazel failed with exit code {ended.code}: {said}."
            remedy = self._remedy(ended.output)
        elif not build.is_whole:
            message, remedy = "Bazel's build events are cut short.", "Try again."
        else:
            return None
        return BrokenEnvironment(message, remedy, ended.output)

    def _fetching(self, tree: Tree, call: Call, fetch: Call) -> Exit:
        """A submission's own files never decide what is run with the network."""
        server = self._server
        ended = server.call(tree, call)
        if ended.code and server.settings.needs_fetch.search(ended.output):
            log = server.fetch(tree if self._site.trusted else self._trusted, fetch).output
            ended = server.call(tree, call)
            is_lacking = ended.code and server.settings.needs_fetch.search(ended.output)
            # One package that cannot be fetched for must not hide all the others from a query.
            if is_lacking and EVERYTHING not in call.arguments:
                raise BrokenEnvironment(
                    f"Bazel cannot fetch a dependency: {headline(cause(log + ended.output))}.",
                    "Check the network. A rule that downloads in every build needs "
                    "`network = true` under [sandbox].",
                    log + ended.output,
                )
        return ended

    def _query(self, tree: Tree, packages: Iterable[str]) -> list[owners.Rule]:
        wanted = [(tree.oid, one) for one in dict.fromkeys(packages)]
        if fresh := [key for key in wanted if key not in self._rules]:
            patterns = " + ".join(f'"//{package}:all"' for _, package in fresh)
            ended, output = self._ask(tree, "--noimplicit_deps", patterns)
            self._query_log += ended.output if ended.code else ""
            self._rules |= {key: [] for key in fresh}
            for rule in owners.read_rules(output, self._server.settings.gates):
                self._rules.setdefault((tree.oid, split(rule.label)[0]), []).append(rule)
        return [rule for key in wanted for rule in self._rules[key]]

    def _graph(self, tree: Tree) -> Graph:
        if tree.oid not in self._graphs:
            ended, output = self._ask(tree, "--implicit_deps", EVERYTHING)
            if ended.limit:
                message = f"Bazel reached the {ended.limit} limit while it listed all targets."
                raise BrokenEnvironment(message, self._remedy(message), ended.output)
            rules = list(owners.read_rules(output, self._server.settings.gates))
            self._graphs[tree.oid] = Graph(tree, rules, output)
        return self._graphs[tree.oid]

    def _ask(self, tree: Tree, *query: str) -> tuple[Exit, bytes]:
        """Packages that cannot be loaded are left out of the output."""
        options = ["--keep_going", "--output=streamed_jsonproto", "--proto:output_rule_attrs=tags"]
        call = Call("query", [*options, *query], self._site.config.bazel.plain_flags)
        ended = self._fetching(tree, call, call)
        if fault := self._fault(ended, Build(is_whole=True)):
            raise fault
        return ended, self._server.read(self._server.run_folder / "output")

    def _remedy(self, log: str) -> str:
        fitting = (one.says for one in self._server.settings.remedies if one.pattern.search(log))
        return next(fitting, "Read the log. [bazel] in snowpr.toml sets `binary` and `flags`.")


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
