"""There is at least one new case."""

from snowpr.checks.subject import Subject, fails, holds, listed
from snowpr.records.task import CheckResult


def check(subject: Subject) -> CheckResult:
    cases = subject.task.cases
    if cases.new:
        return holds(f"Cases that pass only with the fix: {len(cases.new)}.", _ungraded(subject))
    return fails(
        f"No case passes only with the fix: {len(cases.regression)} pass without it too, "
        f"and {len(cases.set_aside)} are set aside."
    )


def _ungraded(subject: Subject) -> list[str]:
    """The description may promise what only these would have tested."""
    task = subject.task
    graded = {case.source for case in task.cases.graded}
    names = [case.name.rpartition(".")[2] for case in task.case_edits.touched if case not in graded]
    aside = [one.id for one in task.cases.set_aside if one.reason != "reviewer"]
    lost = [f"`{name}`" for name in dict.fromkeys(names) if any(name in one for one in aside)]
    warning = f"The change's own {listed(lost)} had to be set aside, so part of it may be untested."
    units = [one for one in aside if task.suite and one in task.suite.units]
    unbuilt = f"{listed(units)} did not run with the real fix, so part of it may be untested."
    return [warning] * bool(lost) + [unbuilt] * bool(units)
