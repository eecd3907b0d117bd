"""judge, inspect and calibrate."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from snowpr.cli.options import (
    count_option,
    dry_run_option,
    json_option,
    open_benchmark,
    path_option,
    tasks_argument,
)
from snowpr.cli.output import Reply, progress, reply

if TYPE_CHECKING:
    from snowpr.pipeline.build.screening import ScreeningResult


@click.command()
@tasks_argument
@dry_run_option
@json_option
def judge(ids: tuple[str, ...], dry_run: bool, as_json: bool) -> int:
    """Have a model score the candidates, or these, and reject the unfit.

    With no model under [llm], it lists them in the order of a heuristic. Exits with 3 if most
    candidates got no answer.
    """
    from snowpr.cli.views.opinions import dry_run_reply
    from snowpr.pipeline.build import dry_run as plan
    from snowpr.pipeline.build import screening

    benchmark = open_benchmark()
    if dry_run:
        return reply(dry_run_reply(plan.judge(benchmark, ids)), as_json)
    return reply(_screening_reply(screening.judge(benchmark, ids, progress=progress)), as_json)


@click.command()
@tasks_argument
@count_option("--top", default=50, help="How many candidates to inspect.  [default: 50]")
@dry_run_option
@json_option
def inspect(ids: tuple[str, ...], top: int, dry_run: bool, as_json: bool) -> int:
    """Have an agent read the code around the best candidates, or these.

    Exits with 3 if most candidates got no answer.
    """
    from snowpr.cli.views.opinions import dry_run_reply
    from snowpr.pipeline.build import dry_run as plan
    from snowpr.pipeline.build import screening

    benchmark = open_benchmark()
    if dry_run:
        return reply(dry_run_reply(plan.inspect(benchmark, ids, top)), as_json)
    return reply(
        _screening_reply(screening.inspect(benchmark, ids, top=top, progress=progress)), as_json
    )


@click.command()
@click.argument("sources", nargs=-1, type=click.Path(path_type=Path), metavar="[SOURCE]...")
@path_option(
    "--labels",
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

    result = calibrate_judge(open_benchmark(), sources, labels)
    step = "`snowpr show ID` gives the judge's reasons."
    if result.rubrics:
        step = "`snowpr review` has the examples to label, and those to tune on."
    return reply(
        Reply(vars(result), lambda: calibration_lines(result), step, result.notes), as_json
    )


def _screening_reply(screened: "ScreeningResult") -> Reply:
    from snowpr.cli.documents import opinions_document
    from snowpr.cli.views.opinions import screened_lines, stage_report_notes

    report, pairs = screened.report, screened.candidates
    document = {
        **vars(report),
        "order": "judge" if any(opinions.judgement for _, opinions in pairs) else "heuristic",
        "candidates": [
            {"id": change.id, **opinions_document(opinions)} for change, opinions in pairs
        ],
    }
    step = "`snowpr build` takes the best of them, and `snowpr show ID` explains one."
    if not pairs:
        step = "`snowpr mine` finds candidates."
    elif report.unanswered:
        step = "The same command asks again about those that got no answer."
    code = 3 if len(report.unanswered) > len(report.answered) else 0
    return Reply(
        document, lambda: screened_lines(screened), step, stage_report_notes([report]), code
    )
