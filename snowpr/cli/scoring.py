"""The commands `score` and `checklist`."""

from pathlib import Path
from typing import Any

import click

from snowpr.cli.options import (
    json_option,
    open_benchmark,
    path_option,
    reviewer_options,
    task_argument,
)
from snowpr.cli.output import Reply, progress, reply, table

_MAX_IN_FULL = 3
_MAX_ROWS = 50


@click.command()
@click.argument(
    "folders", nargs=-1, metavar="[DIR]...", type=click.Path(exists=True, path_type=Path)
)
@json_option
def score(folders: tuple[Path, ...], as_json: bool) -> int:
    """Score graded trials by their checklists, as `run` and `grade` do.

    Each DIR is a trial's folder, or a folder of those. The default is the trials that `run` has
    kept.

    Exits with 3 if the judge failed on a trial.
    """
    from snowpr.cli.views.scores import coverage_text, scorecard_lines
    from snowpr.pipeline.run import scoring

    result = scoring.score(open_benchmark(), folders or None, progress)
    cards = list(result.cards.items())

    def lines() -> list[str]:
        if len(cards) <= _MAX_IN_FULL:
            full = [
                line
                for folder, card in cards
                for line in (f"{folder} ({card.task})", *scorecard_lines(card))
            ]
            return full or ["No graded trial has a checklist."]
        rows = [
            (f"{folder.parent.name}/{folder.name}", coverage_text(card.marks))
            for folder, card in cards[:_MAX_ROWS]
        ]
        return [*table(rows), f"Scored: {len(cards):,}."]

    step = (
        "`snowpr report` shows what each agent drops." if cards else "`snowpr checklist` sets one."
    )
    has_failed = any(mark.met is None and mark.judge for _, card in cards for mark in card.marks)
    document = [{"trial": folder, **card.model_dump()} for folder, card in cards]
    return reply(Reply(document, lines, step, result.notes, 3 if has_failed else 0), as_json)


@click.command()
@task_argument
@path_option("--file", metavar="F", help="A TOML file that replaces the task's own concerns.")
@click.option("--remove", is_flag=True, help="Remove the task's own concerns.")
@reviewer_options
@json_option
def checklist(task_id: str, file: Path | None, remove: bool, as_json: bool, **options: Any) -> int:
    """Show or set the concerns that a task's trials are scored on."""
    from snowpr import review
    from snowpr.benchmark.lookup import find_task
    from snowpr.reports.wording import detector_label
    from snowpr.rubrics.checklist import checklist_for

    if file and remove:
        raise click.UsageError("Give either --file or --remove.")
    task = find_task(benchmark := open_benchmark(), task_id)
    task = review.set_checklist(benchmark, task.id, file, **options) if file or remove else task
    concerns = checklist_for(benchmark, task)
    rows = [
        (name, detector_label(concern.detector), " ".join(concern.question.split()))
        for name, concern in concerns.items()
    ]
    document = {
        name: {"detector": concern.detector, **concern.model_dump()}
        for name, concern in concerns.items()
    }
    step = f"`snowpr audit {task.id}` attacks it, and `snowpr score` applies it to kept trials."
    step = step if concerns else "--file gives it one, and `checklist` in snowpr.toml every task."
    if file or remove:
        step += f" `snowpr undo {task.id}` brings the former one back."
    return reply(Reply(document, lambda: [*table(rows)] or ["It has no checklist."], step), as_json)
