"""What the images of an exported Harbor task run: `python -m snowpr.trials.in_image`.

bubblewrap cannot be started in a container. So the verifier grades as root, who alone can read
the release, and runs the tests as other users.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, ReleaseSettings
from snowpr.benchmark.machine import LocalMachine
from snowpr.benchmark.source import TaskSource, released_source
from snowpr.config import Config, Sandbox
from snowpr.errors import BrokenEnvironment, SnowPRError
from snowpr.records.task import Task
from snowpr.records.trial import Grade
from snowpr.sandbox import Policy, SandboxKind
from snowpr.sandbox.users import NewUser
from snowpr.storage import ReleaseFolder, SeedFolder, TrialFolder
from snowpr.storage.files import read_record
from snowpr.trials.grade import ManualTrial
from snowpr.trials.start import prepare_folder
from snowpr.trials.trees import grade_tree

FAILED = 10
"""The exit code for `fail`. It is not 1, with which Python itself ends after a crash."""

_CONFIG = Config(sandbox=Sandbox(kind="none"))
_FOLDER = click.Path(path_type=Path, resolve_path=True)
_SHA1_DIGITS = 40
_timeout = click.option("--timeout", type=float, envvar="SNOWPR_TIMEOUT")


class Verifier(LocalMachine):
    """The verifier's container. Its TMPDIR is the grader's own, and is not /tmp."""

    def _sandbox(self, policy: Policy) -> SandboxKind:
        return NewUser(policy, (self.cache, Path(tempfile.gettempdir())))


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("seed", type=_FOLDER)
@click.argument("trial", type=_FOLDER)
def start(seed: Path, trial: Path) -> None:
    """Makes the agent's workspace and tools."""
    folder, remedy = SeedFolder(seed), "Export the release again."
    task = read_record(folder.task, Task, remedy)
    config = read_record(folder.settings, ReleaseSettings, remedy).under(_CONFIG, False)
    is_sha1, machine = len(task.trees.base) == _SHA1_DIGITS, Benchmark(seed, config).machine
    source = TaskSource(task, folder.objects, "sha1" if is_sha1 else "sha256", machine)
    prepare_folder(source, TrialFolder(trial))


@main.command()
@click.argument("release", type=_FOLDER)
@_timeout
def prove(release: Path, timeout: float | None) -> None:
    """Grades the real fix, which fetches all that later grades need."""
    source = _only_task(release)
    task = source.task.with_suites([suite.replace(is_touched=True) for suite in source.task.suites])
    _exit_with(grade_tree(replace(source, task=task), lambda store: task.trees.solution, timeout))


@main.command()
@click.argument("release", type=_FOLDER)
@click.argument("trial", type=_FOLDER)
@_timeout
def grade(release: Path, trial: Path, timeout: float | None) -> None:
    """Grades TRIAL/workspace, and writes TRIAL/grade.json."""
    opened = ManualTrial(Benchmark(release, _CONFIG), TrialFolder(trial), _only_task(release))
    _exit_with(opened.grade(timeout))


def _only_task(root: Path) -> TaskSource:
    release = FrozenRelease(ReleaseFolder(root))
    source = released_source(Benchmark(root, _CONFIG), release, release.manifest.tasks[0].id)
    machine = source.machine
    verifier = Verifier(machine.cache, machine.config, machine.data, machine.root)
    return replace(source, machine=verifier)


def _exit_with(result: Grade) -> None:
    log = "" if result.verdict == "pass" else result.log
    click.echo(f"{log}\n{result.verdict}: {result.reason}".encode(errors="replace"))
    sys.exit({"pass": 0, "fail": FAILED, "error": 3}[result.verdict])


if __name__ == "__main__":
    try:
        main()
    except SnowPRError as error:
        sys.exit(f"{error.log if isinstance(error, BrokenEnvironment) else ''}\nError: {error}")
