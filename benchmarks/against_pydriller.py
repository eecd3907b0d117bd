"""Mines a clone's newest 1,000 commits with SnowPR, and with PyDriller.

Usage: .venv/bin/python benchmarks/against_pydriller.py CLONE (needs the extra `benchmarks`)

PyDriller gets the same job and no more: for commits that touch both source and tests, list the
functions that their test files gained. Its history must be linear, so that both see the same.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import SNOWPR, Targets, cost

COUNT = 1000
CODE = re.compile(r"\.(java|go|py|cc|cpp|c|h|rs|[jt]s)$")
TEST = re.compile(r"(^|/)tests?/|_(unit)?test\.\w+$|Test\.java$")


def drill(clone: str) -> None:
    from pydriller import Git

    line = ["git", "rev-list", "--first-parent", f"-{COUNT}", "HEAD"]
    git = Git(clone)
    for oid in subprocess.check_output(line, cwd=clone, text=True).split():
        files = {one.new_path or one.old_path: one for one in git.get_commit(oid).modified_files}
        code = [path for path in files if CODE.search(path)]
        tests = [files[path] for path in code if TEST.search(path)]
        for file in tests if len(tests) < len(code) else ():
            old = {method.long_name for method in file.methods_before}
            print(oid, [method.long_name for method in file.methods if method.long_name not in old])


def main() -> None:
    clone, targets = Path(sys.argv[1]).resolve(), Targets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "snowpr.toml").write_text(f'repo = "{clone}"')
        theirs = cost([sys.executable, Path(__file__).resolve(), clone, "--drill"], folder)
        ours = cost([*SNOWPR, "mine", "--last", COUNT], folder)
    print(f"SnowPR {ours.seconds:.1f} s, PyDriller {theirs.seconds:.1f} s")
    targets.at_least("times faster", theirs.seconds / ours.seconds, 5)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    drill(sys.argv[1]) if "--drill" in sys.argv else main()
