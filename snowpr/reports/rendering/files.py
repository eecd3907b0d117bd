"""Writes a report as Markdown or CSV, and recognises a file that holds an earlier report."""

import re
from pathlib import Path

from snowpr.records.report import Report, Score
from snowpr.reports import rendering
from snowpr.storage.data import DataFiles
from snowpr.storage.tables import as_csv

_REPORT = re.compile(
    rb"(?s)<!doctype html>.*<title>Which agent\? \xc2\xb7 SnowPR</title>"
    rb"|# Which agent\?\s+\*\*.*\n## Scores\s+pass@1 is the share of trials that pass\."
    rb"|agent,is_baseline,tasks,trials,errors,pass_at_1,[\w,]*,interval_low,interval_high\r?\n"
)
_HEAD_BYTES = 100_000


def is_report(path: Path) -> bool:
    """Returns whether the file begins as the default HTML, the default Markdown or the CSV does."""
    with path.open("rb") as file:
        return bool(_REPORT.match(file.read(_HEAD_BYTES)))


def as_markdown(report: Report, data: DataFiles) -> bytes:
    sections = [rendering.scores(report), *rendering.details(report), *rendering.slices(report)]
    values = {"report": report, "sections": sections, "extremes": list(rendering.extremes(report))}
    return data.render("task_templates/report/report.md.j2", **values).encode(errors="replace")


def scores_as_csv(report: Report) -> bytes:
    names = [name for name in Score.model_fields if name not in ("interval", "phases")]
    rows = (
        [*(getattr(score, name) for name in names), *(score.interval or (None, None))]
        for score in report.agents
    )
    return as_csv([[*names, "interval_low", "interval_high"], *rows])
