"""Drafts a task: splits a candidate into fix and hidden tests, runs its cases, and describes it."""

import secrets
from contextlib import ExitStack
from dataclasses import replace

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import ReleaseSettings
from snowpr.benchmark.task_context import OnWorker, TaskContext
from snowpr.checks.analysis import file_edits
from snowpr.checks.settings import CheckSettings
from snowpr.drafting.description import write_description
from snowpr.errors import BrokenEnvironment
from snowpr.git.command import GitError
from snowpr.git.diffs import line_edits
from snowpr.grading.case_finder import CaseFinder, task_files_of
from snowpr.grading.combining import TreeCombiner
from snowpr.grading.environments import choose_environment, environment_fault
from snowpr.grading.private_cases import with_whole_tests
from snowpr.grading.rules import CaseRules
from snowpr.grading.testbed import open_testbed
from snowpr.kinds import kind_of, split
from snowpr.records.base import digest
from snowpr.records.change import Change
from snowpr.records.review import Description
from snowpr.records.suite import Suite
from snowpr.records.task import Task, Trees
from snowpr.records.task_parts import PrivateUse, Problem, Size
from snowpr.runners import RunnerContext
from snowpr.runners.registry import runner_named


def draft(benchmark: Benchmark, subject: Change | Task, on_worker: OnWorker) -> Task:
    """Takes a kind's candidate, and returns it as a task with its cases and its description.

    A broken environment is a result too: the task then holds the problem.
    """
    task = split(benchmark, subject) if isinstance(subject, Change) else subject
    task = with_whole_tests(benchmark.store, task).replace(
        private=PrivateUse(),
        suite=None,
        other_suites=(),
        unrun_suites=(),
        test_settings=None,
        checked=None,
        problem=None,
        settings=draft_settings(benchmark),
        carried=digest(ReleaseSettings.of(benchmark.config)),
        salt=secrets.token_hex(16),
    )
    earlier = benchmark.tasks.get(task.id)
    if earlier and _has_trees(benchmark, earlier, task.trees):
        task = task.replace(unreliable=earlier.unreliable, salt=earlier.salt)
    elif earlier and earlier.origin and task.origin and earlier.origin.commit != task.origin.commit:
        # A case that was flaky before a rebase still is.
        task = task.replace(unreliable=earlier.unreliable)
    task = task.replace(withheld=earlier.withheld if earlier else ())
    try:
        task = task.replace(size=_size(benchmark, task))
        task = task.replace(suite=on_worker(_run_cases, task))
    except BrokenEnvironment as error:
        task = task.replace(problem=problem_from(error, task))
    except GitError as error:
        # Mining reads few source files, so one that is corrupt can first show here.
        return task.replace(problem=Problem(cause=error.message, remedy=error.remedy))
    if task.description.author != "template":
        return task
    return task.replace(description=describe(benchmark, task))


def _has_trees(benchmark: Benchmark, task: Task, trees: Trees) -> bool:
    """Whether a task was drafted from these trees. Its check may have cut the hidden tests."""
    is_same_fix = task.trees.replace(merged=trees.merged) == trees
    return is_same_fix and with_whole_tests(benchmark.store, task).trees == trees


def describe(benchmark: Benchmark, task: Task) -> Description:
    layout, opening = benchmark.layout_of(task), kind_of(task).opening(task)
    return Description(
        text=write_description(task, benchmark.store, layout, benchmark.data, opening)
    )


def draft_settings(benchmark: Benchmark) -> str:
    """Returns a digest of the config that a draft depends on.

    If it changes, drafts are due again.
    """
    config = benchmark.config
    flags = config.bazel.build_flags
    return digest(config.paths, config.tests, config.sandbox, config.services, flags)[:16]


def problem_from(error: BrokenEnvironment, task: Task) -> Problem:
    """Turns a broken environment into the problem that is stored with the task."""
    remedy = error.remedy
    if task.authored and "[tests" in remedy:
        # An authored task has a [tests] of its own.
        remedy = remedy.replace("snowpr.toml", "task.toml")
        remedy = f"Look at solution/ and hidden/ first. {remedy}"
    return Problem(cause=error.message, remedy=remedy, log=error.log)


def _size(benchmark: Benchmark, task: Task) -> Size:
    layout, trees = benchmark.layout_of(task), task.trees
    fix = file_edits(benchmark.store, layout, trees.base, trees.solution)
    edits = [line_edits(file.old, file.new) for file in fix if layout.role(file.path) == "source"]
    return Size(
        files=len(edits),
        added_lines=sum(len(edit.added) for edit in edits),
        removed_lines=sum(len(edit.removed) for edit in edits),
    )


def _run_cases(context: TaskContext) -> Suite:
    task, journal, config = context.task, context.journal, context.machine.config
    rules = CheckSettings.load(context.machine.data).case_rules(task)
    with context.runner_context() as runner_context, ExitStack() as stack:
        combiner = TreeCombiner(
            runner_context.checkout.store,
            task.sides,
            runner_named(task.runner, context.machine.data),
        )
        focus = task_files_of(task, combiner)
        environment = choose_environment(
            _with_own_settings(rules, runner_context), task, focus, rules, journal
        )
        testbed = stack.enter_context(open_testbed(runner_context, environment, journal))
        finder = CaseFinder(testbed, task, config.tests.timeout, rules)
        if not finder.first_units:
            raise BrokenEnvironment(
                f"No test that {task.runner} can run uses the change's hidden files.",
                "If its tests are elsewhere, name them with `tests` under [paths].",
            )
        suite, run = finder.draft(), finder.first_run
        language = context.layout.language
        # With one compiler missing, half of a change in two languages would pass for all of it.
        unrun = {language(case.path) for case in task.case_edits.touched}
        unrun -= {language(result.source.path) for result in run.results}
        is_partial = any(
            unrun_language and unrun_language.name in testbed.runner.languages
            for unrun_language in unrun
        )
        is_empty = rules.lacks_new_cases(suite.cases) or not suite.cases.graded
        if (is_partial or is_empty) and (fault := environment_fault(task, run)):
            details = "\n".join([*run.unbuilt.values(), run.log])
            raise BrokenEnvironment(fault, testbed.session.diagnose(run), details)
        return suite


def _with_own_settings(rules: CaseRules, context: RunnerContext) -> RunnerContext:
    """Returns the context with a task's own test settings, if it has any."""
    if rules.own_settings is None:
        return context
    tests = rules.own_settings.replace(timeout=context.config.tests.timeout)
    return replace(context, config=context.config.replace(tests=tests))
