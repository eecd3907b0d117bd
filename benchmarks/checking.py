"""Drafts, checks and grades every third sound task of a benchmark, beside bare pytest.

Usage: .venv/bin/python benchmarks/checking.py FOLDER

Run `snowpr build` there first, so that the environments exist. Each test run that SnowPR makes is
made again with plain pytest in the same clean checkout, whose making is then not counted.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from measuring import SNOWPR, Targets, cost

import snowpr
from snowpr import checks, drafting
from snowpr.benchmark.task_context import InProcess
from snowpr.records.run import Limits, Run, Selection
from snowpr.runners.pytest.session import PytestSession
from snowpr.storage.files import remove_folder


def checking(benchmark: snowpr.Benchmark, task: snowpr.Task) -> Counter[str]:
    spent: Counter[str] = Counter()
    real, seen = PytestSession.run, set()

    def twice(
        session: PytestSession,
        tree: str,
        selection: Selection,
        limits: Limits,
        seed: int,
        control: bool,
    ) -> Run:
        run = real(session, tree, selection, limits, seed, control)
        started, cpu = time.monotonic(), sum(os.times()[:4])
        session._checkout.show(tree)
        # By id only where few cases of the files run: pytest finds many ids more slowly.
        ids = selection.cases or ()
        wanted = (
            ids if ids and set(ids) <= {case.id for case in task.cases.new} else selection.units
        )
        line = [session._overlay.bin / "pytest", "-q", "--tb=short", *wanted]
        spent["bare"] += cost(line, session._checkout.folder, ok=range(6)).seconds
        spent["runs"] += 1
        spent["repeated"] += (tree, selection, seed) in seen
        seen.add((tree, selection, seed))
        spent.subtract(wall=time.monotonic() - started, cpu=sum(os.times()[:4]) - cpu)
        return run

    remove_folder(benchmark.home.runs(task.id))
    started, cpu = time.monotonic(), sum(os.times()[:4])
    with patch.object(PytestSession, "run", twice):
        here = InProcess(benchmark)
        here(checks.check, drafting.draft(benchmark, benchmark.changes.find(task.id), here))
    spent.update(wall=time.monotonic() - started, cpu=sum(os.times()[:4]) - cpu)
    remove_folder(benchmark.home.runs(task.id))
    return spent


def grading(benchmark: snowpr.Benchmark, task: snowpr.Task) -> Counter[str]:
    with tempfile.TemporaryDirectory() as name:
        trial = snowpr.start_trial(benchmark, task.id, name).folder
        diff = benchmark.store.git(
            "diff-tree", "-p", "--binary", task.trees.base, task.trees.merged
        )
        line = ["git", "apply", "--whitespace=nowarn"]
        subprocess.run(line, input=diff, cwd=trial.workspace, check=True)
        ours = cost([*SNOWPR, "grade", name], Path(name))
        pytest = [trial.tools / "bin/pytest", "-q"]
        return Counter(grade=ours.seconds, test=cost(pytest, trial.workspace, ok=(0, 1)).seconds)


def main() -> None:
    benchmark, targets, total = snowpr.Benchmark.open(sys.argv[1]), Targets(), Counter()
    tasks = [task for task in benchmark.tasks.all() if task.state_before_review == "draft"][::3]
    for task in tasks:
        total.update(checking(benchmark, task))
        total.update(grading(benchmark, task))
    mean = {name: value / len(tasks) for name, value in total.items()}
    print(f"Means of {len(tasks)} tasks:", {name: round(one, 2) for name, one in mean.items()})
    targets.at_most("drafting and checking, in bare runs' times", mean["wall"] / mean["bare"], 1.5)
    targets.at_most("CPU seconds a task", mean["cpu"], 17.5)
    targets.at_most("runs that were made twice", total["repeated"], 0)
    targets.at_most("grading, s", mean["grade"], round(1.2 * mean["test"] + 1, 2))
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
