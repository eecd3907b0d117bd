"""Measures `snowpr run` on a benchmark that has checked tasks.

Usage: .venv/bin/python benchmarks/trials.py BENCHMARK overhead|workers|flat

The agent is a command that applies the real fix, with an allowed host, so that every part of a
trial is there. The benchmark's tasks and repository are only read.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

from measuring import SNOWPR, Cost, Targets, cost, medians

import snowpr
from snowpr.grading.testbed import Testbed
from snowpr.sandbox.background import free_port

CONFIG = """repo = "{repo}"
[agents.fixer]
command = ["sh", "-c", 'git apply "$0/$(git rev-parse HEAD^{{tree}})"', "{{root}}/fixes"]
readable = ["fixes"]
hosts = ["127.0.0.1:9999"]
"""
RUN = [*SNOWPR, "run", "--agent", "fixer", "--drafts"]


@contextmanager
def copy_of(given: Path) -> Iterator[tuple[Path, list[str]]]:
    benchmark = snowpr.Benchmark.open(given)
    tasks = {
        one.trees.base: one for one in benchmark.tasks.all() if one.state_before_review == "draft"
    }
    with tempfile.TemporaryDirectory() as name:
        without = shutil.ignore_patterns("trials", "attempts")
        shutil.copytree(benchmark.home.state, Path(name, ".snowpr"), ignore=without)
        Path(name, "snowpr.toml").write_text(CONFIG.format(repo=benchmark.repository.top))
        Path(name, "fixes").mkdir()
        for base, task in tasks.items():
            patch = benchmark.store.exact_patch(base, task.trees.solution)
            Path(name, "fixes", base).write_bytes(patch)
        yield Path(name), [one.id for one in tasks.values()]


def overhead(folder: Path, tasks: list[str], targets: Targets) -> None:
    real, tool = Testbed.run, []

    def timed(*arguments, **options):
        tool.append((done := real(*arguments, **options)).seconds)
        return done

    with mock.patch.object(Testbed, "run", timed):
        started = time.monotonic()
        ran = snowpr.run(snowpr.Benchmark.open(folder), ["fixer"], drafts=True, tasks=tasks, jobs=1)
        whole = time.monotonic() - started
    assert {one.verdict for one in ran.results} == {"pass"}
    count, agent = len(ran.results), sum(one.seconds for one in ran.results)
    print(f"{count} trials in {whole:.1f} s: agent {agent:.1f} s, test tool {sum(tool):.1f} s")
    targets.at_most("SnowPR's own seconds a trial", (whole - agent - sum(tool)) / count, 1)


def workers(folder: Path, tasks: list[str], targets: Targets) -> None:
    def afresh(*options: object) -> Cost:
        shutil.rmtree(folder / ".snowpr/trials", ignore_errors=True)
        return cost([*RUN, "--task", *tasks[:2], "--trials", 7, *options], folder)

    def away(count: int) -> Cost:
        with cluster(count) as address:
            return afresh("--cluster", address)

    here = (partial(afresh, "--jobs", count) for count in (1, 2))
    found = medians(*here, partial(away, 1), partial(away, 2))
    print("14 trials:", ", ".join(f"{one.seconds:.1f} s" for one in found))
    targets.at_least("two jobs against one", found[0].seconds / found[1].seconds, 1.7)
    targets.at_least("two workers against one", found[2].seconds / found[3].seconds, 1.7)


@contextmanager
def cluster(count: int) -> Iterator[str]:
    from distributed import Client

    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
    # It would sample each worker a hundred times a second, on the cores that are measured.
    os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
    with ExitStack() as stack:
        for line in ([*dask, "scheduler", "--host", address], *[worker] * count):
            process = subprocess.Popen([*line, *local], stderr=subprocess.DEVNULL)
            stack.callback(stack.enter_context(process).terminate)
        with Client(address, timeout=60) as client:
            client.wait_for_workers(count)
        yield address


def flat(folder: Path, tasks: list[str], targets: Targets) -> None:
    (temporary := folder.with_name(f"{folder.name}-tmp")).mkdir()
    line = [*RUN, "--task", tasks[0], "--trials", "1000", "--jobs", "2"]
    variables, memory, disk, files = os.environ | {"TMPDIR": str(temporary)}, [], [], []
    with subprocess.Popen(line, cwd=folder, env=variables, stderr=subprocess.PIPE) as process:
        for _ in (one for one in process.stderr if one.endswith(b": pass\n")):
            own = Path(f"/proc/{process.pid}")
            memory.append(int((own / "statm").read_text().split()[1]) * 4096 / 1e6)
            files.append(len(os.listdir(own / "fd")))  # noqa: PTH208
            used = subprocess.run(["du", "-sk", temporary], capture_output=True, check=False)
            disk.append(int(used.stdout.split()[0]) / 1e3)
    assert len(memory) == 1000
    temporary.rmdir()
    for name, series in (("MB of memory", memory), ("MB of disk", disk), ("open files", files)):
        early, late = max(series[100:300]), max(series[800:])
        print(f"{name}, the most in trials 101 to 300 and 801 to 1,000: {early:.1f}, {late:.1f}")
        targets.at_most("growth", late / early, 1.1 if series is memory else 1.5)


def main() -> None:
    targets = Targets()
    with copy_of(Path(sys.argv[1])) as (folder, tasks):
        {"overhead": overhead, "workers": workers, "flat": flat}[sys.argv[2]](
            folder, tasks, targets
        )
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
