"""Choosing the environment in which a suite's tests run."""

from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.grading.rules import CaseRules
from snowpr.grading.survey import Survey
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
    """The leanest in which the tests in focus work with the real fix, else the best one."""
    tried: list[tuple[tuple[int, ...], Environment]] = []
    faults: list[BrokenEnvironment] = []
    try:
        possible = runner_named(task.runner).environments(context, task_files)
        for environment in with_services(possible, context.config, task_files):
            try:
                with open_testbed(context, environment, journal) as testbed:
                    timeout = context.config.tests.timeout
                    run = Survey(testbed, task, timeout, rules, task_files).first_run
            except BrokenEnvironment as error:
                faults.append(error)
                continue
            own = [one for one in run.results if one.source in task.case_edits.touched]
            working = [one.outcome in ("passed", "xfail") for one in own or run.results]
            # Cases that the change wrote and that are nowhere may be behind a feature or a macro.
            is_enough = all(working) if own else any(working) and not task.case_edits.touched
            if is_enough and not run.unbuilt:
                return environment
            tried.append(((sum(working) * bool(own), sum(working), -len(run.unbuilt)), environment))
    except BrokenEnvironment as error:
        faults.append(error)
    if not tried:
        raise faults[0]
    return max(tried, key=lambda pair: pair[0])[1]


def environment_fault(task: Task, run: Run) -> str | None:
    """Where cases are lacking: whether that is the environment's doing, not the change's."""
    if run.unbuilt:
        unit, message = next(iter(run.unbuilt.items()))
        unit = "the project" if unit == "." else unit
        return f"With the real fix, {unit} cannot be loaded: {headline(message)}."
    own = [result for result in run.results if result.source in task.case_edits.touched]
    for results in (own, run.results):
        if results and all(result.outcome == "error" for result in results):
            return f"With the real fix, the cases cannot be set up: {headline(results[0].message)}."
    return None
