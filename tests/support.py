"""Real git repositories, and other help, for the tests."""

import fcntl
import hashlib
import os
import subprocess
import textwrap
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

TOOLS = (Path(__file__).parents[1] / ".tools").resolve()
"""The programs that the Makefile installs for the tests."""


def need(available, reason):
    """A missing program skips a test on a user's machine, and fails it in CI."""
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def write(folder, files):
    """Text is dedented, bytes are exact, a Path makes a symlink, and None deletes."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, Path):
            path.symlink_to(content)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(textwrap.dedent(content).lstrip("\n"), encoding="utf-8")


def git(folder, *arguments, variables=None):
    who = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com")
    done = subprocess.run(
        ["git", *who, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, **(variables or {})},
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def snapshot(folder, without=".snowpr"):
    """Of a repository, without the benchmark's files and the line that ignores their link."""
    ours = [top / name for top in (folder, folder / ".git") for name in ("snowpr", "info/exclude")]
    return {
        path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file() and without not in path.parts and not any(map(path.is_relative_to, ours))
    }


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def is_free(path):
    """Whether all who locked this file have ended. In a sandbox, their ids would mean nothing."""
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    status = Path(f"/proc/{pid}/status")
    return not (status.exists() and "zombie" in status.read_text())


class Repo:
    """Its commits have fixed dates, a minute apart, so that environments are cached."""

    def __init__(self, path, *options):
        self.path = path
        self.clock = datetime(2025, 6, 2, 9, tzinfo=UTC)
        path.mkdir(parents=True)
        self.git("init", "--initial-branch=main", *options)

    def git(self, *arguments, **variables):
        self.clock += timedelta(minutes=1)
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], self.clock.isoformat())
        return git(self.path, *arguments, variables=dates | variables)

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def plus(self, name, text):
        """The file's content with more at its end."""
        return self.read(name) + "\n" + textwrap.dedent(text).lstrip("\n")

    def commit(self, message, files=None, **variables):
        write(self.path, files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message, **variables)
        return self.git("rev-parse", "HEAD")

    def merge(self, branch, message):
        self.git("merge", "--no-ff", "--message", message, branch)
        return self.git("rev-parse", "HEAD")

    def pr(self, message, files, inner="work"):
        """Merges a one-commit branch into the current one."""
        target = self.git("branch", "--show-current")
        self.git("checkout", "-B", "topic")
        self.commit(inner, files)
        self.git("checkout", target)
        return self.merge("topic", message)
