"""The command `harden`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from snowpr.cli.building import about, approved_ids, lost_approval_notes, with_reports
from snowpr.cli.options import (
    cluster_option,
    dry_run_option,
    jobs_option,
    json_option,
    open_benchmark,
    tasks_argument,
)
from snowpr.cli.output import progress, reply, table

if TYPE_CHECKING:
    from snowpr.records.task import Task


@click.command()
@tasks_argument
@jobs_option
@cluster_option
@dry_run_option
@json_option
def harden(
    ids: tuple[str, ...], jobs: int | None, cluster: str | None, dry_run: bool, as_json: bool
) -> int:
    """Add cases that catch wrong solutions.

    Takes every task that passes its checks, or these. A new case voids an approval. Exits with 3
    if a task cannot run, or if an agent or a model gives no answer.
    """
    from snowpr.cli.views.opinions import dry_run_reply
    from snowpr.pipeline import build as commands
    from snowpr.pipeline.build import dry_run as plan

    benchmark = open_benchmark()
    if dry_run:
        return reply(dry_run_reply(plan.harden(benchmark, ids)), as_json)
    approved = approved_ids(benchmark)
    result = commands.harden(benchmark, ids, jobs=jobs, cluster=cluster, progress=progress)
    tasks = result.tasks
    is_unanswered = any(report.unanswered for report in result.reports)
    answer = about(benchmark, tasks, 3 if is_unanswered or any(t.problem for t in tasks) else 0)
    notes = [*answer.notes, *lost_approval_notes(approved, tasks)]
    answer = replace(answer, lines=lambda: _lines(tasks), notes=notes)
    return reply(with_reports(answer, result), as_json)


def _lines(tasks: "Sequence[Task]") -> Iterator[str]:
    def row(task: "Task") -> tuple[object, ...]:
        graded, bonus = (
            sum(len(test.cases) for test in task.hardened_tests if test.is_bonus == is_bonus)
            for is_bonus in (False, True)
        )
        refused = len(task.hardening.refusals) if task.hardening else 0
        return task.id, task.state, graded, bonus, refused, task.title

    header = ("ID", "STATE", "HARDENED CASES", "BONUS CASES", "REFUSED TESTS", "TITLE")
    yield from table([header, *map(row, tasks)])
