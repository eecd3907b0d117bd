"""Holds the judge's ratings of fairness against people's labels of SWE-bench Lite tasks.

Usage: .venv/bin/python benchmarks/judge_fairness.py LABELS.csv TASKS.csv FOLDER
           --half tuning|held-out [--rows]

LABELS and TASKS are those of fairness.py. FOLDER has a snowpr.toml whose [llm] names the model, and
keeps its replies. The judge gets each issue as a change's text, with the patches as its diff.
A task is unfair if `underspecified` or `false_negative` is 2 or more. Unlabelled rows are left out.
A hash of its id puts each row in one half. Tune on the first, whose answers --rows prints.
"""

import argparse
import hashlib
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event

from fairness import Row, read_rows

from snowpr.config import Config
from snowpr.llm import Models
from snowpr.llm.model import Model
from snowpr.progress import Progress
from snowpr.prompt_context.change import ChangeContext
from snowpr.prompt_context.excerpt import Excerpt, FileDiff, Side
from snowpr.records.base import now
from snowpr.records.change import Change, Origin
from snowpr.records.opinion import UNFAIR_SCORE, Judgement
from snowpr.screening.judge import judge
from snowpr.statistics import share
from snowpr.storage import BenchmarkHome
from snowpr.storage.data import DataFiles

HALVES = ("tuning", "held-out")
RATING_BY_LABEL = {"underspecified": "clarity", "false_negative": "tolerance"}


def half_of(row: Row) -> str:
    # The first byte is even for every labelled row, so it cannot split them.
    return HALVES[hashlib.sha256(row["instance_id"].encode()).digest()[2] % 2]


def file_diffs(patch: str, side: Side) -> list[FileDiff]:
    diffs = []
    for part in re.split(r"(?m)^(?=diff --git )", patch.replace("\r\n", "\n"))[1:]:
        header, mark, hunks = part.partition("\n@@")
        status = "new" if "\nnew file" in header else "changed"
        diffs.append(FileDiff(part.split()[3].removeprefix("b/"), side, status, mark[1:] + hunks))
    return diffs


def judged(model: Model, config: Config, row: Row) -> Judgement:
    title, _, text = row["problem_statement"].replace("\r\n", "\n").partition("\n")
    base = row["base_commit"]
    origin = Origin(pr=None, commit=base, base=base, merged_at=now(), title=title, text=text)
    files = file_diffs(row["patch"], "fix") + file_diffs(row["test_patch"], "tests")
    change = Change(id=row["instance_id"], origin=origin, settings="")
    return judge(model, config, change, ChangeContext(origin, Excerpt(files, cases=())))


def rate(part: int, whole: int) -> str:
    if (found := share(part, whole)) is None:
        return "0/0"
    low, high = found.interval
    return f"{part}/{whole} = {found.value:.0%} ({low:.0%} to {high:.0%})"


def score(what: str, flags: list[bool], labels: list[bool]) -> None:
    hits = sum(flag and label for flag, label in zip(flags, labels, strict=True))
    print(f"{what}: precision {rate(hits, sum(flags))}, recall {rate(hits, sum(labels))}")


def report(rows: list[Row], judgements: list[Judgement]) -> None:
    unfair = [any(int(row[label]) >= 2 for label in RATING_BY_LABEL) for row in rows]
    print(f"{len(rows)} rows, {sum(unfair)} of them unfair. Intervals are Wilson's, at 95%.")
    score("unfair", [judgement.is_unfair_as_written for judgement in judgements], unfair)
    for label, rating in RATING_BY_LABEL.items():
        flags = [(getattr(judgement, rating) or 5) <= UNFAIR_SCORE for judgement in judgements]
        score(f"{label}, by {rating}", flags, [int(row[label]) >= 2 for row in rows])
    print(f"rejected outright: {sum(judgement.verdict == 'reject' for judgement in judgements)}")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("labels", "tasks", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--half", choices=HALVES, required=True)
    parser.add_argument("--rows", action="store_true")
    options = parser.parse_args()
    if options.rows and options.half != "tuning":
        parser.error("--rows would spoil the held-out half.")
    rows = [
        row
        for row in read_rows(options.labels, options.tasks)
        if half_of(row) == options.half and all(row[label] for label in RATING_BY_LABEL)
    ]
    config = Config.model_validate(tomllib.loads((options.folder / "snowpr.toml").read_text()))
    home = BenchmarkHome(options.folder)
    with Models(config.llm, home, DataFiles(), Event(), Progress()) as models:
        model = models.of("judge")
        with ThreadPoolExecutor(model.settings.concurrency) as pool:
            judgements = list(pool.map(partial(judged, model, config), rows))
    for row, judgement in zip(rows, judgements, strict=True) if options.rows else ():
        answer = judgement.model_dump_json(exclude={"provenance", "format"})
        print(row["instance_id"], *(row[label] for label in RATING_BY_LABEL), answer)
    print(f"{model.settings.model}, with the prompt {model.prompt.digest[:8]}")
    report(rows, judgements)


if __name__ == "__main__":
    main()
