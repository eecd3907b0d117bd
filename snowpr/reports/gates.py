"""`--fail-if`. It refuses to decide where too much is missing."""

from snowpr.errors import InputError, MachineError
from snowpr.records.report import Comparison, Paired
from snowpr.reports.grid import MOST_SPOILT, Column, common_cells, is_spoilt
from snowpr.reports.words import tasks
from snowpr.statistics import LEAST_TASKS

_UNDECIDED = "The gate cannot decide."
_AGAIN = "Run or score those trials again."


def gate(found: Comparison | Paired, a: Column, b: Column, fail_if: str) -> tuple[bool, str]:
    """Whether it fails, and that in words."""
    errors = found.unscored if isinstance(found, Paired) else found.left_out["errors"]
    if is_spoilt(errors, found.tasks):
        cause = f"Errors left {errors:,} of {tasks(errors + found.tasks)} with no result."
        raise MachineError(f"{_UNDECIDED} {cause}", _AGAIN)
    for column in (one for one in (a, b) if one.is_spoilt):
        cause = f"Over {MOST_SPOILT:.0%} of {column.name}'s trials are errors."
        raise MachineError(f"{_UNDECIDED} {cause}", _AGAIN)
    if found.verdict == "worse" or (fail_if == "not-better" and found.verdict != "better"):
        return True, "The gate fails."
    # A run that stopped early has left out the tasks that might have failed it.
    shared = len(common_cells(a, b))
    if is_spoilt(lacking := len(b.scored) - shared, shared):
        cause = f"{a.name} has no result on {lacking:,} of {b.name}'s {tasks(len(b.scored))}."
        remedy = "Finish its run, or name the tasks that count with --release."
        raise InputError(f"{_UNDECIDED} {cause}", remedy)
    if found.tasks < LEAST_TASKS:
        cause = f"With {tasks(found.tasks)} in common it could not fail."
        raise InputError(f"{_UNDECIDED} {cause}", f"Run both on {LEAST_TASKS} or more.")
    return False, "The gate passes."
