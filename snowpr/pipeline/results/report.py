"""`report`: renders a report in the formats that were asked for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.pipeline.results.funnel import funnel
from snowpr.records.report import Report
from snowpr.reports.rendering.files import as_markdown, is_report, scores_as_csv
from snowpr.reports.selection import Selection
from snowpr.reports.sources import Source, parse_source
from snowpr.storage.outputs import require_writable

ReportFormat = Literal["html", "markdown", "csv"]


def benchmark_here() -> Benchmark | None:
    """Returns the current folder's benchmark, if any. A report on a table needs none."""
    return Benchmark(root) if (root := Benchmark.root_of(".")) else None


def require_outputs(outputs: Sequence[Path], sources: Sequence[Source]) -> None:
    """Raises if writing an output would overwrite a source, or a file that is no report."""
    require_writable(outputs, [parse_source(source)[1] for source in sources], is_report)


def render_report(
    form: ReportFormat, report: Report, selection: Selection, for_sharing: bool = False
) -> bytes:
    data = selection.data
    if form == "html":
        from snowpr.reports.rendering.page import as_page

        return as_page(report, selection.agents, _funnel(report, selection), data, for_sharing)
    return as_markdown(report, data) if form == "markdown" else scores_as_csv(report)


def _funnel(report: Report, selection: Selection) -> Mapping[str, int]:
    if not selection.benchmark or not (totals := funnel(selection.benchmark)).changes:
        return {}
    sound = totals.states["draft"] + totals.states["approved"]
    return {
        "merged changes": totals.changes,
        "candidates, after the rules": totals.candidates,
        "built into tasks": totals.tasks,
        "passed the checks, and not rejected": sound,
        "approved": totals.states["approved"],
        "in this report": report.tasks,
    }
