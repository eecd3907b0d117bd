"""mine, build, draft, check and audit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from snowpr.cli.options import (
    cluster_option,
    count_option,
    dry_run_option,
    jobs_option,
    json_option,
    open_benchmark,
    repeatable_option,
    repeats_option,
    tasks_argument,
    window_options,
)
from snowpr.cli.output import Reply, progress, reply, table
from snowpr.words import count, listed

if TYPE_CHECKING:
    from snowpr.benchmark import Benchmark
    from snowpr.pipeline.build import StagesResult
    from snowpr.records.task import Task

_MOST_AREAS = 10


@click.command()
@window_options
@json_option
def mine(github: bool, as_json: bool, **chosen: Any) -> int:
    """Find the merged changes that could become tasks."""
    from collections import Counter

    from snowpr import mining
    from snowpr.mining.window import Window
    from snowpr.runners.registry import ANY_COMMAND

    window = Window.parse(**chosen)
    mined = mining.mine(benchmark := open_benchmark(), window, progress, github=github)
    dropped = dict(
        Counter(change.drop.rule for change in mined.changes if change.drop).most_common()
    )
    changes, candidates = len(mined.changes), len(mined.candidates)
    document = {
        "changes": changes,
        "candidates": candidates,
        "new": mined.new,
        "dropped": dropped,
        "notes": mined.notes,
    }
    rows = [
        ("changes", changes, f"{mined.new:,} of them new"),
        *((f"  {rule}", number, "dropped") for rule, number in dropped.items()),
        ("candidates", candidates, ""),
    ]
    step = "`snowpr build` drafts and checks them." if candidates else "Try a wider --since."
    if candidates and not as_json and not any(map(benchmark.runners_for, mined.candidates)):
        step = f"No runner fits their tests. {ANY_COMMAND}"
    if not candidates and (unwanted := [change for change in mined.changes if change.scope_drop]):
        areas = Counter(change.area for change in unwanted).most_common(_MOST_AREAS)
        step = f"Narrow it less. The largest areas are: {', '.join(name for name, _ in areas)}."
    return reply(Reply(document, lambda: table(rows), step, mined.notes), as_json)


@click.command()
@window_options
@repeatable_option(
    "--kind",
    "kinds",
    metavar="KIND",
    help="A kind of task to build. Give it once for each.  [default: change]",
)
@count_option("--limit", default=50, help="Candidates to build, of each kind.  [default: 50]")
@repeats_option
@click.option("--no-audit", is_flag=True, help="Leave out the audit and the hardening.")
@jobs_option
@cluster_option
@dry_run_option
@json_option
def build(
    kinds: tuple[str, ...],
    limit: int,
    repeats: int,
    no_audit: bool,
    jobs: int | None,
    cluster: str | None,
    github: bool,
    dry_run: bool,
    as_json: bool,
    **chosen: Any,
) -> int:
    """Mine, draft, check, audit and harden tasks, up to their review.

    Exits with 0 even if tasks fail checks, and with 3 if no task can run.
    """
    from snowpr.cli.views.funnel import funnel_lines, step_after
    from snowpr.cli.views.opinions import dry_run_reply, stage_report_lines, stage_report_notes
    from snowpr.mining.window import Window
    from snowpr.pipeline import build as commands
    from snowpr.pipeline.build import dry_run as plan
    from snowpr.pipeline.results.funnel import funnel

    window = Window.parse(**chosen)
    benchmark = open_benchmark()
    if dry_run:
        return reply(
            dry_run_reply(plan.build(benchmark, window, kinds, limit, repeats, not no_audit)),
            as_json,
        )
    built = commands.build(
        benchmark,
        window,
        kinds=kinds,
        limit=limit,
        repeats=repeats,
        jobs=jobs,
        github=github,
        audit=not no_audit,
        cluster=cluster,
        progress=progress,
    )
    totals = funnel(benchmark)
    notes = [*built.notes, *stage_report_notes(built.reports), *_problem_notes(built.tasks)]
    document = {
        **totals.model_dump(),
        "built": [task.id for task in built.tasks],
        "notes": notes,
        "stages": [vars(report) for report in built.reports],
    }
    lines = [*funnel_lines(totals), *stage_report_lines(built.reports)]
    nothing_runs = bool(built.tasks) and totals.states["error"] == totals.tasks
    code = 3 if nothing_runs else 0
    return reply(Reply(document, lambda: lines, step_after(totals), notes, code), as_json)


@click.command()
@tasks_argument
@jobs_option
@cluster_option
@dry_run_option
@json_option
def draft(
    ids: tuple[str, ...], jobs: int | None, cluster: str | None, dry_run: bool, as_json: bool
) -> int:
    """Split, run and describe the candidates that are due, or these.

    Exits with 3 if none of them can run.
    """
    from snowpr.cli.views.opinions import dry_run_reply
    from snowpr.pipeline import build as commands
    from snowpr.pipeline.build import dry_run as plan

    benchmark = open_benchmark()
    if dry_run:
        return reply(dry_run_reply(plan.draft(benchmark, ids)), as_json)
    result = commands.draft(benchmark, ids, jobs=jobs, cluster=cluster, progress=progress)
    code = 3 if result.tasks and all(task.problem for task in result.tasks) else 0
    return reply(with_reports(about(benchmark, result.tasks, code), result), as_json)


@click.command()
@tasks_argument
@repeats_option
@jobs_option
@cluster_option
@json_option
def check(
    ids: tuple[str, ...], repeats: int, jobs: int | None, cluster: str | None, as_json: bool
) -> int:
    """Run the checks on the tasks that are due, or on these.

    Exits with 1 if a task fails a check, and with 3 if one cannot run.
    """
    from snowpr.pipeline import build as commands

    benchmark = open_benchmark()
    tasks = commands.check(
        benchmark, ids, repeats=repeats, jobs=jobs, cluster=cluster, progress=progress
    )
    return reply(about(benchmark, tasks, checked_code(tasks)), as_json)


@click.command()
@tasks_argument
@click.option(
    "--mutants",
    type=click.IntRange(min=0),
    metavar="N",
    help="Altered fixes to try on each task.  [default: 6]",
)
@jobs_option
@cluster_option
@dry_run_option
@json_option
def audit(
    ids: tuple[str, ...],
    mutants: int | None,
    jobs: int | None,
    cluster: str | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Attack the drafts, or these, with cheats, mutants and a model.

    Exits with 1 for an open blocking finding, and with 3 if a task cannot run or the model gives no
    answer.
    """
    from snowpr.cli.views.audit import audits_lines
    from snowpr.cli.views.opinions import dry_run_reply
    from snowpr.pipeline import build as commands
    from snowpr.pipeline.build import dry_run as plan

    benchmark = open_benchmark()
    if dry_run:
        return reply(dry_run_reply(plan.audit(benchmark, ids)), as_json)
    result = commands.audit(
        benchmark, ids, mutants=mutants, jobs=jobs, cluster=cluster, progress=progress
    )
    tasks = result.tasks
    unanswered = {task_id for report in result.reports for task_id in report.unanswered}
    codes = (3 if t.problem or t.id in unanswered else 1 if t.blockers else 0 for t in tasks)
    answer = about(benchmark, tasks, max(codes, default=0))
    answer = replace(answer, lines=lambda: audits_lines(tasks)) if tasks else answer
    return reply(with_reports(answer, result), as_json)


def with_reports(answer: Reply, result: "StagesResult") -> Reply:
    from snowpr.cli.views.opinions import stage_report_lines, stage_report_notes

    return replace(
        answer,
        lines=lambda: [*answer.lines(), *stage_report_lines(result.reports)],
        notes=[*answer.notes, *stage_report_notes(result.reports)],
    )


def approved_ids(benchmark: "Benchmark") -> set[str]:
    return {task.id for task in benchmark.tasks.all() if task.state == "approved"}


def lost_approval_notes(approved: set[str], tasks: "list[Task]") -> list[str]:
    """Names the tasks that were approved before the command, and are not any more."""
    lost = [task.id for task in tasks if task.id in approved and task.state != "approved"]
    return [f"No longer approved, so review again: {listed(lost, len(lost))}."] if lost else []


def checked_code(tasks: "list[Task]") -> int:
    """Returns the exit code of a command that has checked these tasks."""
    return max(
        ({"failed": 1, "error": 3}.get(task.state_before_review, 0) for task in tasks), default=0
    )


def about(benchmark: "Benchmark", tasks: "list[Task]", code: int) -> Reply:
    """Returns the reply of a command that has worked on these tasks."""
    from snowpr.cli.documents import task_document
    from snowpr.cli.views.funnel import step_after
    from snowpr.cli.views.task import check_problem_lines, tasks_lines
    from snowpr.pipeline.results.funnel import funnel

    unsound = [task.id for task in tasks if task.state in ("failed", "error")]
    concerns = list(check_problem_lines(tasks[0])) if len(tasks) == 1 else []
    return Reply(
        document=[task_document(task) for task in tasks],
        lines=lambda: [*tasks_lines(tasks), *concerns] if tasks else ["Nothing is due."],
        next_step=f"`snowpr show {unsound[0]}` explains it."
        if code and unsound
        else step_after(funnel(benchmark)),
        notes=_problem_notes(tasks),
        code=code,
    )


def _problem_notes(tasks: "list[Task]") -> list[str]:
    broken = [(task.id, task.problem) for task in tasks if task.problem]
    return [
        f"The environment is broken for {count(len(broken), 'task')}. In {task_id}: "
        f"{problem.cause} {problem.remedy} `snowpr show {task_id}` has the log."
        for task_id, problem in broken[:1]
    ]
