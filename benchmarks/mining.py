"""Mines a synthetic monorepo's month, beside `git log -p` over the same changes.

Usage: .venv/bin/python benchmarks/mining.py FOLDER

It writes the monorepo to FOLDER first, unless it is there. It exits with 1 if a target is missed.
"""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from measuring import SNOWPR, Cost, Targets, cost, medians


def monorepo(folder: Path) -> Path:
    if not (folder / "truth.json").exists():
        script = Path(__file__).with_name("make_monorepo.py")
        line = [sys.executable, script, folder / "acme", "--truth", folder / "truth.json"]
        subprocess.run(line, check=True)
    return folder / "acme"


def mine_afresh(repository: Path, count: int) -> Cost:
    shutil.rmtree((repository / ".snowpr").resolve(), ignore_errors=True)
    return cost([*SNOWPR, "mine", "--last", count], repository)


def wrong_changes(repository: Path, truth: list[dict]) -> int:
    listed = subprocess.check_output(
        [*SNOWPR, "changes", "--json"], cwd=repository, stderr=subprocess.DEVNULL
    )
    found = {
        change["pr"]: sorted(
            (case.partition("::")[0], case.partition("::")[2].rpartition(".")[2])
            for case in change["added_cases"]
        )
        for change in json.loads(listed)
    }
    return sum(
        found.get(row["pr"]) != sorted((case["path"], case["name"]) for case in row["added_tests"])
        for row in truth
    )


def main() -> None:
    folder, targets = Path(sys.argv[1]), Targets()
    repository = monorepo(folder)
    truth = json.loads((folder / "truth.json").read_text())
    count = len(truth)

    tenth, log, month = medians(
        partial(mine_afresh, repository, count // 10),
        partial(cost, ["git", "log", "--first-parent", "-m", "-p", f"-{count}"], repository),
        partial(mine_afresh, repository, count),
    )
    print(f"{count} changes: mine {month.seconds:.1f} s, git log -p {log.seconds:.1f} s")
    targets.at_most("wall time, as a share of git log's", month.seconds / log.seconds, 0.75)
    targets.at_most("largest process, MB", month.megabytes, 600)
    targets.at_most("changes whose added cases are wrong", wrong_changes(repository, truth), 0)
    targets.at_most("cost of ten times the changes", month.seconds / tenth.seconds, 11)
    [again] = medians(partial(cost, [*SNOWPR, "mine", "--last", count], repository))
    targets.at_most("mining again, s", again.seconds, 2)
    for words in (["changes"], ["changes", "--json"], ["status"], ["show", str(truth[0]["pr"])]):
        [answer] = medians(partial(cost, [*SNOWPR, *words], repository))
        targets.at_most(f"{' '.join(words)}, s", answer.seconds, 1)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
