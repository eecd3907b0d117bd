"""start and grade."""

import shlex
from pathlib import Path

import click

from snowpr.cli.options import (
    SECONDS,
    completing,
    drafts_option,
    json_option,
    open_benchmark,
    task_argument,
    variant_option,
)
from snowpr.cli.output import Reply, progress, reply, table
from snowpr.words import count

_NOT_SANDBOXED = (
    "This trial is not sandboxed: an agent that leaves workspace/ can read the repository and the "
    "benchmark, which hold the fix and the hidden tests."
)
_CODES = {"pass": 0, "fail": 1, "error": 3}


@click.command()
@task_argument
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--release",
    shell_complete=completing("releases"),
    metavar="VERSION",
    help="Take the task from this release, or this folder.",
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
@click.argument("folders", nargs=-1, metavar="[DIR]...", type=click.Path(path_type=Path))
@click.option(
    "--predictions",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Grade the patches in a file of SWE-bench predictions, in place of trials.",
)
@click.option(
    "--release",
    shell_complete=completing("releases"),
    metavar="VERSION",
    help="Grade against this release.  [default: a trial's own, else the newest]",
)
@drafts_option
@click.option(
    "--timeout",
    type=SECONDS,
    metavar="S",
    help="Seconds for a run of the tests.  [default: from the real fix's time]",
)
@json_option
def grade(
    folders: tuple[Path, ...],
    predictions: Path | None,
    release: str | None,
    drafts: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Grade trials with their hidden tests.

    A DIR is a trial's folder, or a folder of those. Exits with 3 if any verdict is `error`, and
    otherwise with 1 if any is `fail`.
    """
    if bool(folders) == bool(predictions):
        raise click.UsageError("Name either trial folders or --predictions FILE.")
    if drafts and (release or predictions):
        raise click.UsageError("--drafts goes with trial folders, and not with --release.")
    if predictions:
        return reply(_graded_predictions(predictions, release, timeout), as_json)
    return reply(_graded_trials(folders, release, drafts, timeout), as_json)


def _graded_trials(
    given: tuple[Path, ...], release: str | None, drafts: bool, timeout: float | None
) -> Reply:
    from snowpr.cli.views.grade import grade_lines
    from snowpr.cli.views.marks import card_lines
    from snowpr.pipeline.run.grade import grade_folders

    graded, notes = grade_folders(given, release, drafts, timeout, progress)
    return Reply(
        document=[{"trial": x.folder, **x.grade.model_dump(), "scores": x.card} for x in graded],
        lines=lambda: (
            line for x in graded for line in (*grade_lines(x.folder, x.grade), *card_lines(x.card))
        ),
        next_step="grade.json in the trial's folder has each case and the log.",
        notes=notes,
        code=max(_CODES[one.grade.verdict] for one in graded),
    )


def _graded_predictions(path: Path, release: str | None, timeout: float | None) -> Reply:
    from snowpr.cli.views.grade import grade_lines
    from snowpr.trials.patches import grade_predictions

    graded = grade_predictions(open_benchmark(release), path, release, timeout, progress)
    pairs = graded.grades
    verdicts: list[str] = [one.verdict for _, one in pairs]
    against = f"release {graded.release}" if graded.release else "the tasks as they are now"
    tally = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in _CODES)
    return Reply(
        document=[{"agent": x, "release": graded.release, **one.model_dump()} for x, one in pairs],
        lines=lambda: [
            *(line for agent, one in pairs for line in grade_lines(agent, one)),
            f"\nGraded {count(len(pairs), 'prediction')} against {against}: {tally}.",
        ],
        next_step="Nothing is stored. With --json, each case and the log are printed too.",
        notes=graded.notes,
        code=max(_CODES[verdict] for verdict in verdicts),
    )
