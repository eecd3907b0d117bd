"""A report as Markdown and as CSV."""

from snowpr.home.data import Data
from snowpr.home.tables import as_csv
from snowpr.records.report import Report, Score
from snowpr.reports import showing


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
