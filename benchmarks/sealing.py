"""Seals a workspace of the synthetic monorepo, beside a plain checkout of the same tree.

Usage: .venv/bin/python benchmarks/sealing.py FOLDER (the one that mining.py takes)

Nothing is kept from one seal to the next, so a cold one and a warm one are the same work, and it
is held against the warm target.
"""

import sys
import tempfile
from pathlib import Path

from measuring import Cost, Targets, cost, medians

from mining import monorepo

SEAL = """
import pathlib, sys, snowpr
from snowpr.workspaces.seal import seal
benchmark = snowpr.Benchmark.open()
seal(benchmark.store, benchmark.history.tree_of("HEAD"), pathlib.Path(sys.argv[1], "workspace"))
"""
CHECKOUT = 'GIT_INDEX_FILE="$0/.index" git --work-tree="$0" read-tree --reset -u HEAD'


def into_a_new_folder(line: list[str], repository: Path) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return cost([*line, folder], repository)


def main() -> None:
    repository, targets = monorepo(Path(sys.argv[1])), Targets()
    plain, sealed = medians(
        lambda: into_a_new_folder(["sh", "-c", CHECKOUT], repository),
        lambda: into_a_new_folder([sys.executable, "-c", SEAL], repository),
    )
    print(f"Sealed workspace {sealed.seconds:.1f} s, plain checkout {plain.seconds:.1f} s")
    targets.at_most("in plain checkouts", sealed.seconds / plain.seconds, 1.5)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
