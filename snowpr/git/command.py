"""Runs git."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from snowpr import logs
from snowpr.errors import DiskFull, MachineError

# A hook or an alias sets these, and they would point our commands at the wrong repository.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        "DIR",
        "WORK_TREE",
        "INDEX_FILE",
        "COMMON_DIR",
        "OBJECT_DIRECTORY",
        "ALTERNATE_OBJECT_DIRECTORIES",
        "NAMESPACE",
        "PREFIX",
    )
)


class GitError(MachineError):
    """A git command failed. `cause` is the last line of its stderr."""

    def __init__(self, command: str, stderr: str) -> None:
        last = stderr.strip().splitlines()[-1:] or ["no message"]
        self.cause = last[0].removeprefix("fatal: ").removeprefix("error: ").rstrip(".")
        super().__init__(
            f"`git {command}` failed: {self.cause}.", "Check the repository with `git fsck`."
        )
        self.stderr = stderr


@dataclass(frozen=True)
class Git:
    """Runs git in one folder. Calling it returns what git prints."""

    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    own: bool = False
    """Whether the repository is one of ours, where the user's git settings must have no say."""

    def with_variables(self, **variables: object) -> "Git":
        added = {name: str(value) for name, value in variables.items()}
        return replace(self, variables={**self.variables, **added})

    def as_snowpr(self, date: str) -> "Git":
        """Returns a git that commits under SnowPR's name, with this date."""
        identity = {"NAME": "SnowPR", "EMAIL": "snowpr@localhost", "DATE": date}
        roles = ("AUTHOR", "COMMITTER")
        return self.with_variables(
            **{f"GIT_{role}_{key}": value for role in roles for key, value in identity.items()}
        )

    def __call__(self, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        settings = [word for setting in self.settings for word in ("-c", setting)]
        try:
            with logs.command(["git", *settings, *arguments], self.folder) as outcome:
                done = subprocess.run(
                    ["git", "-C", str(self.folder), *settings, *arguments],
                    input=feed,
                    capture_output=True,
                    env=self._environment(),
                    # Ctrl-C must reach only us: a git that it kills looks like a damaged object.
                    start_new_session=True,
                    check=False,
                )
                outcome.code = done.returncode
        except FileNotFoundError as error:
            raise MachineError("git is not installed, or not on PATH.", "Install git.") from error
        if done.returncode not in ok:
            stderr = done.stderr.decode(errors="replace")
            if any(sign in stderr for sign in ("No space left", "diskspace", "quota exceeded")):
                raise DiskFull(self.folder)
            raise GitError(arguments[0], stderr)
        return done.stdout

    def text(self, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self(*arguments, feed=feed, ok=ok)).removesuffix("\n")

    def fields(self, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """Runs git, and splits output that ends each field with a NUL."""
        return os.fsdecode(self(*arguments, feed=feed, ok=ok)).split("\0")[:-1]

    def _environment(self) -> dict[str, str]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in _REPOSITORY_VARIABLES and not (self.own and name.startswith("GIT_"))
        }
        if self.own:
            inherited |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return {
            **inherited,
            "LC_ALL": "C",
            # To a pipe git would write each record by itself.
            "GIT_FLUSH": "0",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_TERMINAL_PROMPT": "0",
            **self.variables,
        }


def lines(items: Iterable[str], end: str = "\n") -> bytes:
    """Encodes items as git reads them from stdin."""
    return os.fsencode("".join(item + end for item in items))
