"""There is at least one new case."""

from collections.abc import Iterator

from snowpr.checks.context import CheckContext, failed, passed
from snowpr.records.review import CheckResult
from snowpr.words import listed

_TAKE_BACK = (
    "This change makes no task as it is. If you mean to demand the name, ask for it with "
    "`snowpr describe`, or put a case back with `snowpr set-aside --undo`."
)


def check(context: CheckContext) -> CheckResult:
    cases = context.task.cases
    if cases.new:
        return passed(
            f"Cases that pass only with the fix: {len(cases.new)}.", [*_ungraded(context)]
        )
    if private := [case for case in cases.set_aside if case.reason == "private" and case.was_new]:
        return failed(
            "No new case is left, since one that needs a private name tests one implementation. "
            f"New cases set aside for that: {len(private)}, such as {private[0].id}. "
            f"{private[0].detail}"
        ).replace(advice=_TAKE_BACK)
    if any(
        case.unbuilt and case.source in context.task.case_edits.changed for case in cases.regression
    ):
        return failed(
            "The change's cases cannot be built without the fix, but none is new: it added none "
            "that pass, and the earlier versions of those that it edited pass with and without it."
        )
    return failed(
        f"No case passes only with the fix: {len(cases.regression)} pass without it too, "
        f"and {len(cases.set_aside)} are set aside."
    )


def _ungraded(context: CheckContext) -> Iterator[str]:
    """Warns of the change's cases that are not graded. The description may promise their part."""
    task = context.task
    graded = {case.source for case in task.cases.graded}
    names = [case.name.rpartition(".")[2] for case in task.case_edits.touched if case not in graded]
    aside = [case.id for case in task.cases.set_aside if case.reason != "reviewer"]
    lost = [f"`{name}`" for name in dict.fromkeys(names) if any(name in case for case in aside)]
    if lost:
        yield f"The change's own {listed(lost)} had to be set aside, so part of it may be untested."
    if units := [unit for unit in aside if task.suite and unit in task.suite.units]:
        yield f"{listed(units)} did not run with the real fix, so part of it may be untested."
    # Such as those of another suite, language or platform.
    ran = {case.source.path for case in task.cases.graded}
    files = [path for path in task.case_edits.files if path not in ran]
    if files and task.case_edits.touched and not (lost or units):
        yield f"No case in {listed(files)} is graded, so part of the change may be untested."
