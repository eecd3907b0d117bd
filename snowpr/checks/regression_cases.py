"""There are enough regression cases."""

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds, not_applicable
from snowpr.records.review import CheckResult
from snowpr.words import listed


def check(subject: Subject) -> CheckResult:
    task = subject.task
    least, coverage = subject.rules.least_regression, task.coverage
    own = sum(not case.borrowed for case in task.cases.regression)
    detail = f"Regression cases: {coverage.cases:,}, of which {coverage.cases - own:,} borrowed."
    if subject.rules.own_settings is not None and not least:
        return not_applicable(f"Its author asks for none. It has {coverage.cases}.")
    if coverage.cases >= least:
        warnings = [f"A suite is not graded. {why}" for why in task.unrun_suites]
        without_cases = [unit for suite in task.suites for unit in suite.existing.without_cases]
        unused = (
            f"No case passes on both sides in {listed(without_cases, 3)}." if without_cases else ""
        )
        return holds(" ".join(filter(None, [detail, coverage.shortfall, unused])), warnings)
    # With no new case, none were borrowed.
    return NO_NEW_CASE if subject.lacks_new_cases else fails(f"{detail} A task needs {least}.")
