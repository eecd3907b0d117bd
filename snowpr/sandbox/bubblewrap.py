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
_SECRET = (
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
        """Why it does not work here, found by trying it."""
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
        sweep = list(map(str, _TEMPORARY))
        return supervised(self.policy, limited=True, inside=[*line, "--chdir", "/"], sweep=sweep)

    def _mounts(self, access: Access) -> Iterator[tuple[object, ...]]:
        system = [path for name in _SYSTEM if (path := Path("/", name)).exists()]
        for path in system:
            is_link = path.is_symlink()
            yield ("--symlink", path.readlink(), path) if is_link else ("--ro-bind", path, path)
        yield "--proc", "/proc", "--dev", "/dev"
        yield from (("--tmpfs", path) for path in _TEMPORARY)

        granted = self.policy.granted
        ours = [SUPERVISOR, PYTHON.parent.parent, Path(sys.base_prefix)]
        ours += [Path("/etc/resolv.conf").resolve()] if self.policy.network else []
        readable = [*(one for one in ours if one.exists()), *access.readable, *granted.readable]
        writable = [*access.writable, *granted.writable]
        shown = [*system, *granted.readable, *granted.writable]
        hidden = [one for one in (*self.policy.hidden, *_secrets()) if _is_within(one, shown)]
        # The folders that lead to a path in a temporary folder must not be writable like the rest.
        shells = {
            up
            for path in (*readable, *writable)
            for up in path.parents
            if up.parent in _TEMPORARY and up not in (*readable, *writable)
        }
        covers = {*shells, *(one for one in hidden if one.is_dir())}
        mounts: dict[Path, tuple[object, ...]] = dict.fromkeys(covers, ("--tmpfs",))
        # It must read as empty: git, for one, stops at settings that it cannot read.
        mounts |= {one: ("--dev-bind", "/dev/null") for one in hidden if one.is_file()}
        mounts |= {one: ("--ro-bind", one) for one in readable if one not in (*system, Path("/"))}
        mounts |= {one: ("--bind", one) for one in writable}
        mounts |= {each.path: ("--ro-bind", each.source) for each in access.stand_ins}
        yield from ((*mounts[path], path) for path in sorted(mounts))
        yield from (("--remount-ro", one) for one in (*covers.difference(writable), "/dev", "/"))


def _secrets() -> Iterator[Path]:
    """Root can read more of /etc than others, and the tests should not."""
    for path in {*Path("/etc").iterdir(), *(Path("/etc", name) for name in _SECRET)}:
        with suppress(OSError):
            is_listed = path.relative_to("/etc").as_posix() in _SECRET
            if not path.is_symlink() and (not path.stat().st_mode & stat.S_IROTH or is_listed):
                yield path


def _is_within(path: Path, folders: list[Path]) -> bool:
    return not set(folders).isdisjoint(path.parents)
