"""Holds the candidates against a count that shares no code with SnowPR.

Usage: .venv/bin/python benchmarks/recall.py CLONE...

Of the newest 300 changes, one qualifies if `git diff` shows an edit to a source file, and adds more
lines that start a case than it removes. Each that qualifies and is no candidate is listed.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Targets

import snowpr

CODE = re.compile(r"\.(java|go|py|cc|cpp|c|h|inc|rs|[jt]sx?)$")
TEST = re.compile(r"(^|/)tests?/|_(unit)?test\.\w+$|(^|/)test_[^/]*\.py$|\.(test|spec)\.")
NEITHER = re.compile(r"^(docs?|examples?|site)/")
CASE = re.compile(
    r"\s*(@(Parameterized|Repeated|MultiLocale)?Test\b|func (Test|Example)\w*\(|(async )?def test"
    r"|(TYPED_)?TEST(_[FP])?\(|#\[test\]|(it|test)\()"
)


def qualifies(clone: Path, base: str, commit: str) -> bool | None:
    """None if git cannot show the change."""
    done = subprocess.run(
        ["git", "diff", "--no-renames", "-U0", base, commit], cwd=clone, capture_output=True
    )
    path, source, cases = "", False, 0
    for line in done.stdout.decode(errors="replace").split("\n"):
        if line.startswith("diff --git "):
            path = line.rpartition(" b/")[2]
            source |= bool(CODE.search(path)) and not (TEST.search(path) or NEITHER.search(path))
        elif line[:1] in ("+", "-") and CODE.search(path) and CASE.match(line[1:]):
            cases += 1 if line[0] == "+" else -1
    return None if done.returncode else source and cases > 0


def main() -> None:
    targets = Targets()
    for clone in (Path(name).resolve() for name in sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "snowpr.toml").write_text(f'repo = "{clone}"')
            mined = snowpr.mine(snowpr.Benchmark.open(folder), snowpr.Window(last=300))
        counted = [
            one for one in mined.changes if qualifies(clone, one.origin.base, one.origin.commit)
        ]
        print(f"{clone.name}: {len(mined.candidates)} candidates, {len(counted)} by the count")
        lost = [(one, one.drop) for one in counted if one.drop]
        for change, drop in lost:
            print(f"  {change.origin.commit[:10]} {drop.rule}: {drop.evidence}")
        targets.at_least("  candidates, %", 100 - 100 * len(lost) / len(counted), 98)
        unseen = sum(bool(change.own_drop) for change, _ in lost)
        targets.at_least("  with reverts and duplicates, %", 100 - 100 * unseen / len(counted), 98)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
