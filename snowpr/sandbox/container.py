"""The sandbox `container`: the user's image, under podman or docker."""

import json
import os
import re
import resource
import shlex
import shutil
import signal
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr import logs
from snowpr.errors import BrokenEnvironment, MachineError
from snowpr.sandbox import Access, Command, Exit, Policy, Sandbox, StandIn
from snowpr.sandbox.supervised import supervised
from snowpr.storage.scratch import scratch_folder

_FOR_INSTALLERS = re.compile(r"UV_.*|PIP_INDEX_URL|(?i:(https?|all|no)_proxy)")
_CERTIFICATES = "/snowpr-certificates.pem"
_MAX_PROCESSES = 4096
_KILLED = 128 + signal.SIGKILL
_CLEANUP_SECONDS = 60
# It ends when its input closes, as on kill -9. `cat` itself is killed after every command.
_KEEP_ALIVE = "echo ready; while :; do cat >/dev/null; [ $? -gt 128 ] || exit; done 2>/dev/null"
_CLEANUP = """kill -9 -1 2>/dev/null
for path in /tmp/* /tmp/.[!.]* /dev/shm/*; do
  case $path in {kept}) ;; *) rm -rf "$path" 2>/dev/null ;; esac
done
"""


class Container:
    name = "container"

    def __init__(self, policy: Policy, image: str, engine: str | None) -> None:
        names = [engine] if engine else ["podman", "docker"]
        if (program := next(filter(None, map(shutil.which, names)), None)) is None:
            raise MachineError(
                f"The sandbox needs {' or '.join(names)}, which is not installed.",
                "Install it, or choose another `kind` under [sandbox].",
            )
        self._policy, self._engine = policy, program
        done = logs.run([program, "image", "inspect", image])
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
            raise MachineError(
                f"The image {image} cannot be used: {cause}.",
                f"Fetch it with `{Path(program).name} pull {image}`. SnowPR pulls none.",
            )
        details = json.loads(done.stdout)[0]
        self.image: str = details["Id"]
        self.variables = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
        self.variables |= dict(pair.split("=", 1) for pair in details["Config"].get("Env") or ())

    @contextmanager
    def open(self, access: Access) -> Iterator[Sandbox]:
        name, variables = f"snowpr-{uuid.uuid4().hex[:12]}", dict(self.variables)
        granted = self._policy.granted
        with scratch_folder() as scripts:
            mounts = dict.fromkeys((*access.readable, *granted.readable, scripts), "ro")
            mounts |= dict.fromkeys((*access.writable, *granted.writable), "rw")
            volumes = {path: f"{path}:{path}:{mode}" for path, mode in mounts.items()}
            for stand_in in (*self._empty_stand_ins(scripts, mounts), *access.stand_ins):
                volumes[stand_in.path] = f"{stand_in.source}:{stand_in.path}:ro"
            options = [f"--volume={volume}" for volume in volumes.values()]
            if access.setup:
                passed = filter(_FOR_INSTALLERS.fullmatch, os.environ)
                variables |= {variable: os.environ[variable] for variable in passed}
                if os.path.isfile(certificates := os.environ.get("SSL_CERT_FILE", "")):  # noqa: PTH113
                    options.append(f"--volume={certificates}:{_CERTIFICATES}:ro")
                    variables["SSL_CERT_FILE"] = _CERTIFICATES
            kept = {"/".join(str(path).split("/")[:3]) for path in mounts}
            cleanup = _CLEANUP.format(kept="|".join(map(shlex.quote, kept)))
            outside = replace(self._policy, memory_bytes=2**62)
            with (
                self._running([f"--name={name}", *options, *self._confinement(access)], scripts),
                # podman's monitor must outlive a killed client, or closing waits 20 s for its word.
                supervised(outside, limited=not access.setup, adopts=False) as host,
            ):
                yield _OpenContainer(
                    host, [self._engine, "exec", name], scripts / "run", cleanup, variables
                )

    def _empty_stand_ins(self, scratch: Path, mounts: Collection[Path]) -> Iterator[StandIn]:
        """Yields an empty folder to show in place of each hidden one inside a granted folder."""
        granted = self._policy.granted
        places = {
            folder / hidden.relative_to(folder.resolve())
            for folder in (*granted.readable, *granted.writable)
            for hidden in self._policy.hidden
            if hidden.is_dir() and folder.resolve() in hidden.parents
        }.difference(mounts)
        outermost = (place for place in places if places.isdisjoint(place.parents))
        for number, place in enumerate(outermost):
            (empty := scratch / f"hidden-{number}").mkdir()
            # The engine cannot make a mount point in a folder that is read-only.
            for path in (path for path in mounts if place in path.parents):
                (point := empty / path.relative_to(place)).parent.mkdir(parents=True, exist_ok=True)
                (point.mkdir if path.is_dir() else point.touch)(exist_ok=True)
            yield StandIn(place, empty)

    def _confinement(self, access: Access) -> Iterator[str]:
        """Yields the engine's options that isolate and limit the container."""
        policy = self._policy
        yield from ("--read-only", "--tmpfs=/tmp:exec,mode=1777", "--cap-drop=ALL")
        yield from ("--security-opt=no-new-privileges", "--security-opt=label=disable")
        yield f"--network={'host' if access.setup or policy.network else 'none'}"
        # What it writes must be the user's. Under podman the container's root is the user.
        yield "--user=0:0" if "podman" in Path(self._engine).name else _as_the_user()
        # An engine's own defaults can be more than this process is allowed to give.
        for name, kind in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
            limit = resource.getrlimit(kind)[1]
            yield "--ulimit={0}={1}:{1}".format(name, min(limit % 2**63, 2**15))
        if not access.setup:
            yield from (f"--memory={policy.memory_bytes}", f"--memory-swap={policy.memory_bytes}")
            yield f"--shm-size={policy.memory_bytes}"
            yield f"--pids-limit={_MAX_PROCESSES}"
            yield f"--ulimit=fsize={policy.output_bytes}:{policy.output_bytes}"

    @contextmanager
    def _running(self, options: list[str], folder: Path) -> Iterator[None]:
        line = [self._engine, "run", "--rm", "--interactive", "--entrypoint=sh", *options]
        line += [self.image, "-c", _KEEP_ALIVE]
        # podman leaves a file in its working folder when memory runs out.
        with logs.started(line, cwd=folder, start_new_session=True) as holder:
            assert holder.stdout
            if not holder.stdout.readline():
                log = holder.communicate()[1].decode(errors="replace")
                remedy = "The log has the engine's message. The image needs `sh` and `cat`."
                raise BrokenEnvironment("The container does not start.", remedy, log)
            try:
                yield
            finally:
                holder.communicate()


def _as_the_user() -> str:
    return f"--user={os.getuid()}:{os.getgid()}"


@dataclass(frozen=True)
class _OpenContainer:
    """A running container.

    The supervisor watches the engine's client on the host, so the image needs no Python.
    """

    host: Sandbox
    exec_prefix: list[str]
    script: Path
    cleanup: str
    variables: Mapping[str, str]

    def run(self, command: Command) -> Exit:
        # In a file, since anyone on the machine can read a command line.
        pairs = [f"{name}={value}" for name, value in command.variables.items()]
        start = shlex.join(["env", "-i", *pairs, *command.arguments])
        folder = shlex.quote(str(command.folder))
        cleanup = "" if command.lingers else self.cleanup
        # The supervisor logs only the engine's `exec` of the script.
        with logs.command(command.arguments, command.folder, command.variables) as outcome:
            ended = self._sh(f"cd {folder} && {start}\ncode=$?\n{cleanup}exit $code", command)
            outcome.code, outcome.limit = ended.code, ended.limit
        if ended.limit or ended.code > 128:
            cleaning = replace(command, timeout=_CLEANUP_SECONDS, heartbeat=None, phase=None)
            self._sh(self.cleanup, cleaning)
        # The engine does not say who killed a process. It is nearly always the kernel.
        return replace(ended, limit=ended.limit or ("memory" if ended.code == _KILLED else None))

    def _sh(self, script: str, command: Command) -> Exit:
        self.script.write_bytes(os.fsencode(script))
        line = [*self.exec_prefix, "sh", str(self.script)]
        outside = replace(
            command, arguments=line, folder=self.script.parent, variables=dict(os.environ)
        )
        return self.host.run(outside)
