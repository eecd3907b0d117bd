"""Gives an agent its own Bazel, with the base built in a cache that has seen nothing else."""

import shlex
from pathlib import Path

from snowpr.git.store import Tree
from snowpr.records.suite import Suite
from snowpr.runners import RunnerContext
from snowpr.runners.bazel.labels import is_build_file, split
from snowpr.runners.bazel.launcher import find_bazel, needed_access
from snowpr.runners.bazel.project import LOCK
from snowpr.runners.bazel.settings import BazelSettings
from snowpr.sandbox import Access, Command
from snowpr.storage.files import remove_folder, write_atomically

_MOST_PACKAGES = 50


def install_agent_tools(
    context: RunnerContext, suite: Suite, base: Tree, workspace: Path, tools: Path
) -> Access:
    config, rc, launcher = context.config.bazel, tools / "bazelrc", tools / "bin/bazel"
    flags = [*config.build_flags, *(apart := BazelSettings.load(context.data).apart)]
    flags += [f"--test_env={name}" for name in suite.environment.variables]
    # The repository's settings for `test` would come after ours for `build`.
    write_atomically(rc, f"build {shlex.join(flags)}\ntest {shlex.join(apart)}\n".encode())
    line = [program := find_bazel(context), *config.startup_flags, f"--bazelrc={rc}"]
    line += [f"--output_user_root={tools}/bazel", f"--output_base={tools}/bazel/out"]
    # It holds Bazel's own programs, and nothing of any task.
    (programs := context.cache / "bazel/bazelisk").mkdir(parents=True, exist_ok=True)
    home = f"export BAZELISK_HOME={shlex.quote(str(programs))}"
    write_atomically(launcher, f'#!/bin/sh\n{home}\nexec {shlex.join(line)} "$@"\n'.encode())
    launcher.chmod(0o755)

    if patterns := _patterns(context, suite, base):
        _warm_up(context, suite, patterns, workspace, tools, programs)
    # An agent with no network needs the lock file that the warm-up wrote.
    if context.sandbox.name == "none" and LOCK in base:
        (workspace / LOCK).write_bytes(base.read(LOCK))
    elif context.sandbox.name == "none":
        (workspace / LOCK).unlink(missing_ok=True)
    needed = needed_access(context, program, base)
    return Access(needed.writable, (*needed.readable, programs))


def _warm_up(
    context: RunnerContext,
    suite: Suite,
    patterns: list[str],
    workspace: Path,
    tools: Path,
    programs: Path,
) -> None:
    config, launcher = context.config.bazel, tools / "bin/bazel"
    build = [str(launcher), "build", "--keep_going", "--experimental_convenience_symlinks=ignore"]
    with context.sandbox.open(Access((workspace, tools, programs), setup=True)) as sandbox:
        # A base that does not build whole is no reason to refuse the trial.
        variables = {**sandbox.variables, **suite.environment.variables}
        command = Command([*build, "--", *patterns], workspace, variables, config.build_timeout)
        write_atomically(tools / "warm-up.log", sandbox.run(command).output.encode())
    # Its process id would mean another process in a sandbox.
    remove_folder(tools / "bazel/out/server")


def _patterns(context: RunnerContext, suite: Suite, base: Tree) -> list[str]:
    """Builds everything if that is cheap, since a choice would tell the agent where to look."""
    if (chosen := context.config.bazel.warm_up) is not None:
        return list(chosen)
    packages = {path.rpartition("/")[0] for path in base if is_build_file(path)}
    if len(packages) <= _MOST_PACKAGES:
        return ["//..."]
    graded = {split(unit)[0] for unit in suite.selection.units or suite.existing.cases}
    return [f"//{package}:all" for package in sorted(graded & packages)]
