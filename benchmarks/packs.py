"""What the packs cost: the whole warehouse, and the scenarios as their scale grows.

Usage: .venv/bin/python benchmarks/packs.py
"""

import sys
import tempfile
from pathlib import Path

from measuring import SNOWPR, Cost, Targets, cost

from snowpr.authoring.packs import PACKS

LOAD = "import duckdb; duckdb.connect('w.duckdb').execute(open('warehouse/load.sql').read())"
SCALES = (2_000, 20_000)


def added(top: Path, *options: object) -> tuple[Cost, Path]:
    folder = Path(tempfile.mkdtemp(dir=top))
    return cost([*SNOWPR, "add", "--pack", *options], folder), folder


def main(top: Path) -> None:
    targets, seconds = Targets(), {}
    for scale in (58, 579):
        options = ("--scale", scale, "--task", "fifo-costing", "--scaffold", "out")
        written, folder = added(top, "warehouse", *options)
        loaded = cost([sys.executable, "-c", LOAD], next(folder.glob("out/*/start")))
        seconds[scale] = written.seconds + loaded.seconds
    targets.at_most("seconds to generate and load 579 tables", seconds[579], 60)
    targets.at_most("as a multiple of 58 tables", seconds[579] / seconds[58], 11)
    # The first one fills the cache of environments.
    added(top, "dataops", "--task", "fan-out")
    for task in PACKS["dataops"].tasks:
        small, large = (added(top, "dataops", "--task", task, "--scale", x)[0] for x in SCALES)
        targets.at_most(f"seconds to add and check {task} at 2,000", small.seconds, 30)
        targets.at_most("  cost of ten times the scale", large.seconds / small.seconds, 11)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
