"""judge, inspect and calibrate."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from snowpr.cli.options import (
    POSITIVE,
    dry_run_option,
    json_option,
    open_benchmark,
    tasks_argument,
)
from snowpr.cli.output import Reply, progress, reply

if TYPE_CHECKING:
    from snowpr.pipeline.build.screening import Screened


@click.command()
@tasks_argument
@dry_run_option
@json_option
def judge(ids: tuple[str, ...], dry_run: bool, as_json: bool) -> int:
    """Have a model score the candidates, or these, and reject the unfit.

    With no model under [llm], it lists them in the order of a heuristic.
    """
    from snowpr.cli.views.opinions import estimates_reply
    from snowpr.pipeline.build import screening
    from snowpr.pipeline.build.estimates import estimating

    benchmark = open_benchmark()
    if dry_run:
        with estimating(benchmark) as estimate:
            return reply(estimates_reply(estimate.judge(ids)), as_json)
    return reply(_about(screening.judge(benchmark, ids, progress=progress)), as_json)


@click.command()
@tasks_argument
@click.option("--top", type=POSITIVE, default=50, metavar="N", help="How many.  [default: 50]")
@dry_run_option
@json_option
def inspect(ids: tuple[str, ...], top: int, dry_run: bool, as_json: bool) -> int:
    """Have an agent read the code around the best candidates, or these."""
    from snowpr.cli.views.opinions import estimates_reply
    from snowpr.pipeline.build import screening
    from snowpr.pipeline.build.estimates import estimating

    benchmark = open_benchmark()
    if dry_run:
        with estimating(benchmark) as estimate:
            return reply(estimates_reply(estimate.inspect(ids, top)), as_json)
    return reply(_about(screening.inspect(benchmark, ids, top=top, progress=progress)), as_json)


@click.command()
@click.argument("sources", nargs=-1, type=click.Path(path_type=Path), metavar="[SOURCE]...")
@click.option(
    "--labels",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A table of `id` and `label` (keep or reject).  [default: the reviewers' decisions]",
)
@json_option
def calibrate(sources: tuple[Path, ...], labels: Path | None, as_json: bool) -> int:
    """Measure the judges against reviewers and against trials.

    A SOURCE is a trial's folder, a folder of those, or a table of `task` and `passed`.
    The default is the trials that `run` has kept.
    """
    from snowpr.cli.views.opinions import calibration_lines
    from snowpr.pipeline.results.calibrate import calibrate_judge

    found = calibrate_judge(open_benchmark(), sources, labels)
    step = "`snowpr show ID` gives the judge's reasons."
    if found.rubrics:
        step = "`snowpr review` has the examples to label, and those to tune on."
    return reply(Reply(vars(found), lambda: calibration_lines(found), step, found.notes), as_json)


def _about(screened: "Screened") -> Reply:
    from snowpr.cli.documents import opinions_document
    from snowpr.cli.views.opinions import screened_lines, sitting_notes

    sitting, pairs = screened.sitting, screened.candidates
    document = {
        **vars(sitting),
        "order": "judge" if any(said.judgement for _, said in pairs) else "heuristic",
        "candidates": [{"id": one.id, **opinions_document(said)} for one, said in pairs],
    }
    step = "`snowpr build` takes the best of them, and `snowpr show ID` explains one."
    if not pairs:
        step = "`snowpr mine` finds candidates."
    elif sitting.unanswered:
        step = "The same command asks again about those that got no answer."
    code = 3 if len(sitting.unanswered) > len(sitting.answered) else 0
    return Reply(document, lambda: screened_lines(screened), step, sitting_notes([sitting]), code)
