"""The sandbox `bubblewrap`: this machine's programs, and none of its users' files."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.sandbox import Access, Command, Policy, Sandbox
from snowpr.sandbox.supervised import PYTHON, SUPERVISOR, supervised

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "etc", "opt", "nix", "gnu", "sys")
# Settings in /etc that anyone may read, and that often hold a password.
_SECRET_SETTINGS = (
    *("environment", "profile.d", "pip.conf", "uv", "npmrc", "gitconfig", "netrc"),
    *("apt", "docker", "containers", "kubernetes", "ssh", "ssl/private"),
)
_TEMPORARY = (Path("/tmp"), Path("/dev/shm"))


@dataclass(frozen=True)
class Bubblewrap:
    policy: Policy
    name = "bubblewrap"
    image = ""
    variables = os.environ

    def fault(self) -> str | None:
        """Tries bubblewrap, and returns why it does not work here, or None if it does."""
        if not shutil.which("bwrap"):
            return "bwrap is not installed"
        try:
            with self.open(Access()) as sandbox:
                ended = sandbox.run(Command(["/bin/sh", "-c", ":"], Path("/"), {}, timeout=60))
        except BrokenEnvironment as error:
            return error.log.strip().rpartition("\n")[2] or error.message
        return ended.output.strip() or "a shell cannot start in it" if ended.code else None

    def open(self, access: Access) -> AbstractContextManager[Sandbox]:
        if access.setup:
            # Installers find the user's index, proxy and credentials in too many places to list.
            return supervised(self.policy, limited=False)
        # As the first process, the supervisor takes no signal from the tests. Root would keep its
        # powers without the last two options.
        line = ["bwrap", "--unshare-all", "--as-pid-1", "--unshare-user", "--cap-drop", "ALL"]
        line += ["--share-net"] if self.policy.network else []
        line += [str(word) for words in self._mounts(access) for word in words]
        temporary = list(map(str, _TEMPORARY))
        return supervised(
            self.policy, limited=True, inside=[*line, "--chdir", "/"], temporary=temporary
        )

    def _mounts(self, access: Access) -> Iterator[tuple[object, ...]]:
        """Yields bwrap's options for each mount, with a folder before what it holds."""
        system = [path for name in _SYSTEM if (path := Path("/", name)).exists()]
        for path in system:
            is_link = path.is_symlink()
            yield ("--symlink", path.readlink(), path) if is_link else ("--ro-bind", path, path)
        yield "--proc", "/proc", "--dev", "/dev"
        yield from (("--tmpfs", path) for path in _TEMPORARY)

        granted = self.policy.granted
        ours = [SUPERVISOR, PYTHON.parent.parent, Path(sys.base_prefix)]
        ours += [Path("/etc/resolv.conf").resolve()] if self.policy.network else []
        readable = [*(path for path in ours if path.exists()), *access.readable, *granted.readable]
        writable = [*access.writable, *granted.writable]
        shown = [*system, *granted.readable, *granted.writable]
        hidden = [
            path for path in (*self.policy.hidden, *_secret_paths()) if _is_within(path, shown)
        ]
        # The folders that lead to a path in a temporary folder must not be writable like the rest.
        ancestors = {
            parent
            for path in (*readable, *writable)
            for parent in path.parents
            if parent.parent in _TEMPORARY and parent not in (*readable, *writable)
        }
        covers = {*ancestors, *(path for path in hidden if path.is_dir())}
        mounts: dict[Path, tuple[object, ...]] = dict.fromkeys(covers, ("--tmpfs",))
        # It must read as empty: git, for one, stops at settings that it cannot read.
        mounts |= {path: ("--dev-bind", "/dev/null") for path in hidden if path.is_file()}
        mounts |= {
            path: ("--ro-bind", path) for path in readable if path not in (*system, Path("/"))
        }
        mounts |= {path: ("--bind", path) for path in writable}
        mounts |= {stand_in.path: ("--ro-bind", stand_in.source) for stand_in in access.stand_ins}
        yield from ((*mounts[path], path) for path in sorted(mounts))
        yield from (("--remount-ro", path) for path in (*covers.difference(writable), "/dev", "/"))


def _secret_paths() -> Iterator[Path]:
    """Yields what is to be hidden in /etc. Root can read more there than the tests should."""
    for path in {*Path("/etc").iterdir(), *(Path("/etc", name) for name in _SECRET_SETTINGS)}:
        with suppress(OSError):
            is_listed = path.relative_to("/etc").as_posix() in _SECRET_SETTINGS
            if not path.is_symlink() and (not path.stat().st_mode & stat.S_IROTH or is_listed):
                yield path


def _is_within(path: Path, folders: list[Path]) -> bool:
    return not set(folders).isdisjoint(path.parents)
