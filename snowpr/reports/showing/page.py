"""A report as one page, which has no script and loads nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean

from snowpr.records.report import Report
from snowpr.reports import showing
from snowpr.reports.grid import Cell, Column
from snowpr.reports.kinds import SCALE
from snowpr.reports.showing import charts
from snowpr.storage.data import Data

_MOST_CELLS = 20_000
_LONGEST_FILE = 40_000
_MOST_CODE = 20_000_000


@dataclass(frozen=True)
class Line:
    """Of the grid."""

    task: str
    cells: list[Cell | None]


class _Reader:
    def __init__(self) -> None:
        self._room = _MOST_CODE

    def __call__(self, path: Path | None) -> str:
        """A folder may come from anyone, and a link in it lead to any file of the user's."""
        if not path or path.is_symlink() or not path.is_file():
            return ""
        with path.open("rb") as file:
            content = file.read(max(min(_LONGEST_FILE, self._room), 0))
            self._room -= len(content)
            rest = f"\n[The rest is in {path.parent.name}/{path.name}.]" * bool(file.read(1))
        return content.decode(errors="replace") + rest


def as_page(
    report: Report,
    columns: Sequence[Column],
    funnel: Mapping[str, int],
    data: Data,
    for_sharing: bool,
) -> bytes:
    """A reason may quote code, so it is left out `for_sharing` too."""
    named = {one.name: one for one in columns}
    ordered = [named[one.agent] for one in report.agents]
    tasks = _hardest_first(ordered)
    shown = tasks[: _MOST_CELLS // len(ordered)]
    text = data.render(
        "task_templates/report/report.html.j2",
        report=report,
        pareto=charts.pareto(report.agents),
        intervals=charts.intervals(report.agents),
        scaling=_scaling(report),
        scores=showing.scores(report),
        details=list(showing.details(report)),
        slices=list(showing.slices(report)),
        extremes=list(showing.extremes(report)),
        grid=[Line(task, [one.cells.get(task) for one in ordered]) for task in shown],
        unshown=len(tasks) - len(shown),
        funnel=funnel,
        links=not for_sharing,
        read=_Reader(),
    )
    return text.encode(errors="replace")


def _scaling(report: Report) -> dict[str, str]:
    plotted = (step for step in report.slices if step.value.isdigit() and step.agents)
    kinds = ((by, [*steps]) for by, steps in groupby(plotted, lambda step: step.by))
    return {by: charts.scaling(steps) for by, steps in kinds if by.endswith(SCALE) and steps[1:]}


def _hardest_first(columns: Sequence[Column]) -> list[str]:
    rivals = [one for one in columns if not one.sample.is_baseline] or columns

    def ease(task: str) -> float:
        return fmean([x.revisions[task][0].rate for x in rivals if task in x.revisions] or [-1])

    return sorted({task for one in columns for task in one.cells}, key=lambda x: (ease(x), x))
