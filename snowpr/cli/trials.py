"""The commands `start` and `grade`, for trials that SnowPR does not run itself."""

import shlex
from pathlib import Path

import click

from snowpr.cli.options import (
    SECONDS,
    drafts_option,
    json_option,
    open_benchmark,
    path_option,
    release_option,
    task_argument,
    variant_option,
)
from snowpr.cli.output import Reply, progress, reply, table
from snowpr.words import count

_NOT_SANDBOXED = (
    "This trial is not sandboxed: an agent that leaves workspace/ can read the repository and the "
    "benchmark, which hold the fix and the hidden tests."
)
_EXIT_CODES = {"pass": 0, "fail": 1, "error": 3}


@click.command()
@task_argument
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@release_option(help="Take the task from this release, given by its version or its folder.")
@variant_option
@json_option
def start(task_id: str, folder: Path, release: str | None, variant: str, as_json: bool) -> int:
    """Make a trial folder for any agent or person.

    DIR gets the task's instruction and a workspace with its code. When the work there is done,
    `snowpr grade DIR` gives the verdict.
    """
    from snowpr.trials.start import start_trial

    started = start_trial(open_benchmark(release), task_id, folder, release, variant)
    trial_folder = started.folder
    paths = {
        "instruction": trial_folder.instruction,
        "workspace": trial_folder.workspace,
        "activate": trial_folder.activate,
    }
    rows = [
        ("The task", folder / trial_folder.instruction.name),
        ("The code", folder / trial_folder.workspace.name),
        ("Its test tools", f"source {shlex.quote(str(trial_folder.activate))}"),
    ]
    result = Reply(
        document={**started.trial.model_dump(), "folder": trial_folder.root, **paths},
        lines=lambda: [f"Started a trial of {started.trial.task}.", *table(rows, "  ")],
        next_step=f"When the agent has stopped, `snowpr grade {shlex.quote(str(folder))}`",
        notes=[_NOT_SANDBOXED],
    )
    return reply(result, as_json)


@click.command()
@click.argument("folders", nargs=-1, metavar="[DIR]...", type=click.Path(path_type=Path))
@path_option(
    "--predictions",
    metavar="FILE",
    help="Grade the patches in a file of SWE-bench predictions, in place of trials.",
)
@release_option(help="Grade against this release.  [default: a trial's own, else the newest]")
@drafts_option
@click.option(
    "--timeout",
    type=SECONDS,
    metavar="S",
    help="The time limit for a run of the tests, in seconds.  [default: from the real fix's time]",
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
        return reply(_grade_predictions(predictions, release, timeout), as_json)
    return reply(_grade_trials(folders, release, drafts, timeout), as_json)


def _grade_trials(
    folders: tuple[Path, ...], release: str | None, drafts: bool, timeout: float | None
) -> Reply:
    from snowpr.cli.views.grade import grade_lines
    from snowpr.cli.views.scores import scorecard_lines
    from snowpr.pipeline.run.grade import grade_folders

    graded, notes = grade_folders(folders, release, drafts, timeout, progress)
    return Reply(
        document=[
            {"trial": trial.folder, **trial.grade.model_dump(), "scores": trial.card}
            for trial in graded
        ],
        lines=lambda: (
            line
            for trial in graded
            for line in (*grade_lines(trial.folder, trial.grade), *scorecard_lines(trial.card))
        ),
        next_step="grade.json in the trial's folder has each case and the log.",
        notes=notes,
        code=max(_EXIT_CODES[trial.grade.verdict] for trial in graded),
    )


def _grade_predictions(path: Path, release: str | None, timeout: float | None) -> Reply:
    from snowpr.cli.views.grade import grade_lines
    from snowpr.trials.patches import grade_predictions

    graded = grade_predictions(open_benchmark(release), path, release, timeout, progress)
    pairs = graded.grades
    verdicts: list[str] = [grade.verdict for _, grade in pairs]
    against = f"release {graded.release}" if graded.release else "the tasks as they are now"
    tally = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in _EXIT_CODES)
    return Reply(
        document=[
            {"agent": agent, "release": graded.release, **grade.model_dump()}
            for agent, grade in pairs
        ],
        lines=lambda: [
            *(line for agent, grade in pairs for line in grade_lines(agent, grade)),
            f"\nGraded {count(len(pairs), 'prediction')} against {against}: {tally}.",
        ],
        next_step="Nothing is stored. With --json, each case and the log are printed too.",
        notes=graded.notes,
        code=max(_EXIT_CODES[verdict] for verdict in verdicts),
    )
