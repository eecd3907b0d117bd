"""Runs Bazel's commands, downloads what they need, and decides whose fault a failure is."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import replace

from snowpr.errors import BrokenEnvironment, DiskFull
from snowpr.git.store import Tree
from snowpr.records.run import headline
from snowpr.runners import RunnerContext
from snowpr.runners.bazel.events import Build, read_events
from snowpr.runners.bazel.project import labels_added
from snowpr.runners.bazel.results import cause
from snowpr.runners.bazel.server import Call, Server
from snowpr.sandbox import Exit

# Exit codes that the project's code can cause: success, a failed build, failed tests, no tests,
# a failed query and a failed dependency.
_PROJECT_EXITS = (0, 1, 3, 4, 7, 48)
_FARM_EXITS = (34, 39)
_NO_VERDICT = ("REMOTE_FAILURE", "INCOMPLETE", "TOOL_HALTED_BEFORE_TESTING")
_PAUSE_SECONDS = 2
_PROBE = "snowpr_probe"


class Client:
    """Builds, tests and queries through a `Server`. It trusts only the merged tree."""

    def __init__(self, context: RunnerContext, server: Server, merged: Tree) -> None:
        self._context, self._server, self._merged = context, server, merged

    def build(
        self, tree: Tree, labels: Sequence[str], call: Call, is_submitted: bool = False
    ) -> tuple[Exit, Build]:
        """Builds or tests the labels. If Bazel or the farm fails twice, it raises.

        A submission may have caused such a failure, so it gets a build without results instead.
        The control then shows whether the machine works.
        """
        server, config = self._server, self._context.config
        flags = self._flags(call)
        new_labels = () if self._context.trusted else labels_added(self._merged, tree)
        fetch = Call(call.command, [*flags, "--nobuild", "--", *labels, *new_labels])
        events = server.run_folder / "events"
        if remote := bool(config.bazel.remote_executor):
            flags += ["--config=snowpr", *server.settings.remote]
        flags += [f"--build_event_json_file={events}", "--", *labels]
        call = replace(call, arguments=flags, remote=remote)
        for pause in (0, _PAUSE_SECONDS):
            time.sleep(pause)
            result = self._call_with_downloads(tree, call, fetch, tolerate_missing=is_submitted)
            build = read_events(server.read(events))
            if not is_submitted:
                self._raise_if_disk_full(result)
            if not (fault := self._fault(result, build)):
                return result, build
            server.stop()
        assert fault
        if not is_submitted:
            raise fault
        # Check now, since an outage may be over by the time of the control.
        self.check_farm()
        return replace(result, output=f"ERROR: {fault.message}\n{result.output}"), Build()

    def query(
        self, tree: Tree, query: Sequence[str], tolerate_missing: bool = False
    ) -> tuple[Exit, bytes]:
        """Runs a query, leaving out the packages that cannot be loaded.

        A failed download raises, unless `tolerate_missing` is set.
        """
        options = ["--keep_going", "--output=streamed_jsonproto", "--proto:output_rule_attrs=tags"]
        call = Call("query", [*options, *query], self._context.config.bazel.plain_flags)
        result = self._call_with_downloads(tree, call, call, tolerate_missing)
        self._raise_if_disk_full(result)
        if fault := self._fault(result, Build(is_whole=True)):
            raise fault
        return result, self._server.read(self._server.run_folder / "output")

    def check_farm(self) -> str | None:
        if not (farm := self._context.config.bazel.remote_executor):
            return None
        files = {
            f"{_PROBE}/{name}": self._context.data.text(f"build_farm/probe/{name}.txt").encode()
            for name in ("BUILD", "probe.bzl")
        }
        # No cache has an action with this input.
        files[f"{_PROBE}/nonce"] = secrets.token_hex().encode()
        store = self._merged.store
        tree = store.tree(store.with_files(self._merged.oid, files))
        result, build = self.build(tree, [f"//{_PROBE}"], Call("build"))
        if result.code or not build.remote_actions:
            why = headline(cause(result.output)) if result.code else "Bazel ran it on this machine"
            message = f"The farm at {farm} did not execute a tiny action: {why}."
            raise BrokenEnvironment(message, "Check its workers, and [bazel].", result.output)
        return f"{farm} executed a tiny action."

    def remedy(self, log: str) -> str:
        remedies = self._server.settings.remedies
        advice = (remedy.says for remedy in remedies if remedy.pattern.search(log))
        return next(advice, "Read the log. [bazel] in snowpr.toml sets `binary` and `flags`.")

    def _flags(self, call: Call) -> list[str]:
        config, settings = self._context.config, self._server.settings
        # All variables are always passed, by name alone: a changed flag costs Bazel its analysis.
        names = set(call.variables).union(*(service.env for service in config.services.values()))
        plain = config.bazel.plain_flags
        flags = [flag for flag in config.bazel.flags if flag not in plain]
        flags += [*settings.apart, *settings.defaults, *plain, *settings.always]
        flags += [*(f"--test_env={name}" for name in sorted(names)), *call.arguments]
        return [*flags, *(settings.services if call.services.named else ())]

    def _raise_if_disk_full(self, result: Exit) -> None:
        if "No space left on device" in headline(cause(result.output)):
            raise DiskFull(self._context.scratch.parent)

    def _fault(self, result: Exit, build: Build) -> BrokenEnvironment | None:
        statuses = {test.status for target in build.targets.values() for test in target.processes}
        reason = headline(cause(result.output))
        if result.limit:
            return None
        if result.code in _FARM_EXITS or statuses.intersection(_NO_VERDICT):
            message = f"The build farm failed: {reason}."
            address = self._context.config.bazel.remote_executor
            remedy = f"Check that {address} is up, and takes your key."
        elif result.code not in _PROJECT_EXITS:
            message = f"Bazel failed with exit code {result.code}: {reason}."
            remedy = self.remedy(result.output)
        elif not build.is_whole:
            message, remedy = "Bazel's build events are cut short.", "Try again."
        else:
            return None
        return BrokenEnvironment(message, remedy, result.output)

    def _call_with_downloads(
        self, tree: Tree, call: Call, fetch: Call, tolerate_missing: bool
    ) -> Exit:
        """Makes the call. If it lacks a download, fetches that with the network and calls again.

        A submission's own files never decide what is run with the network.
        """
        server, needs_fetch = self._server, self._server.settings.needs_fetch
        result = server.call(tree, call)
        if result.code and needs_fetch.search(result.output):
            log = server.fetch(tree if self._context.trusted else self._merged, fetch).output
            result = server.call(tree, call)
            if result.code and needs_fetch.search(result.output) and not tolerate_missing:
                raise BrokenEnvironment(
                    f"Bazel cannot fetch a dependency: {headline(cause(log + result.output))}.",
                    "Check the network. A rule that downloads in every build needs "
                    "`network = true` under [sandbox].",
                    log + result.output,
                )
        return result
