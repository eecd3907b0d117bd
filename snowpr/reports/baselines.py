"""A stored coverage that an agent must not fall below."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from pydantic import ValidationError

from snowpr.errors import InputError, MachineError
from snowpr.records.base import to_json
from snowpr.records.report import Baseline
from snowpr.records.rubric import Detector
from snowpr.reports.coverage import checklist_of, covered, is_due, lacking_marks
from snowpr.reports.grid import Column
from snowpr.reports.sources import Source, split
from snowpr.reports.words import percent, tasks
from snowpr.storage.files import first_fault, read_text
from snowpr.storage.outputs import require_writable, write_output
from snowpr.storage.tables import MAX_TABLE_BYTES
from snowpr.words import listed

_AGAIN = "Write it again with --save-baseline."


def baseline_of(column: Column, detectors: Sequence[Detector]) -> Baseline:
    counts = {task: x for task, cell in column.scored.items() if (x := covered(cell, detectors))}
    return Baseline(
        detectors=sorted({*detectors}),
        coverage={task: one.covered / one.possible for task, one in counts.items()},
        checklists={task: checklist_of(column.scored[task]) for task in counts},
    )


def require_output(path: Path, sources: Sequence[Source]) -> None:
    """It may be the baseline that the same command is held against, which then only rises."""
    require_writable([path], [split(source)[1] for source in sources], _is_baseline)


def _is_baseline(path: Path) -> bool:
    with suppress(InputError, ValidationError):
        return bool(Baseline.model_validate_json(read_text(path, MAX_TABLE_BYTES)))
    return False


def save(path: Path, column: Column, detectors: Sequence[Detector]) -> str:
    own = baseline_of(column, detectors)
    if lacking := (due := sum(is_due(x, detectors) for x in column.scored.values())) - len(
        own.coverage
    ):
        raise lacking_marks(lacking, due)
    write_output(path, f"{to_json(own, indent=2)}\n".encode())
    return f"Stored in {path}: {percent(fmean(own.coverage.values()))} on {tasks(due)}."


def held_against(path: Path, now: Baseline, tolerance: float) -> tuple[bool, str]:
    """Whether it has fallen below, on the stored tasks, and that in words."""
    try:
        stored = Baseline.model_validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(f"{path} is no baseline: {first_fault(error)}.", _AGAIN) from error
    if stored.detectors != now.detectors or not stored.coverage:
        raise InputError(f"{path} is empty, or was saved with another --detector.", _AGAIN)
    # Without its hardest tasks, any agent would meet it.
    if lacking := sorted(stored.coverage.keys() - now.coverage.keys()):
        message = f"The gate cannot decide, with no score for {listed(lacking)} of {path}."
        raise MachineError(message, f"Run and score those. If they are gone: {_AGAIN}")
    if changed := [x for x in stored.coverage if stored.checklists.get(x) != now.checklists[x]]:
        raise InputError(f"The checklist of {listed(changed)} has changed since {path}.", _AGAIN)
    then, today = (fmean(one.coverage[x] for x in stored.coverage) for one in (stored, now))
    is_below = today < then - tolerance - 1e-9
    said = f"On the baseline's {tasks(len(stored.coverage))} it covers {percent(today)}"
    said += f", against {percent(then)}"
    said += ", so it has fallen below." if is_below else "."
    if newer := len(now.coverage.keys() - stored.coverage.keys()):
        said += f" Tasks that are left out, as the baseline lacks them: {newer:,}."
    return is_below, said
