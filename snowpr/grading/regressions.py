"""Grades a submission that passed the hidden tests by the existing tests and type checks."""

from collections.abc import Sequence
from dataclasses import dataclass

from snowpr.grading.hidden_tests import GRADING_SEED, not_passing, outcomes
from snowpr.grading.static import run_static_check
from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import with_variants_matched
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
class RegressionVerdict:
    """The verdict of some existing tests, or of one type check."""

    verdict: Verdict = "pass"
    failing: Sequence[GradedCase] = ()
    """With the submission or, under the verdict `error`, with the real fix too."""
    flakes: Sequence[str] = ()
    excused: Sequence[str] = ()
    """Cases that fail with the real fix too."""
    log: str = ""


@dataclass(frozen=True)
class ExistingTestGrader:
    """Grades one tree by the existing tests of one suite."""

    testbed: Testbed
    existing: ExistingTests
    limits: Limits
    tree: str
    real_fix: str

    def grade(self) -> RegressionVerdict:
        """Counts a case as broken if it fails in three runs, and passes with the real fix."""
        if not self.existing.cases:
            return RegressionVerdict()
        whole = self.existing.selection
        first = self._run(self.tree, whole)
        if not (failing := not_passing(self.existing.graded, first)):
            return RegressionVerdict()
        # A few units are quick to run again. But a case may depend on those before it.
        units = list(dict.fromkeys(case.unit for case in failing))[:_RETRIED_UNITS]
        first_units = self.existing.within(units).selection
        for selection in dict.fromkeys([first_units, whole]):
            suspects = [case for case in failing if case.unit in selection.units]
            if not (still_failing := self._still_failing(suspects, selection)):
                continue
            control = self._run(self.real_fix, selection, control=True)
            fail_with_fix = {case.id for case in not_passing(still_failing, control)}
            if len(fail_with_fix) < len(still_failing):
                cleared = {case.id for case in suspects} - {
                    case.id for case in still_failing
                } | fail_with_fix
                broken = [case for case in failing if case.id not in cleared]
                return RegressionVerdict("fail", outcomes(broken, first), log=first.log)
            if selection != whole:
                continue
            if len(fail_with_fix) > max(
                _MOST_EXCUSED, _MOST_EXCUSED_SHARE * len(self.existing.ids)
            ):
                return RegressionVerdict("error", outcomes(still_failing, control), log=control.log)
            flakes = [case.id for case in failing if case.id not in fail_with_fix]
            return RegressionVerdict(flakes=flakes, excused=sorted(fail_with_fix))
        return RegressionVerdict(flakes=[case.id for case in failing])

    def _still_failing(self, suspects: list[Case], selection: Selection) -> list[Case]:
        """Returns the suspects that fail in every further run too."""
        for _ in range(_RETRIES):
            suspects = suspects and not_passing(suspects, self._run(self.tree, selection))
        return suspects

    def _run(self, tree: str, selection: Selection, control: bool = False) -> Run:
        run = self.testbed.run(tree, selection, self.limits, GRADING_SEED, control)
        return with_variants_matched(run, self.existing.graded)


def grade_type_check(
    testbed: Testbed, task: Task, check: StaticCheck, tree: str, result: StaticResult
) -> RegressionVerdict:
    """Grades by a type check. A failure is the submission's only if the real fix passes here."""
    if result.outcome == "passed":
        return RegressionVerdict()
    control = run_static_check(testbed, task, check, task.trees.merged)
    if control.outcome == "passed" and result.outcome != "failed":
        # It gave no finding, so a download or a busy machine may be why it did not pass.
        result = run_static_check(testbed, task, check, tree)
        if result.outcome == "passed":
            return RegressionVerdict(flakes=[check.id])
    shown = result if control.outcome == "passed" else control
    case = GradedCase(
        id=check.id,
        kind="regression",
        outcome=shown.outcome,
        seconds=shown.seconds,
        message=shown.message,
    )
    return RegressionVerdict("fail" if shown is result else "error", [case], log=shown.message)
