"""The checks that a task must pass before anyone can approve it. One module each."""

from snowpr.benchmark import Benchmark
from snowpr.checks import (
    empty_fails,
    fix_passes,
    new_case,
    regression_cases,
    splits_cleanly,
    stable,
)
from snowpr.checks.settings import CheckSettings
from snowpr.checks.subject import Check, Subject
from snowpr.grading.survey import Survey
from snowpr.grading.testbed import open_testbed
from snowpr.records.base import digest
from snowpr.records.task import Checked, CheckResult, Task

CHECKS: dict[str, Check] = {
    "splits-cleanly": splits_cleanly.check,
    "fix-passes": fix_passes.check,
    "empty-fails": empty_fails.check,
    "new-case": new_case.check,
    "regression-cases": regression_cases.check,
    "stable": stable.check,
}
DEFAULT_REPEATS = 3
# One run of each side finds the cases, and one more grades with them.
_LEAST_REPEATS = 2


def check(benchmark: Benchmark, task: Task, repeats: int = DEFAULT_REPEATS) -> Task:
    """The task with its results, and without the cases that the repeats showed to be unreliable."""
    assert task.suite
    settings, store = CheckSettings.load(benchmark.data), benchmark.store
    repeats = max(repeats, _LEAST_REPEATS)
    store.require([task.trees.base, task.trees.merged])
    with (
        benchmark.machine.site(store.objects, store.object_format) as site,
        open_testbed(site, task.suite.environment, benchmark.home.runs(task.id)) as testbed,
    ):
        timeout, least = benchmark.config.tests.timeout, settings.regression_cases.least
        task = task.replace(suite=Survey(testbed, task, timeout, least).confirm(repeats))
        layout = benchmark.layout(task.origin.commit if task.origin else None)
        results = run_checks(Subject(task, testbed, layout, settings, repeats))
    checked = Checked(
        grading_digest=task.grading_digest,
        settings=check_settings(benchmark),
        repeats=repeats,
        results=results,
    )
    flaky = (one for one in task.cases.set_aside if one.reason == "flaky")
    unreliable = tuple(dict.fromkeys((*task.unreliable, *flaky)))
    return task.replace(checked=checked, problem=None, unreliable=unreliable)


def run_checks(subject: Subject) -> dict[str, CheckResult]:
    results = {name: run(subject) for name, run in CHECKS.items()}
    return {
        name: one.replace(advice=subject.settings.advice(name)) if one.status == "fail" else one
        for name, one in results.items()
    }


def check_settings(benchmark: Benchmark) -> str:
    """A task that met other checks or other thresholds is due again."""
    return digest(list(CHECKS), CheckSettings.load(benchmark.data))[:16]
