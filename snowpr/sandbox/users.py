"""The sandbox `user`, for root inside a container, where no other sandbox can be started."""

import os
import pwd
import shutil
import stat
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr import logs
from snowpr.errors import BrokenEnvironment
from snowpr.sandbox import Access, Command, Exit, Policy, Sandbox
from snowpr.sandbox.supervised import supervised


@dataclass(frozen=True)
class NewUser:
    """Makes a new user for each sandbox, so a submission's build cannot read the real fix's.

    It adds users and changes owners, so it is only for a container that is thrown away.
    """

    policy: Policy
    private: tuple[Path, ...]
    """In these folders, a command reaches only what its `Access` names."""
    name = "user"
    image = ""
    variables = os.environ

    @contextmanager
    def open(self, access: Access) -> Iterator[Sandbox]:
        # The supervisor stays root, so that the tests cannot end it.
        with supervised(self.policy, limited=not access.setup) as supervisor:
            if access.setup:
                yield supervisor
                return
            name = f"tests-{uuid.uuid4().hex[:8]}"
            _call("useradd", "--no-create-home", "--no-log-init", name)
            own = Access(self._within(access.writable), self._within(access.readable))
            try:
                yield _UserSandbox(supervisor, pwd.getpwnam(name), own, self.private)
            finally:
                _chown(own.writable, "root")

    def _within(self, paths: Sequence[Path]) -> tuple[Path, ...]:
        return tuple(path for path in paths if any(map(path.is_relative_to, self.private)))


@dataclass(frozen=True)
class _UserSandbox:
    supervisor: Sandbox
    user: pwd.struct_passwd
    access: Access
    private: tuple[Path, ...]

    @property
    def variables(self) -> Mapping[str, str]:
        return {**os.environ, "USER": self.user.pw_name, "LOGNAME": self.user.pw_name}

    def run(self, command: Command) -> Exit:
        self._set_permissions()
        ids = (f"--reuid={self.user.pw_uid}", f"--regid={self.user.pw_gid}", "--clear-groups")
        line = [shutil.which("setpriv") or "setpriv", *ids, "--no-new-privs", "--"]
        return self.supervisor.run(replace(command, arguments=[*line, *command.arguments]))

    def _set_permissions(self) -> None:
        """Opens the granted paths to the user, and closes those beside them.

        It runs before each command, since root has written more, and another sandbox may have run.
        """
        writable, readable = self.access.writable, self.access.readable
        granted = {*writable, *readable}
        above = {parent for path in granted for parent in path.parents} | set(self.private)
        for folder in (parent for parent in above if any(map(parent.is_relative_to, self.private))):
            if granted.isdisjoint((folder, *folder.parents)):
                folder.chmod(0o755)
                for sibling in set(folder.iterdir()) - granted - above:
                    if not sibling.is_symlink():
                        sibling.chmod(sibling.stat().st_mode & stat.S_IRWXU)
        if readable:
            closed = ("!", "-type", "l", "!", "-perm", "-o=r")
            _call("find", *readable, *closed, "-exec", "chmod", "go+rX", "{}", "+")
        _chown(writable, self.user.pw_name)


def _chown(folders: Sequence[Path], user: str) -> None:
    """Gives the folders to a user, except hard links, which tests could have made to any file."""
    if folders:
        own = ("!", "-user", user, "(", "-type", "d", "-o", "-links", "1", ")")
        _call(
            "find", *folders, "-ignore_readdir_race", *own, "-exec", "chown", "-h", user, "{}", "+"
        )
    for folder in folders:
        folder.chmod(stat.S_IRWXU)


def _call(*line: object) -> None:
    done = logs.run(line)
    if done.returncode:
        raise BrokenEnvironment(
            f"The tests cannot be given a user of their own, since {line[0]} failed.",
            "The verifier must run as root, in an image with `useradd`, `setpriv` and `find`.",
            done.stderr.decode(errors="replace"),
        )
