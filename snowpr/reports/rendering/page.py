"""Writes a report as one HTML page, which has no script and loads nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean

from snowpr.records.report import Report
from snowpr.reports import rendering
from snowpr.reports.attributes import SCALE
from snowpr.reports.grid import AgentTrials, TaskTrials
from snowpr.reports.rendering import charts
from snowpr.storage.data import DataFiles

_MAX_CELLS = 20_000
_MAX_FILE_BYTES = 40_000
_MAX_EMBEDDED_BYTES = 20_000_000


@dataclass(frozen=True)
class GridRow:
    """A task's row in the grid, with a cell for each agent. The template reads these fields."""

    task: str
    cells: list[TaskTrials | None]


class _FileEmbedder:
    """Reads instructions and diffs for the page, within a limit for each and one for them all."""

    def __init__(self) -> None:
        self._bytes_left = _MAX_EMBEDDED_BYTES

    def __call__(self, path: Path | None) -> str:
        """Follows no link: a trial folder may come from anyone, and a link lead to any file."""
        if not path or path.is_symlink() or not path.is_file():
            return ""
        with path.open("rb") as file:
            content = file.read(max(min(_MAX_FILE_BYTES, self._bytes_left), 0))
            self._bytes_left -= len(content)
            rest = f"\n[The rest is in {path.parent.name}/{path.name}.]" if file.read(1) else ""
        return content.decode(errors="replace") + rest


def as_page(
    report: Report,
    agents: Sequence[AgentTrials],
    funnel: Mapping[str, int],
    data: DataFiles,
    for_sharing: bool,
) -> bytes:
    """Renders the page. `for_sharing` leaves out code, instructions and reasons, which may quote
    code.
    """
    by_name = {agent.name: agent for agent in agents}
    ordered = [by_name[score.agent] for score in report.agents]
    tasks = _hardest_first(ordered)
    shown = tasks[: _MAX_CELLS // len(ordered)]
    text = data.render(
        "task_templates/report/report.html.j2",
        report=report,
        pareto=charts.pareto(report.agents),
        intervals=charts.intervals(report.agents),
        budgets=_budget_charts(report),
        scaling=_scaling_charts(report),
        scores=rendering.scores(report),
        details=list(rendering.details(report)),
        slices=list(rendering.slices(report)),
        extremes=list(rendering.extremes(report)),
        grid=[GridRow(task, [agent.by_task.get(task) for agent in ordered]) for task in shown],
        unshown=len(tasks) - len(shown),
        funnel=funnel,
        links=not for_sharing,
        read=_FileEmbedder(),
    )
    return text.encode(errors="replace")


def _budget_charts(report: Report) -> list[tuple[str, str, list[str]]]:
    """Returns each chart with its title and the agents that it leaves out."""
    agents = [score.agent for score in report.agents]
    return [
        (rendering.BUDGET_TITLES[part.unit], charts.budget_curves(part, agents), part.left_out)
        for part in report.budgets
        if part.round_budgets
    ]


def _scaling_charts(report: Report) -> dict[str, str]:
    plotted = (step for step in report.slices if step.value.isdigit() and step.agents)
    groups = ((by, [*steps]) for by, steps in groupby(plotted, lambda step: step.by))
    return {by: charts.scaling(steps) for by, steps in groups if by.endswith(SCALE) and steps[1:]}


def _hardest_first(agents: Sequence[AgentTrials]) -> list[str]:
    real_agents = [agent for agent in agents if not agent.sample.is_baseline] or agents

    def ease(task: str) -> float:
        return fmean(
            [agent.revisions[task][0].rate for agent in real_agents if task in agent.revisions]
            or [-1]
        )

    return sorted(
        {task for agent in agents for task in agent.by_task}, key=lambda task: (ease(task), task)
    )
