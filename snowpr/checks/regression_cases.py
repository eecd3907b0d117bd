"""There are enough regression cases."""

from snowpr.checks.context import NO_NEW_CASE, CheckContext, failed, not_applicable, passed
from snowpr.grading.plan import waiting_suites
from snowpr.records.review import CheckResult
from snowpr.words import listed


def check(context: CheckContext) -> CheckResult:
    task = context.task
    least, coverage = context.rules.least_regression, task.coverage
    own = sum(not case.borrowed for case in task.cases.regression)
    detail = f"Regression cases: {coverage.cases:,}, of which {coverage.cases - own:,} borrowed."
    if context.rules.own_settings is not None and not least:
        return not_applicable(f"Its author asks for none. It has {coverage.cases}.")
    if coverage.cases >= least:
        broken = (why for why in task.unrun_suites if why not in waiting_suites(task))
        warnings = [f"A suite is not graded. {why}" for why in broken]
        without_cases = [unit for suite in task.suites for unit in suite.existing.without_cases]
        unused = (
            f"No case passes on both sides in {listed(without_cases, 3)}." if without_cases else ""
        )
        return passed(" ".join(filter(None, [detail, coverage.shortfall, unused])), warnings)
    # With no new case, none were borrowed.
    return NO_NEW_CASE if context.lacks_new_cases else failed(f"{detail} A task needs {least}.")
