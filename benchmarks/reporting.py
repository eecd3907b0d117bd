"""Reports on 100,000 made-up trials of 20 agents, with costs, tokens and slices.

Usage: .venv/bin/python benchmarks/reporting.py [FOLDER]
"""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import SNOWPR, Targets, cost, medians

HEADER = "task,agent,trial,passed,cost_usd,input_tokens,output_tokens,seconds,area,language"


def rows():
    chance = random.Random(0)
    for task in range(1000):
        ease, kinds = chance.betavariate(0.6, 0.6), f"area-{task % 7},language-{task % 3}"
        for agent, trial in ((a, t) for a in range(20) for t in range(5)):
            passed = chance.random() < ease ** (2 - agent / 14)
            size = chance.lognormvariate(0, 0.5) * (1 + agent + agent * 7 % 11)
            spent = f"{size / 10:.4f},{int(size * 90_000)},{int(size * 900)},{size * 40:.1f}"
            yield f"task-{task},agent-{agent},{trial},{passed},{spent},{kinds}"


def main(folder: Path) -> None:
    (folder / "trials.csv").write_text("\n".join([HEADER, *rows()]))
    forms, targets = (["--json"], ["--html", "report.html"]), Targets()
    jobs = (partial(cost, [*SNOWPR, "report", "trials.csv", *one], folder) for one in forms)
    for form, found in zip(forms, medians(*jobs), strict=True):
        targets.at_most(f"seconds with {form[0]}", found.seconds, 5)
        targets.at_most(f"MB with {form[0]}", found.megabytes, 1000)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
