"""A report as Markdown and as CSV, and how a file shows that it is a report."""

import re
from pathlib import Path

from snowpr.records.report import Report, Score
from snowpr.reports import showing
from snowpr.storage.data import Data
from snowpr.storage.tables import as_csv

_REPORT = re.compile(
    rb"(?s)<!doctype html>.*<title>Which agent\? \xc2\xb7 SnowPR</title>"
    rb"|# Which agent\?\s+\*\*.*\n## Scores\s+pass@1 is the share of trials that pass\."
    rb"|agent,is_baseline,tasks,trials,errors,pass_at_1,[\w,]*,interval_low,interval_high\r?\n"
)
_TELLING_BYTES = 100_000


def is_report(path: Path) -> bool:
    """Whether it begins as the shipped page, the shipped Markdown or the CSV does."""
    with path.open("rb") as file:
        return bool(_REPORT.match(file.read(_TELLING_BYTES)))


def as_markdown(report: Report, data: Data) -> bytes:
    sections = [showing.scores(report), *showing.details(report), *showing.slices(report)]
    values = {"report": report, "sections": sections, "extremes": list(showing.extremes(report))}
    return data.render("task_templates/report/report.md.j2", **values).encode(errors="replace")


def scores_as_csv(report: Report) -> bytes:
    names = [name for name in Score.model_fields if name not in ("interval", "phases")]
    rows = (
        [*(getattr(x, name) for name in names), *(x.interval or (None, None))]
        for x in report.agents
    )
    return as_csv([[*names, "interval_low", "interval_high"], *rows])
