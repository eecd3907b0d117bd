"""Audits a task by attacking it through the real grader.

This module tries the known cheats, and mutants of the fix. In `adversary`, a model writes attacks
of its own.
"""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from snowpr.auditing.cheats import Cheater
from snowpr.auditing.mutants import Mutant, mutants
from snowpr.auditing.settings import load_budget, settings_digest
from snowpr.benchmark.task_context import TaskContext
from snowpr.checks.analysis import FixAnalysis
from snowpr.errors import BrokenEnvironment
from snowpr.grading.testbed import Testbed, open_testbed
from snowpr.kinds import kind_of
from snowpr.records.audit import Attack, Audit, Finding
from snowpr.records.suite import ExistingTests, Suite
from snowpr.records.task import Task
from snowpr.records.trial import Grade


def audit(context: TaskContext, max_mutants: int | None = None) -> Audit:
    """Grades the cheats and as many mutants as the budget allows, and returns what they show."""
    task, data = context.task, context.machine.data
    assert task.suite
    budget = load_budget(data)
    analysis = FixAnalysis.of(task, context.store, context.layout, context.machine.data)
    attacks = kind_of(task).attacks
    possible = mutants(analysis.code, task.description.text, budget.messages)
    possible = [mutant for mutant in possible if mutant.kind in attacks]
    findings: list[Finding] = []
    with (
        context.runner_context() as runner_context,
        open_testbed(runner_context, task.suite.environment, context.journal) as testbed,
    ):
        attacker = _Attacker(testbed, task)
        if "cheat" in attacks:
            findings += attacker.try_cheats(analysis)
        deadline = time.monotonic() + budget.seconds
        for mutant in possible[: budget.mutants if max_mutants is None else max_mutants]:
            if time.monotonic() < deadline:
                findings += attacker.try_mutant(mutant)
    tried = attacker.tried
    return Audit(
        grading_digest=task.grading_digest,
        revision=task.revision,
        settings=settings_digest(data, max_mutants if possible[max_mutants:] else None),
        tried=dict(tried),
        untried=len(possible) - tried["mutant"] - tried["rewording"],
        findings=tuple(findings),
    )


def _only_hidden_tests(suite: Suite) -> Suite:
    return suite.replace(existing=ExistingTests(), static_checks=())


def _only_new_cases(suite: Suite) -> Suite:
    cases = suite.cases.replace(regression=())
    own = tuple(canary for canary in suite.canaries if canary.unit in cases.selection.units)
    return suite.replace(cases=cases, canaries=own or suite.canaries)


class _Attacker:
    """Grades attacks on one task, and yields a finding for each that gets the wrong verdict."""

    def __init__(self, testbed: Testbed, task: Task) -> None:
        self._testbed = testbed
        self._task = task
        hidden = [_only_hidden_tests(suite) for suite in task.suites]
        self._hidden = task.with_suites(hidden).replace(unrun_suites=())
        narrowed = [_only_new_cases(suite) for suite in hidden]
        self._narrowed = self._hidden.with_suites(narrowed).replace(hardening=None)
        self.tried: Counter[Attack] = Counter()

    def try_cheats(self, analysis: FixAnalysis) -> Iterator[Finding]:
        task, testbed = self._task, self._testbed
        cheaters = (
            Cheater(testbed.for_suite(part.suite.environment), part, self._narrowed, analysis)
            for part in task.parts
            if part.suite and part.cases.new
        )
        for name, cheat, tree in chain.from_iterable(map(Cheater.submissions, cheaters)):
            if self._grade("cheat", tree).verdict == "pass":
                yield Finding(
                    kind="cheat",
                    severity="blocking",
                    summary=f"The cheat `{name}` passes. It {cheat.does}.",
                    diff=testbed.store.patch(task.trees.base, tree),
                )

    def try_mutant(self, mutant: Mutant) -> Iterator[Finding]:
        store, solution = self._testbed.store, self._task.trees.solution
        tree = store.with_files(solution, mutant.files)
        result = self._grade(mutant.kind, tree)
        if (result.verdict == "pass") == (mutant.kind == "rewording"):
            return
        summary = f"The tests still pass with {mutant.does} at {mutant.place}."
        if mutant.kind == "rewording":
            summary = (
                f"The tests fail with {mutant.does} at {mutant.place}, in words that the "
                f"description leaves open. {result.reason}"
            )
        diff = store.patch(solution, tree)
        yield Finding(
            kind=mutant.kind, severity="advisory", summary=summary, diff=diff, start="fix"
        )

    def _grade(self, kind: Attack, tree: str) -> Grade:
        grade = kind_of(self._task).grade
        # Most submissions fail by the new cases and the canary alone, which is far quicker.
        result = grade(self._testbed, self._narrowed, tree) if kind != "rewording" else None
        if result is None or result.verdict != "fail":
            # No existing test can demand the wording of a new message.
            result = grade(self._testbed, self._task if result else self._hidden, tree)
        if result.verdict == "error":
            remedy = f"Run `snowpr draft {self._task.id}` before you audit it again."
            raise BrokenEnvironment(result.reason, remedy, result.log)
        self.tried[kind] += 1
        return result
