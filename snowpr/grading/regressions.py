"""Grading a submission that passes the hidden tests by the rest of what the team's CI runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from snowpr.grading.referee import GRADING_SEED, not_passing, outcomes
from snowpr.grading.static import run_static_check
from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import matched
from snowpr.records.run import Limits, Run, Selection
from snowpr.records.static import StaticCheck, StaticResult
from snowpr.records.suite import Case, ExistingTests
from snowpr.records.task import Task
from snowpr.records.trial import GradedCase, Verdict

# Among thousands of cases, some are flaky too seldom for the checks to have seen it.
_RETRIES = 2
_RETRIED_UNITS = 3
# A few tests rot, as when a certificate expires. To leave right solutions unscored for that would
# count only an agent's failures. Where more fail with the real fix, this machine is unfit.
_MOST_EXCUSED, _MOST_EXCUSED_SHARE = 5, 0.02


@dataclass(frozen=True)
class Regressions:
    verdict: Verdict = "pass"
    failing: Sequence[GradedCase] = ()
    """With the submission or, under the verdict `error`, with the real fix too."""
    flakes: Sequence[str] = ()
    excused: Sequence[str] = ()
    """Cases that fail with the real fix too."""
    log: str = ""


@dataclass(frozen=True)
class ExistingRun:
    """The existing tests of one suite, on a submission."""

    testbed: Testbed
    existing: ExistingTests
    limits: Limits
    tree: str
    real_fix: str

    def rule(self) -> Regressions:
        """A case is broken if it fails in three runs, and passes with the real fix."""
        if not self.existing.cases:
            return Regressions()
        whole = self.existing.selection
        first = self._run(self.tree, whole)
        if not (failing := not_passing(self.existing.graded, first)):
            return Regressions()
        # A few units are quick to run again. But a case may depend on those before it.
        units = list(dict.fromkeys(case.unit for case in failing))[:_RETRIED_UNITS]
        few = self.existing.within(units).selection
        for selection in dict.fromkeys([few, whole]):
            suspects = [case for case in failing if case.unit in selection.units]
            if not (lasting := self._lasting(suspects, selection)):
                continue
            control = self._run(self.real_fix, selection, control=True)
            rotten = {case.id for case in not_passing(lasting, control)}
            if len(rotten) < len(lasting):
                cleared = {case.id for case in suspects} - {case.id for case in lasting} | rotten
                broken = [case for case in failing if case.id not in cleared]
                return Regressions("fail", outcomes(broken, first), log=first.log)
            if selection != whole:
                continue
            if len(rotten) > max(_MOST_EXCUSED, _MOST_EXCUSED_SHARE * len(self.existing.ids)):
                return Regressions("error", outcomes(lasting, control), log=control.log)
            flakes = [case.id for case in failing if case.id not in rotten]
            return Regressions(flakes=flakes, excused=sorted(rotten))
        return Regressions(flakes=[case.id for case in failing])

    def _lasting(self, suspects: list[Case], selection: Selection) -> list[Case]:
        for _ in range(_RETRIES):
            suspects = suspects and not_passing(suspects, self._run(self.tree, selection))
        return suspects

    def _run(self, tree: str, selection: Selection, control: bool = False) -> Run:
        run = self.testbed.run(tree, selection, self.limits, GRADING_SEED, control)
        return matched(run, self.existing.graded)


def rule_static(
    testbed: Testbed, task: Task, check: StaticCheck, tree: str, result: StaticResult
) -> Regressions:
    """A type check that does not pass is the submission's fault if the real fix passes it here."""
    if result.outcome == "passed":
        return Regressions()
    control = run_static_check(testbed, task, check, task.trees.merged)
    if control.outcome == "passed" and result.outcome != "failed":
        # It gave no finding, so a download or a busy machine may be why it did not pass.
        result = run_static_check(testbed, task, check, tree)
        if result.outcome == "passed":
            return Regressions(flakes=[check.id])
    shown = result if control.outcome == "passed" else control
    case = GradedCase(
        id=check.id,
        kind="regression",
        outcome=shown.outcome,
        seconds=shown.seconds,
        message=shown.message,
    )
    return Regressions("fail" if shown is result else "error", [case], log=shown.message)
