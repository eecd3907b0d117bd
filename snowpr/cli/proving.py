"""The command `prove`."""

from dataclasses import replace

import click

from snowpr.cli.building import about, approved_ids, lost_approval_notes, with_reports
from snowpr.cli.options import (
    cluster_option,
    completing,
    dry_run_option,
    jobs_option,
    json_option,
    open_benchmark,
    repeatable_option,
    tasks_argument,
)
from snowpr.cli.output import progress, reply
from snowpr.cli.running import CommandWithLists

_MOST_ERRORS = 5


@click.command(cls=CommandWithLists)
@tasks_argument
@repeatable_option(
    "--agent",
    "agents",
    shell_complete=completing("agents"),
    metavar="NAME",
    help="One or more agents under [agents].  [default: those under [prove]]",
)
@click.option(
    "--trials",
    type=click.IntRange(1, 100),
    metavar="N",
    help="Trials of each task by each agent.  [default: 2]",
)
@jobs_option
@cluster_option
@dry_run_option
@json_option
def prove(
    ids: tuple[str, ...],
    agents: tuple[str, ...],
    trials: int | None,
    jobs: int | None,
    cluster: str | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Have agents solve the tasks blind, and repair what is unfair.

    Takes every task that passes its checks, or these. No trial is paid for twice, or scored in a
    report. Exits with 1 if a task stays unfair, and with 3 if a trial got no verdict or the model
    gave no answer.
    """
    from snowpr.cli.views.opinions import dry_run_reply
    from snowpr.cli.views.proof import error_lines, proofs_lines
    from snowpr.pipeline import build as commands
    from snowpr.pipeline.build import dry_run as plan

    benchmark = open_benchmark()
    if dry_run:
        return reply(dry_run_reply(plan.prove(benchmark, agents, ids, trials)), as_json)
    approved = approved_ids(benchmark)
    result = commands.prove(
        benchmark, agents, ids, trials=trials, jobs=jobs, cluster=cluster, progress=progress
    )
    tasks = result.tasks
    unanswered = {task_id for report in result.reports for task_id in report.unanswered}
    solvers = agents or benchmark.config.prove.agents
    errors = {task.id: [*error_lines(task, solvers)] for task in tasks}
    codes = {
        task.id: 3 if task.problem or errors[task.id] or task.id in unanswered else task.is_unfair
        for task in tasks
    }
    answer = about(benchmark, tasks, int(max(codes.values(), default=0)))
    notes = [
        f"{task_id} got no verdict from {lines[0]}" for task_id, lines in errors.items() if lines
    ]
    notes = [*answer.notes, *notes[:_MOST_ERRORS], *lost_approval_notes(approved, tasks)]
    answer = replace(answer, lines=lambda: proofs_lines(tasks), notes=notes)
    flagged = (task.id for task in tasks if task.proof and task.proof.flagged)
    for task_id in [*filter(codes.get, codes), *flagged][:1]:
        answer = replace(answer, next_step=f"`snowpr show {task_id}` has the evidence.")
    return reply(with_reports(answer, result), as_json)
