"""Holds the text checks against people's labels of SWE-bench Lite tasks.

Usage: .venv/bin/python benchmarks/fairness.py LABELS.csv TASKS.csv CLONES [--rows]

LABELS has instance_id, repo, base_commit, false_negative, underspecified and
solution_in_description. TASKS has instance_id, problem_statement, patch and test_patch. CLONES is
a folder with a clone of each repository, under its name. Where a clone lacks the base commit, each
file comes from its oldest tag that the file's patch applies to, or else from the hunks alone.
No test is run: the cases that a
change adds or changes stand in for its new cases.
"""

import csv
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from snowpr.checks import TEXT_CHECKS
from snowpr.checks.analysis import FixAnalysis
from snowpr.checks.context import TextCheckContext
from snowpr.checks.settings import CheckSettings
from snowpr.config import Paths
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.languages.layout import Layout
from snowpr.records.review import CheckResult
from snowpr.storage.data import DataFiles

LAYOUT, SETTINGS = Layout(DataFiles(), Paths(), lambda path: ""), CheckSettings.load(DataFiles())
Row = dict[str, str]


def git(folder: Path, *arguments: str, feed: bytes = b"") -> bytes | None:
    done = subprocess.run(["git", *arguments], cwd=folder, input=feed, capture_output=True)
    return None if done.returncode else done.stdout


def edits(clone: Path, base: str, patch: str) -> Iterator[FileEdit]:
    has_base = git(clone, "cat-file", "-e", base) is not None
    places = [base] if has_base else (git(clone, "tag", "--sort=v:refname") or b"").decode().split()
    for part in re.split(r"(?m)^(?=diff --git )", patch.replace("\r\n", "\n"))[1:]:
        path = part.split()[3].removeprefix("b/")
        for context, place in ((context, place) for context in "31" for place in places):
            with tempfile.TemporaryDirectory() as name:
                file = Path(name, path)
                if (old := git(clone, "show", f"{place}:{path}")) is not None:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(old)
                feed = part.encode()
                if git(Path(name), "apply", f"-C{context}", "--recount", feed=feed) is not None:
                    new = file.read_bytes() if file.exists() else b""
                    yield FileEdit(path, old or b"", new, LAYOUT.language(path))
                    break
        else:
            yield FileEdit(path, *from_hunks(part), LAYOUT.language(path))


def from_hunks(part: str) -> tuple[bytes, bytes]:
    """Each hunk under the line that git gives as its heading."""
    body = re.sub(r"(?m)^@@.*?@@ ?", " ", part[part.find("\n@@") + 1 :]).splitlines()
    old, new = ("\n".join(line[1:] for line in body if line[:1] in keep) for keep in (" -", " +"))
    return old.encode(), new.encode()


def study_of(row: Row, clones: Path) -> FixAnalysis:
    clone = clones / row["repo"].partition("/")[2]
    fix, tests = (
        list(edits(clone, row["base_commit"], row[key])) for key in ("patch", "test_patch")
    )
    return FixAnalysis(fix, tests, case_edits(tests).touched)


def results_for(row: Row, analysis: FixAnalysis) -> dict[str, CheckResult]:
    text = TextCheckContext(
        row["problem_statement"], analysis.demands(SETTINGS.names_symbols.mocking), SETTINGS
    )
    return {name: check(text) for name, check in TEXT_CHECKS.items()}


def score(what: str, pairs: list[tuple[bool, bool]]) -> None:
    hits, flagged = pairs.count((True, True)), sum(flag for flag, _ in pairs)
    bad = sum(label for _, label in pairs)
    print(
        f"{what}: precision {hits}/{flagged} = {hits / max(flagged, 1):.0%}, "
        f"recall {hits}/{bad} = {hits / bad:.0%}, in {len(pairs)} rows"
    )


def report(rows: list[tuple[Row, dict[str, CheckResult]]]) -> None:
    def is_unfair(row: Row) -> bool | None:
        return int(row["false_negative"]) >= 2 if row["false_negative"] else None

    def is_leaky(row: Row) -> bool:
        return row["solution_in_description"] == "Exact patch"

    fairness = ("names-symbols", "states-wording")
    measures: list[tuple[tuple[str, ...], Callable[[Row], bool | None]]] = [
        *(((name,), is_unfair) for name in fairness),
        (fairness, is_unfair),
        (("no-leak",), is_leaky),
    ]
    for names, label in measures:
        for warnings in (False, True):
            pairs = [
                (any(got[n].status == "fail" or (warnings and got[n].warnings) for n in names), bad)
                for row, got in rows
                if (bad := label(row)) is not None
            ]
            score(f"{' or '.join(names)}{', with warnings' * warnings}", pairs)


def read_rows(labels: str, tasks: str) -> list[Row]:
    csv.field_size_limit(10**8)
    with Path(labels).open(encoding="utf-8") as one, Path(tasks).open(encoding="utf-8") as other:
        texts = {row["instance_id"]: row for row in csv.DictReader(other)}
        return [row | texts[row["instance_id"]] for row in csv.DictReader(one)]


def main() -> None:
    studies = [(row, study_of(row, Path(sys.argv[3]))) for row in read_rows(*sys.argv[1:3])]
    rows = [(row, results_for(row, analysis)) for row, analysis in studies]
    for row, results in rows if "--rows" in sys.argv else ():
        for one in results.values():
            for line in (*[one.detail][: one.status == "fail"], *one.warnings):
                print(
                    row["instance_id"], row["false_negative"], row["solution_in_description"], line
                )
    report(rows)


if __name__ == "__main__":
    main()
