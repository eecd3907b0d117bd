"""`compare --baseline`: a stored checklist coverage that an agent must not fall below."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from pydantic import ValidationError

from snowpr.errors import InputError, MachineError
from snowpr.records.base import to_json
from snowpr.records.report import Baseline
from snowpr.records.rubric import Detector
from snowpr.reports.coverage import checklist_of, concerns_met, has_concerns, missing_marks_error
from snowpr.reports.grid import AgentTrials
from snowpr.reports.sources import Source, parse_source
from snowpr.reports.wording import percent, tasks
from snowpr.storage.files import first_validation_error, read_text
from snowpr.storage.outputs import require_writable, write_output
from snowpr.storage.tables import MAX_TABLE_BYTES
from snowpr.words import listed

_SAVE_AGAIN = "Write it again with --save-baseline."


def baseline_of(agent: AgentTrials, detectors: Sequence[Detector]) -> Baseline:
    counts = {
        task: met
        for task, trials in agent.scored.items()
        if (met := concerns_met(trials, detectors))
    }
    return Baseline(
        detectors=sorted({*detectors}),
        coverage={task: met.covered / met.possible for task, met in counts.items()},
        checklists={task: checklist_of(agent.scored[task]) for task in counts},
    )


def require_writable_baseline(path: Path, sources: Sequence[Source]) -> None:
    """Raises unless a baseline may be written there.

    It may be the baseline that the same command checks against, which then only rises.
    """
    require_writable([path], [parse_source(source)[1] for source in sources], _is_baseline)


def _is_baseline(path: Path) -> bool:
    with suppress(InputError, ValidationError):
        return bool(Baseline.model_validate_json(read_text(path, MAX_TABLE_BYTES)))
    return False


def save(path: Path, agent: AgentTrials, detectors: Sequence[Detector]) -> str:
    """Stores the agent's coverage as a baseline, and returns a message that says so."""
    baseline = baseline_of(agent, detectors)
    expected = sum(has_concerns(trials, detectors) for trials in agent.scored.values())
    if missing := expected - len(baseline.coverage):
        raise missing_marks_error(missing, expected)
    write_output(path, f"{to_json(baseline, indent=2)}\n".encode())
    return f"Stored in {path}: {percent(fmean(baseline.coverage.values()))} on {tasks(expected)}."


def check_baseline(path: Path, current: Baseline, tolerance: float) -> tuple[bool, str]:
    """Returns whether coverage has fallen below the stored one on its tasks, and a message."""
    try:
        stored = Baseline.model_validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(
            f"{path} is no baseline: {first_validation_error(error)}.", _SAVE_AGAIN
        ) from error
    if stored.detectors != current.detectors or not stored.coverage:
        raise InputError(f"{path} is empty, or was saved with another --detector.", _SAVE_AGAIN)
    # Without its hardest tasks, any agent would meet it.
    if missing := sorted(stored.coverage.keys() - current.coverage.keys()):
        message = f"The gate cannot decide, with no score for {listed(missing)} of {path}."
        raise MachineError(message, f"Run and score those. If they are gone: {_SAVE_AGAIN}")
    if changed := [
        task for task in stored.coverage if stored.checklists.get(task) != current.checklists[task]
    ]:
        raise InputError(
            f"The checklist of {listed(changed)} has changed since {path}.", _SAVE_AGAIN
        )
    before, now = (
        fmean(baseline.coverage[task] for task in stored.coverage) for baseline in (stored, current)
    )
    has_fallen = now < before - tolerance - 1e-9
    message = f"On the baseline's {tasks(len(stored.coverage))} it covers {percent(now)}"
    message += f", against {percent(before)}"
    message += ", so it has fallen below." if has_fallen else "."
    if added := len(current.coverage.keys() - stored.coverage.keys()):
        message += f" Tasks that are left out, as the baseline lacks them: {added:,}."
    return has_fallen, message
