"""Bazel's commands, with what they must download, and whose fault it is when Bazel itself fails."""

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

# Success, a failed build, failed tests, no tests, a failed query, a failed dependency.
_EXITS_OF_THE_CODE = (0, 1, 3, 4, 7, 48)
_EXITS_OF_THE_FARM = (34, 39)
_NO_VERDICT = ("REMOTE_FAILURE", "INCOMPLETE", "TOOL_HALTED_BEFORE_TESTING")
_PAUSE_SECONDS = 2
_PROBE = "snowpr_probe"


class Client:
    def __init__(self, context: RunnerContext, server: Server, trusted: Tree) -> None:
        self._context, self._server, self._trusted = context, server, trusted

    def build(
        self, tree: Tree, labels: Sequence[str], call: Call, is_submitted: bool = False
    ) -> tuple[Exit, Build]:
        """Tries twice, and raises if Bazel or the farm fails.

        A submission may have caused that, so it gets a build without results instead. The control
        then shows whether the machine works.
        """
        server, config = self._server, self._context.config
        flags = self._flags(call)
        more = () if self._context.trusted else labels_added(self._trusted, tree)
        fetch = Call(call.command, [*flags, "--nobuild", "--", *labels, *more])
        events = server.run_folder / "events"
        if remote := bool(config.bazel.remote_executor):
            flags += ["--config=snowpr", *server.settings.remote]
        flags += [f"--build_event_json_file={events}", "--", *labels]
        call = replace(call, arguments=flags, remote=remote)
        for pause in (0, _PAUSE_SECONDS):
            time.sleep(pause)
            ended = self._fetching(tree, call, fetch, may_lack=is_submitted)
            build = read_events(server.read(events))
            if not is_submitted:
                self._require_space(ended)
            if not (fault := self._fault(ended, build)):
                return ended, build
            server.stop()
        assert fault
        if not is_submitted:
            raise fault
        # An outage may be over by the time of the control.
        self.check_farm()
        return replace(ended, output=f"ERROR: {fault.message}\n{ended.output}"), Build()

    def query(self, tree: Tree, query: Sequence[str], may_lack: bool = False) -> tuple[Exit, bytes]:
        """Packages that cannot be loaded are left out, with `may_lack` even for a download."""
        options = ["--keep_going", "--output=streamed_jsonproto", "--proto:output_rule_attrs=tags"]
        call = Call("query", [*options, *query], self._context.config.bazel.plain_flags)
        ended = self._fetching(tree, call, call, may_lack)
        self._require_space(ended)
        if fault := self._fault(ended, Build(is_whole=True)):
            raise fault
        return ended, self._server.read(self._server.run_folder / "output")

    def check_farm(self) -> str | None:
        if not (farm := self._context.config.bazel.remote_executor):
            return None
        files = {
            f"{_PROBE}/{name}": self._context.data.text(f"build_farm/probe/{name}.txt").encode()
            for name in ("BUILD", "probe.bzl")
        }
        # No cache has an action with this input.
        files[f"{_PROBE}/nonce"] = secrets.token_hex().encode()
        store = self._trusted.store
        tree = store.tree(store.with_files(self._trusted.oid, files))
        ended, build = self.build(tree, [f"//{_PROBE}"], Call("build"))
        if ended.code or not build.remote_actions:
            said = headline(cause(ended.output)) if ended.code else "Bazel ran it on this machine"
            message = f"The farm at {farm} did not execute a tiny action: {said}."
            raise BrokenEnvironment(message, "Check its workers, and [bazel].", ended.output)
        return f"{farm} executed a tiny action."

    def remedy(self, log: str) -> str:
        fitting = (one.says for one in self._server.settings.remedies if one.pattern.search(log))
        return next(fitting, "Read the log. [bazel] in snowpr.toml sets `binary` and `flags`.")

    def _flags(self, call: Call) -> list[str]:
        config, ours = self._context.config, self._server.settings
        # Always all of them, and by name alone: a flag that changes costs Bazel its analysis.
        names = {*call.variables, *(name for one in config.services.values() for name in one.env)}
        plain = config.bazel.plain_flags
        flags = [one for one in config.bazel.flags if one not in plain]
        flags += [*ours.apart, *ours.defaults, *plain, *ours.always]
        flags += [*(f"--test_env={name}" for name in sorted(names)), *call.arguments]
        return [*flags, *(ours.services if call.services.named else ())]

    def _require_space(self, ended: Exit) -> None:
        if "No space left on device" in headline(cause(ended.output)):
            raise DiskFull(self._context.scratch.parent)

    def _fault(self, ended: Exit, build: Build) -> BrokenEnvironment | None:
        statuses = {one.status for target in build.targets.values() for one in target.attempts}
        said = headline(cause(ended.output))
        if ended.limit:
            return None
        if ended.code in _EXITS_OF_THE_FARM or statuses.intersection(_NO_VERDICT):
            message = f"The build farm failed: {said}."
            address = self._context.config.bazel.remote_executor
            remedy = f"Check that {address} is up, and takes your key."
        elif ended.code not in _EXITS_OF_THE_CODE:
            message = f"Bazel failed with exit code {ended.code}: {said}."
            remedy = self.remedy(ended.output)
        elif not build.is_whole:
            message, remedy = "Bazel's build events are cut short.", "Try again."
        else:
            return None
        return BrokenEnvironment(message, remedy, ended.output)

    def _fetching(self, tree: Tree, call: Call, fetch: Call, may_lack: bool) -> Exit:
        """A submission's own files never decide what is run with the network."""
        server = self._server
        ended = server.call(tree, call)
        if ended.code and server.settings.needs_fetch.search(ended.output):
            log = server.fetch(tree if self._context.trusted else self._trusted, fetch).output
            ended = server.call(tree, call)
            if ended.code and server.settings.needs_fetch.search(ended.output) and not may_lack:
                raise BrokenEnvironment(
                    f"Bazel cannot fetch a dependency: {headline(cause(log + ended.output))}.",
                    "Check the network. A rule that downloads in every build needs "
                    "`network = true` under [sandbox].",
                    log + ended.output,
                )
        return ended
