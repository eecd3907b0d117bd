"""`--fail-if`. It refuses to decide where too much is missing."""

from snowpr.errors import MachineError
from snowpr.records.report import Comparison, Paired
from snowpr.reports.grid import MOST_SPOILT, Column, common_cells, is_spoilt
from snowpr.reports.words import tasks
from snowpr.statistics import LEAST_TASKS

_AGAIN = "Run or score those trials again."


def gate(found: Comparison | Paired, a: Column, b: Column, fail_if: str) -> tuple[bool, str]:
    """Whether it fails, and that in words."""
    errors = found.unscored if isinstance(found, Paired) else found.left_out["errors"]
    if is_spoilt(errors, found.tasks):
        cause = f"Errors left {errors:,} of {tasks(errors + found.tasks)} with no result."
        raise _undecided(cause, _AGAIN)
    for column in (one for one in (a, b) if one.is_spoilt):
        raise _undecided(f"Over {MOST_SPOILT:.0%} of {column.name}'s trials are errors.", _AGAIN)
    if found.verdict == "worse" or (fail_if == "not-better" and found.verdict != "better"):
        return True, "The gate fails."
    # A run that stopped early has left out the tasks that might have failed it.
    shared = len(common_cells(a, b))
    if is_spoilt(lacking := len(b.scored) - shared, shared):
        cause = f"{a.name} has no result on {lacking:,} of {b.name}'s {tasks(len(b.scored))}."
        raise _undecided(cause, "Finish its run, or name the tasks that count with --release.")
    if found.tasks < LEAST_TASKS:
        cause = f"With {tasks(found.tasks)} in common it could not fail."
        raise _undecided(cause, f"Run both on {LEAST_TASKS} or more.")
    return False, "The gate passes."


def _undecided(cause: str, remedy: str) -> MachineError:
    return MachineError(f"The gate cannot decide. {cause}", remedy)
