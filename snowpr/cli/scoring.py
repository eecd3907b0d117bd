"""score and checklist."""

from pathlib import Path
from typing import Any

import click

from snowpr.cli.options import (
    json_option,
    open_benchmark,
    reviewer_options,
    task_argument,
)
from snowpr.cli.output import Reply, progress, reply, table

_MOST_IN_FULL = 3
_MOST_ROWS = 50


@click.command()
@click.argument(
    "folders", nargs=-1, metavar="[DIR]...", type=click.Path(exists=True, path_type=Path)
)
@json_option
def score(folders: tuple[Path, ...], as_json: bool) -> int:
    """Score graded trials by their checklists, as `run` and `grade` do.

    The default is the trials that `run` has kept. Exits with 3 if the judge failed on a trial.
    """
    from snowpr.cli.views.marks import card_lines, covered
    from snowpr.pipeline.run import scoring

    done = scoring.score(open_benchmark(), folders or None, progress)
    cards = list(done.cards.items())

    def lines() -> list[str]:
        if len(cards) <= _MOST_IN_FULL:
            found = [line for x, one in cards for line in (f"{x} ({one.task})", *card_lines(one))]
            return found or ["No graded trial has a checklist."]
        rows = [(f"{x.parent.name}/{x.name}", covered(one.marks)) for x, one in cards[:_MOST_ROWS]]
        return [*table(rows), f"Scored: {len(cards):,}."]

    step = (
        "`snowpr report` shows what each agent drops." if cards else "`snowpr checklist` sets one."
    )
    has_failed = any(x.met is None and x.judge for _, one in cards for x in one.marks)
    document = [{"trial": folder, **one.model_dump()} for folder, one in cards]
    return reply(Reply(document, lines, step, done.notes, 3 * has_failed), as_json)


@click.command()
@task_argument
@click.option(
    "--file",
    type=click.Path(path_type=Path),
    metavar="F",
    help="A TOML file that replaces the task's own concerns.",
)
@click.option("--remove", is_flag=True, help="Remove the task's own concerns.")
@reviewer_options
@json_option
def checklist(task_id: str, file: Path | None, remove: bool, as_json: bool, **how: Any) -> int:
    """Show or set the concerns that a task's trials are scored on."""
    from snowpr import review
    from snowpr.benchmark.lookup import find_task
    from snowpr.reports.wording import detector_label
    from snowpr.rubrics.checklist import checklist_for

    if file and remove:
        raise click.UsageError("Give either --file or --remove.")
    task = find_task(benchmark := open_benchmark(), task_id)
    task = review.set_checklist(benchmark, task.id, file, **how) if file or remove else task
    found = checklist_for(benchmark, task)
    rows = [
        (name, detector_label(one.detector), " ".join(one.question.split()))
        for name, one in found.items()
    ]
    document = {name: {"detector": one.detector, **one.model_dump()} for name, one in found.items()}
    step = f"`snowpr audit {task.id}` attacks it, and `snowpr score` applies it to kept trials."
    step = step if found else "--file gives it one, and `checklist` in snowpr.toml every task."
    step += f" `snowpr undo {task.id}` brings the former one back." * bool(file or remove)
    return reply(Reply(document, lambda: [*table(rows)] or ["It has no checklist."], step), as_json)
