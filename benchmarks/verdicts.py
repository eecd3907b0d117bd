"""Grades the real fix and an empty trial of every sound task in a benchmark.

Usage: .venv/bin/python benchmarks/verdicts.py FOLDER

The fix comes from `git diff` of the repository and is applied in the trial's workspace, so this
does not rely on SnowPR's own split. It exits with 1 if any verdict is wrong.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import snowpr


def verdicts(benchmark: snowpr.Benchmark, task: snowpr.Task) -> tuple[str, str]:
    assert task.origin
    with tempfile.TemporaryDirectory() as folder:
        workspace = snowpr.start_trial(benchmark, task.id, folder).folder.workspace
        empty = snowpr.grade_trial(folder)
        diff = ["git", "diff-tree", "--patch", "--binary", task.origin.base, task.origin.commit]
        patch = subprocess.check_output(diff, cwd=benchmark.repository.top)
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"], input=patch, cwd=workspace, check=True
        )
        fixed = snowpr.grade_trial(folder)
    if (fixed.verdict, empty.verdict) != ("pass", "fail"):
        print(f"{task.id}\n  fix: {fixed.reason}\n  empty: {empty.reason}")
    return fixed.verdict, empty.verdict


def main() -> None:
    benchmark = snowpr.Benchmark.open(sys.argv[1])
    tasks = [task for task in benchmark.tasks.all() if task.state in ("draft", "approved")]
    with ThreadPoolExecutor(2) as pool:
        counts = Counter(pool.map(lambda task: verdicts(benchmark, task), tasks))
    for (fixed, empty), number in counts.most_common():
        print(f"{number} of {len(tasks)} tasks: real fix {fixed}, empty trial {empty}")
    sys.exit(set(counts) != {("pass", "fail")})


if __name__ == "__main__":
    main()
