"""One Bazel server in a sandbox, with one output base, which lasts as long as its context."""

import os
import re
import shlex
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.records.base import digest
from snowpr.runners import RunnerContext
from snowpr.runners.bazel.farm import Farm
from snowpr.runners.bazel.launcher import find_bazel, needed_access
from snowpr.runners.bazel.project import LOCK, ROOTS, pinned_version
from snowpr.runners.bazel.settings import BazelSettings
from snowpr.runners.services import Services
from snowpr.sandbox import Access, Command, Exit, Sandbox
from snowpr.storage.files import empty_folder, remove_folder

_OLDEST = (7, 0)
_SHARES_REPOSITORIES = (8, 3)
_INHERITED = (
    *("PATH", "JAVA_HOME", "CC", "CXX", "USER", "LOGNAME"),
    # bazelisk keys its downloads by these.
    *("USE_BAZEL_VERSION", "BAZELISK_BASE_URL", "BAZELISK_FORMAT_URL"),
)
_FOR_FETCHING = re.compile(r"(?i:(https?|all|no)_proxy)|SSL_CERT_\w+|SSH_AUTH_SOCK|BAZELISK_\w+")
_USERS_FILES = {"NETRC": ".netrc", "GIT_CONFIG_GLOBAL": ".gitconfig"}
_QUIET = ("--color=no", "--curses=no", "--noshow_progress", "--noannounce_rc")
_LARGEST_FILE = 500_000_000


@dataclass(frozen=True)
class Call:
    """One Bazel command, such as `test` or `query`."""

    command: str
    arguments: Sequence[str] = ()
    settings: Sequence[str] = ()
    """Flags that apply only if the command takes them."""
    remote: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    services: Services = field(default_factory=lambda: Services({}))
    test_seconds: float = 0


class Server:
    """Starts Bazel on a tree: offline for each call, and with the network only in `fetch`."""

    def __init__(self, context: RunnerContext) -> None:
        self.context = context
        self.settings = BazelSettings.load(context.data)
        self.farm = Farm(context.config.bazel, context.root)
        self.program = find_bazel(context)
        self.folder = context.scratch / "bazel"
        self.run_folder = self.folder / "run"
        """A folder that is emptied before each command."""
        self._inputs = context.scratch / "given"
        self._downloads = context.cache / "bazel"
        for folder in (self.folder / "home", self._inputs, self._downloads):
            folder.mkdir(parents=True, exist_ok=True)
        self._sandbox_stack = context.closing.enter_context(ExitStack())
        if context.config.bazel.remote_executor:
            context.closing.enter_context(self.farm.relayed(self._inputs / "farm"))
        self._sandbox: Sandbox | None = None
        self._access = Access()
        self._fix_since: float | None = None
        self._versions: dict[str, tuple[int, ...]] = {}
        self._locks: dict[str, bytes] = {}

    @classmethod
    def at(cls, context: RunnerContext, trusted: Tree) -> "Server":
        """Returns the context's server, with access to the files that this tree's settings name."""
        server = context.resources.get("bazel")
        if not isinstance(server, Server):
            server = context.resources["bazel"] = cls(context)
        server._update_access(trusted)
        return server

    def version(self, tree: Tree) -> tuple[int, ...]:
        if (pinned := pinned_version(tree)) not in self._versions:
            self.context.checkout.show(tree.oid)
            # It passes the user's flags, so that a mistyped one shows here.
            call = Call("version", settings=self.context.config.bazel.plain_flags)
            if (result := self._run(self._offline_sandbox(), call)).code:
                # A launcher may have a version to download or to unpack.
                self.fetch(tree, call)
                self._update_access(tree)
                result = self._run(self._offline_sandbox(), call)
            if not (match := re.search(r"Build label: (\d+)\.(\d+)\.(\d+)", result.output)):
                raise BrokenEnvironment(
                    f"{self.program} does not start, or does not say which Bazel it is.",
                    "Check [bazel]. Files that it needs go in `readable` under [sandbox].",
                    result.output,
                )
            if (version := tuple(map(int, match.groups()))) < _OLDEST:
                message = f"This commit is built with Bazel {version[0]}, and SnowPR needs 7."
                raise BrokenEnvironment(message, "Mine newer changes.")
            self._versions[pinned] = version
        return self._versions[pinned]

    def call(self, tree: Tree, call: Call) -> Exit:
        if self.context.sandbox.name != "none" and not self.context.config.sandbox.network:
            # Otherwise Bazel would try each download for a quarter of a minute.
            call = replace(call, arguments=["--repository_disable_download", *call.arguments])
        return self._run_on(tree, self._offline_sandbox(), self._with_our_flags(tree, call))

    def fetch(self, trusted: Tree, call: Call) -> Exit:
        """Makes the call with the network and the user's credentials, to fill the downloads."""
        call = call if call.command == "version" else self._with_our_flags(trusted, call)
        self.stop()
        if not self.context.trusted:
            # A submission's build could have left anything here.
            self.reset()
        writable = (self.context.checkout.folder, self.folder, self._downloads)
        with self.context.sandbox.open(Access(writable, (self._inputs,), setup=True)) as sandbox:
            inherited = sandbox.variables
            variables = {
                name: inherited[name] for name in inherited if _FOR_FETCHING.fullmatch(name)
            }
            for name, file in _USERS_FILES.items():
                path = Path(inherited.get(name, Path.home() / file))
                if path.is_file() and not self.context.sandbox.image:
                    variables[name] = str(path)
            result = self._run_on(trusted, sandbox, replace(call, variables=variables))
        self.stop()
        return result

    def will_build_fix(self) -> None:
        """Notes when the real fix is first built, for `forget_fix`."""
        self._fix_since = self._fix_since or time.time()

    def forget_fix(self) -> None:
        """Removes what a control has built, which a submission's next build could read."""
        if self._fix_since is None:
            return
        self.stop()
        for top in self.folder.glob("out/execroot/*/bazel-out"):
            for parent, _, names in os.walk(top) if top.resolve() == top else ():
                # Bazel leaves the folders of some outputs read-only.
                (folder := Path(parent)).chmod(folder.stat().st_mode | stat.S_IWUSR)
                for path in (folder / name for name in names):
                    if not path.is_symlink() and path.stat().st_ctime >= self._fix_since:
                        path.unlink()
        self._fix_since = None

    def stop(self) -> None:
        self._sandbox_stack.close()
        self._sandbox = None
        # Its process id would mean another process in the next sandbox.
        remove_folder(self.folder / "out/server")

    def reset(self) -> None:
        """Stops the server, and deletes all that it has built."""
        self.stop()
        empty_folder(self.folder)
        (self.folder / "home").mkdir()
        self._locks.clear()

    def read(self, path: Path | None) -> bytes:
        """Reads a file only if it is in our folder: a test could leave a link to any other."""
        real = (path or self.folder).resolve()
        with suppress(OSError):
            is_ours = real.is_relative_to(self.folder) and real.is_file()
            return real.read_bytes() if is_ours and real.stat().st_size < _LARGEST_FILE else b""
        return b""

    def log(self, path: Path | None) -> str:
        return self.farm.redacted(self.read(path).decode(errors="replace"))

    def _with_our_flags(self, tree: Tree, call: Call) -> Call:
        flags = [*_QUIET, "--lockfile_mode=update", f"--repository_cache={self._downloads}/files"]
        if self.version(tree) >= _SHARES_REPOSITORIES:
            # This turns off a cache that checks no digests and cannot be read-only.
            flags.append("--repo_contents_cache=")
        return replace(call, arguments=[*flags, *call.arguments])

    def _update_access(self, trusted: Tree) -> None:
        if (needed := needed_access(self.context, self.program, trusted)) != self._access:
            self.stop()
            self._access = needed

    def _offline_sandbox(self) -> Sandbox:
        if self._sandbox is None:
            access = Access(
                writable=(self.context.checkout.folder, self.folder, *self._access.writable),
                readable=(self._inputs, self._downloads, *self._access.readable),
            )
            self._sandbox = self._sandbox_stack.enter_context(self.context.sandbox.open(access))
        return self._sandbox

    def _run_on(self, tree: Tree, sandbox: Sandbox, call: Call) -> Exit:
        """Puts back the lock file that Bazel last wrote, with which it needs no registry."""
        self.context.checkout.show(tree.oid)
        lock = self.context.checkout.folder / LOCK
        key = digest([tree.entries.get(name) for name in (*ROOTS, LOCK, ".bazelversion")])
        if key in self._locks:
            lock.unlink(missing_ok=True)
            lock.write_bytes(self._locks[key])
        result = self._run(sandbox, call)
        if lock.is_file() and not lock.is_symlink():
            self._locks[key] = lock.read_bytes()
        return result

    def _run(self, sandbox: Sandbox, call: Call) -> Exit:
        config, rc = self.context.config.bazel, self._inputs / "bazelrc"
        empty_folder(self.run_folder)
        # The flags go in a file, since anyone on the machine can read a command line.
        lines = [f"common {shlex.quote(flag)}" for flag in call.settings]
        farm = self.farm.flags(self._inputs / "farm") if call.remote else ()
        lines += [f"build:snowpr {shlex.quote(flag)}" for flag in farm]
        rc.write_text("\n".join(lines))
        line = [self.program, *config.startup_flags, f"--bazelrc={rc}", "--max_idle_secs=0"]
        line += [f"--output_user_root={self.folder}/user", f"--output_base={self.folder}/out"]
        listing = shlex.quote(str(self.run_folder / "output"))
        inherited = sandbox.variables
        variables = {name: inherited[name] for name in _INHERITED if name in inherited}
        variables = {"PATH": os.defpath, "USER": "snowpr", **variables, "LANG": "C.UTF-8"}
        variables |= {"HOME": f"{self.folder}/home", "BAZELISK_HOME": f"{self._downloads}/bazelisk"}
        redirect = ["sh", "-c", f'exec "$@" >{listing}', "sh"] if call.command == "query" else []
        command = Command(
            arguments=[*redirect, *line, call.command, *call.arguments],
            folder=self.context.checkout.folder,
            variables={**call.variables, **variables},
            timeout=config.build_timeout + call.test_seconds,
            lingers=True,
        )
        result = call.services.run_command(sandbox, self.run_folder, command)
        if result.limit:
            self.stop()
        output = result.output.replace(f"{self.context.checkout.folder}/", "")
        return replace(result, output=self.farm.redacted(output))
