"""start and grade."""

import shlex
from pathlib import Path

import click

from snowpr.cli.options import json_option, open_benchmark, variant_option
from snowpr.cli.output import Reply, progress, reply, table

_NOT_SANDBOXED = (
    "This trial is not sandboxed: an agent that leaves workspace/ can read the repository and the "
    "benchmark, which hold the fix and the hidden tests."
)
_A_YEAR = 365 * 24 * 3600


@click.command()
@click.argument("task_id", metavar="ID")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--release", metavar="VERSION", help="Take the task from this release, or this folder."
)
@variant_option
@json_option
def start(task_id: str, folder: Path, release: str | None, variant: str, as_json: bool) -> int:
    """Make a trial folder for any agent or person."""
    from snowpr.trials.start import start_trial

    started = start_trial(open_benchmark(release), task_id, folder, release, variant)
    place = started.folder
    paths = {
        "instruction": place.instruction,
        "workspace": place.workspace,
        "activate": place.activate,
    }
    rows = [
        ("The task", folder / place.instruction.name),
        ("The code", folder / place.workspace.name),
        ("Its test tools", f"source {shlex.quote(str(place.activate))}"),
    ]
    answer = Reply(
        document={**started.trial.model_dump(), "folder": place.root, **paths},
        lines=lambda: [f"Started a trial of {started.trial.task}.", *table(rows, "  ")],
        next_step=f"When the agent has stopped, `snowpr grade {shlex.quote(str(folder))}`",
        notes=[_NOT_SANDBOXED],
    )
    return reply(answer, as_json)


@click.command()
@click.argument(
    "folders", nargs=-1, required=True, metavar="DIR...", type=click.Path(path_type=Path)
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True, max=_A_YEAR),
    metavar="S",
    help="Seconds for a run of the tests.  [default: from the real fix's time]",
)
@json_option
def grade(folders: tuple[Path, ...], timeout: float | None, as_json: bool) -> int:
    """Grade trials with their hidden tests."""
    from snowpr.cli.views import grade_lines
    from snowpr.trials.grade import open_trial

    trials = [open_trial(folder) for folder in folders]
    grades = []
    with progress("Grading", len(trials)) as advance:
        for trial in trials:
            grades.append(trial.grade(timeout))
            advance("")
    pairs = list(zip(folders, grades, strict=True))
    answer = Reply(
        document=[{"trial": folder, **one.model_dump()} for folder, one in pairs],
        lines=lambda: (line for folder, one in pairs for line in grade_lines(folder, one)),
        next_step="grade.json in the trial's folder has each case and the log.",
        notes=list(dict.fromkeys(note for one in trials for note in one.source.machine.notes)),
        code=max({"pass": 0, "fail": 1, "error": 3}[one.verdict] for one in grades),
    )
    return reply(answer, as_json)
