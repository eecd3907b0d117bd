"""The CI gate of `compare --fail-if`. It refuses to decide where too many results are missing."""

from snowpr.errors import InputError, MachineError
from snowpr.records.report import Comparison, PairedComparison
from snowpr.reports.grid import MAX_MISSING_SHARE, AgentTrials, shared_tasks, too_many_missing
from snowpr.reports.wording import tasks
from snowpr.statistics import LEAST_TASKS

_UNDECIDED = "The gate cannot decide."
_RUN_AGAIN = "Run or score those trials again."


def check_gate(
    comparison: Comparison | PairedComparison, a: AgentTrials, b: AgentTrials, fail_if: str
) -> tuple[bool, str]:
    """Returns whether the gate fails for agent `a` against `b`, and a message that says so."""
    if isinstance(comparison, PairedComparison):
        errors = comparison.unscored
    else:
        errors = comparison.left_out["errors"]
    if too_many_missing(errors, comparison.tasks):
        cause = f"Errors left {errors:,} of {tasks(errors + comparison.tasks)} with no result."
        raise MachineError(f"{_UNDECIDED} {cause}", _RUN_AGAIN)
    for agent in (agent for agent in (a, b) if agent.has_too_many_errors):
        cause = f"Over {MAX_MISSING_SHARE:.0%} of {agent.name}'s trials are errors."
        raise MachineError(f"{_UNDECIDED} {cause}", _RUN_AGAIN)
    if comparison.verdict == "worse" or (
        fail_if == "not-better" and comparison.verdict != "better"
    ):
        return True, "The gate fails."
    # A run that stopped early has left out the tasks that might have failed it.
    shared = len(shared_tasks(a, b))
    if too_many_missing(missing := len(b.scored) - shared, shared):
        cause = f"{a.name} has no result on {missing:,} of {b.name}'s {tasks(len(b.scored))}."
        remedy = "Finish its run, or name the tasks that count with --release."
        raise InputError(f"{_UNDECIDED} {cause}", remedy)
    if comparison.tasks < LEAST_TASKS:
        cause = f"With {tasks(comparison.tasks)} in common it could not fail."
        raise InputError(f"{_UNDECIDED} {cause}", f"Run both on {LEAST_TASKS} or more.")
    return False, "The gate passes."
