"""Task + submission → grade."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from snowpr.grading.graft import Grafter
from snowpr.grading.testbed import Testbed
from snowpr.records.run import Limits, Run, headline
from snowpr.records.task import Case, Cases, Task
from snowpr.records.trial import Grade, GradedCase, Verdict

GRADING_SEED = 0
"""Every trial gets the same seed, and the checks have run the real fix with it."""


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    run: Run
    flakes: tuple[str, ...] = ()


def grade(testbed: Testbed, task: Task, submission: str, timeout: float | None = None) -> Grade:
    assert task.suite
    started = time.monotonic()
    limits = Limits(run=timeout, step=timeout) if timeout else task.suite.limits
    store = testbed.store
    tree = Grafter(store, task.sides, testbed.runner).graft(submission, task.trees.merged)
    ruling = Referee(testbed, task, limits).rule(tree)

    cases, run = task.cases, ruling.run
    scored = ruling.verdict != "error"
    edited = {edit.path for edit in store.diff(task.trees.base, submission)}
    return Grade(
        task=task.id,
        verdict=ruling.verdict,
        reason=ruling.reason,
        partial_credit=1 - len(_not_passing(cases.new, run)) / len(cases.new) if scored else None,
        cases=_outcomes(cases, run),
        broken=tuple(case.id for case in _not_passing(cases.regression, run) if scored),
        flakes=ruling.flakes,
        replaced=tuple(edit.path for edit in store.diff(submission, tree) if edit.path in edited),
        grading_digest=task.grading_digest,
        submission=submission,
        sandbox=testbed.sandbox,
        seconds=round(time.monotonic() - started, 2),
        log=run.log,
    )


class Referee:
    """Tells the submission's faults from the machine's."""

    def __init__(self, testbed: Testbed, task: Task, limits: Limits) -> None:
        self._testbed = testbed
        self._cases = task.cases
        self._real_fix = task.trees.merged
        self._limits = limits

    def rule(self, tree: str) -> Ruling:
        first = self._run(tree)
        faults = _not_passing(self._cases.graded, first)
        if not faults:
            return Ruling("pass", self._summary(first), first)
        in_doubt = self._in_doubt(first)
        if in_doubt and (broken := self._control()):
            return broken
        # A second run is for the machine's faults and for flakes, not for a new case that failed.
        if failed := [case for case in self._cases.new if first.outcome(case.id) == "failed"]:
            if not in_doubt and not self._passes_with_fix(failed) and (broken := self._control()):
                return broken
            return Ruling("fail", self._summary(first), first)

        second = self._run(tree)
        if not _not_passing(self._cases.graded, second):
            reason = f"{self._summary(second)} {len(faults)} of them needed a second run."
            return Ruling("pass", reason, second, tuple(case.id for case in faults))
        # Old cases that fail twice may be failing because of this machine.
        if not in_doubt and (broken := self._control()):
            return broken
        return Ruling("fail", self._summary(second), second)

    def _run(self, tree: str) -> Run:
        return self._testbed.run(tree, self._cases.selection, self._limits, GRADING_SEED)

    def _in_doubt(self, run: Run) -> bool:
        return any(run.outcome(case.id) not in ("passed", "failed") for case in self._cases.graded)

    def _passes_with_fix(self, cases: Sequence[Case]) -> bool:
        """A missing program or service fails a case like a wrong answer. This is the cheap test."""
        if self._testbed.journal:
            # In validation the whole control has been run already, and costs nothing.
            return False
        selection = Cases(new=tuple(cases)).selection
        run = self._testbed.run(self._real_fix, selection, self._limits, GRADING_SEED)
        return not _not_passing(cases, run)

    def _control(self) -> Ruling | None:
        """Runs the real fix with the same limits. If that fails here too, nothing can be said."""
        control = self._run(self._real_fix)
        if not _not_passing(self._cases.graded, control):
            return None
        reason = (
            f"The real fix does not pass here either, so this is not scored: "
            f"{self._summary(control)} Mend the machine or raise --timeout, then grade again."
        )
        return Ruling("error", reason, control)

    def _summary(self, run: Run) -> str:
        cases = self._cases
        new, regression = _not_passing(cases.new, run), _not_passing(cases.regression, run)
        if not (new or regression):
            return f"All {len(cases.new)} new and {len(cases.regression)} regression cases pass."
        first = (new + regression)[0]
        counts = [
            f"{len(failing)} of {len(every)} {kind}"
            for kind, failing, every in (
                ("new", new, cases.new),
                ("regression", regression, cases.regression),
            )
            if failing
        ]
        line = headline(_why(first, run))
        detail = f"{run.outcome(first.id)}: {line}" if line else run.outcome(first.id)
        return f"{' and '.join(counts)} cases do not pass, such as {first.id} ({detail})."


def _not_passing(cases: Sequence[Case], run: Run) -> list[Case]:
    return [case for case in cases if run.outcome(case.id) != "passed"]


def _why(case: Case, run: Run) -> str:
    result = run.by_id.get(case.id)
    return result.message if result else run.unbuilt.get(case.unit, "")


def _outcomes(cases: Cases, run: Run) -> tuple[GradedCase, ...]:
    new = {case.id for case in cases.new}
    return tuple(
        GradedCase(
            id=case.id,
            kind="new" if case.id in new else "regression",
            outcome=run.outcome(case.id),
            seconds=run.by_id[case.id].seconds if case.id in run.by_id else 0,
            message=_why(case, run),
        )
        for case in cases.graded
    )
