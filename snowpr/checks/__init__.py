"""The checks that a task must pass before anyone can approve it. One module each."""

from snowpr.benchmark.task_context import TaskContext
from snowpr.checks import (
    empty_fails,
    fix_passes,
    main_change_tested,
    names_symbols,
    new_case,
    no_leak,
    regression_cases,
    sealed_workspace,
    splits_cleanly,
    stable,
    states_wording,
)
from snowpr.checks.context import NO_NEW_CASE, Check, CheckContext, TextCheck, TextCheckContext
from snowpr.checks.leaks import with_hardened_names
from snowpr.checks.settings import CheckSettings
from snowpr.grading.plan import Planner
from snowpr.grading.testbed import open_testbed
from snowpr.kinds import kind_of
from snowpr.languages.examples import all_checked
from snowpr.records.base import digest
from snowpr.records.demands import Demands
from snowpr.records.review import MAIN, CheckResult, Description
from snowpr.records.task import Task
from snowpr.records.task_parts import Checked

CHECKS: dict[str, Check] = {
    "splits-cleanly": splits_cleanly.check,
    "fix-passes": fix_passes.check,
    "empty-fails": empty_fails.check,
    "new-case": new_case.check,
    "regression-cases": regression_cases.check,
    "stable": stable.check,
    "main-change-tested": main_change_tested.check,
    "sealed-workspace": sealed_workspace.check,
}
TEXT_CHECKS: dict[str, TextCheck] = {
    "names-symbols": names_symbols.check,
    "states-wording": states_wording.check,
    "no-leak": no_leak.check,
}
_FOR_EVERY_KIND = ("fix-passes", "empty-fails", "sealed-workspace")
DEFAULT_REPEATS = 3
# One run of each side finds the cases, and one more grades with them.
_LEAST_REPEATS = 2
_EDITION = 2
"""Raise it when checking finds more than before, so that every task is due again."""


def check(context: TaskContext, repeats: int = DEFAULT_REPEATS) -> Task:
    """Returns the task with its results, and without the cases that proved to be unreliable."""
    task, layout = context.task, context.layout
    assert task.suite
    settings, repeats = CheckSettings.load(context.machine.data), max(repeats, _LEAST_REPEATS)
    with (
        context.runner_context() as runner_context,
        open_testbed(runner_context, task.suite.environment, context.journal) as testbed,
    ):
        task = Planner(testbed, task, layout, repeats).plan(settings.case_rules(task))
        task = kind_of(task).after_sorting(testbed, task)
        check_context = CheckContext(
            task, testbed, layout, settings, repeats, context.private_folders
        )
        return task.replace(checked=run_checks(check_context), problem=None)


def run_checks(context: CheckContext) -> Checked:
    """Runs the checks that apply to a task whose cases are sorted."""
    task, kind, settings = context.task, context.kind, context.settings
    own = kind.own_checks(context.testbed, task)
    failing = {name: result for name, result in own.items() if result.status == "fail"}
    results = {
        name: failing.get(name) or run(context)
        for name, run in CHECKS.items()
        if name in kind.checks or name in _FOR_EVERY_KIND
    }
    results |= {name: result for name, result in own.items() if name not in results}
    checked = Checked(
        revision=task.revision,
        settings=settings_digest(settings),
        repeats=context.repeats,
        results={name: _advised(name, result, settings, task) for name, result in results.items()},
        demands=kind.demands(task, _demands(context)),
    )
    return _with_text_checks(checked, task, settings)


def _demands(context: CheckContext) -> Demands:
    analysis, cases = context.analysis, context.task.cases
    return analysis.demands(context.settings.names_symbols.mocking).replace(
        tests=len({case.source for case in cases.new}), checked=all_checked(analysis.tests, cases)
    )


def with_description(task: Task, description: Description, settings: CheckSettings) -> Task:
    """Returns the task with this description. Only the text checks run again, on variants too."""
    edited = task.replace(description=description)
    if task.checks is None:
        return edited
    variants = {}
    for name, variant in task.variants.items():
        checked = _with_text_checks(
            task.checks, task.replace(description=variant.description, variant=name), settings
        )
        results = {check: checked.results[check] for check in TEXT_CHECKS}
        variants[name] = variant.replace(revision=checked.revision, results=results)
    return edited.replace(
        checked=_with_text_checks(task.checks, edited, settings), variants=variants
    )


def settings_digest(settings: CheckSettings) -> str:
    """Returns a digest of the checks and their thresholds. A task with another one is due again."""
    return digest([*CHECKS, *TEXT_CHECKS], settings, _EDITION)[:16]


def _with_text_checks(checked: Checked, task: Task, settings: CheckSettings) -> Checked:
    secrets = with_hardened_names(checked.demands.secrets, task.hardened_tests)
    demands = checked.demands.replace(secrets=secrets)
    is_variant = task.variant != MAIN
    text = TextCheckContext(
        task.description.text, demands, settings, task.deciding_tests, is_variant
    )
    is_futile = "new-case" in checked.failures
    results = {
        name: NO_NEW_CASE if is_futile else _advised(name, run(text), settings, task)
        for name, run in TEXT_CHECKS.items()
    }
    return checked.replace(revision=task.revision, results=checked.results | results)


def _advised(name: str, result: CheckResult, settings: CheckSettings, task: Task) -> CheckResult:
    """Gives a failed result the advice from checks/checks.toml, unless it has its own."""
    if result.status != "fail" or result.advice:
        return result
    return result.replace(advice=settings.advice(name, task))
