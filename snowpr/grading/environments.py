"""Chooses the environment in which a suite's tests run."""

from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.grading.case_finder import CaseFinder
from snowpr.grading.rules import CaseRules
from snowpr.grading.testbed import open_testbed
from snowpr.records.run import Environment, Run, headline
from snowpr.records.task import Task
from snowpr.runners import RunnerContext, TaskFiles
from snowpr.runners.registry import runner_named
from snowpr.runners.services import with_services


def choose_environment(
    context: RunnerContext,
    task: Task,
    task_files: TaskFiles,
    rules: CaseRules,
    journal: Path | None,
) -> Environment:
    """Returns the leanest in which the tests work with the real fix, or else the best one."""
    scored: list[tuple[tuple[int, ...], Environment]] = []
    faults: list[BrokenEnvironment] = []
    try:
        possible = runner_named(task.runner, context.data).environments(context, task_files)
        for environment in with_services(possible, context.config, task_files):
            try:
                with open_testbed(context, environment, journal) as testbed:
                    timeout = context.config.tests.timeout
                    run = CaseFinder(testbed, task, timeout, rules, task_files).first_run
            except BrokenEnvironment as error:
                faults.append(error)
                continue
            touched = [result for result in run.results if result.source in task.case_edits.touched]
            working = [result.outcome in ("passed", "xfail") for result in touched or run.results]
            # Cases that the change wrote and that are nowhere may be behind a feature or a macro.
            is_enough = all(working) if touched else any(working) and not task.case_edits.touched
            if is_enough and not run.unbuilt:
                return environment
            scored.append(
                ((sum(working) * bool(touched), sum(working), -len(run.unbuilt)), environment)
            )
    except BrokenEnvironment as error:
        faults.append(error)
    if not scored:
        raise faults[0]
    return max(scored, key=lambda pair: pair[0])[1]


def environment_fault(task: Task, run: Run) -> str | None:
    """Returns why cases are lacking, if the environment is to blame and not the change."""
    if run.unbuilt:
        unit, message = next(iter(run.unbuilt.items()))
        unit = "the project" if unit == "." else unit
        return f"With the real fix, {unit} cannot be loaded: {headline(message)}."
    touched = [result for result in run.results if result.source in task.case_edits.touched]
    for results in (touched, run.results):
        if results and all(result.outcome == "error" for result in results):
            return f"With the real fix, the cases cannot be set up: {headline(results[0].message)}."
    return None
