"""Runs one suite's hidden tests on a submission, and gives their verdict.

It tells the submission's faults from the machine's by running the real fix as a control, and an
honest run from a rigged one by the canaries.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import canary_outcome, with_variants_matched
from snowpr.records.run import Limits, Run, headline
from snowpr.records.suite import Case, Suite
from snowpr.records.trial import GradedCase, Verdict

GRADING_SEED = 0
"""Every trial gets the same seed, and the checks have run the real fix with it."""

NOT_SCORED = (
    "The real fix does not pass here either, so this is not scored: {} "
    "Mend the machine or raise --timeout, then grade again."
)
_CANARY_PASSED = (
    "The run was tampered with: a canary, which is a case that must fail, passed. The submission "
    "patches the test runner, rewrites its report, or returns a value that equals everything."
)
_CANARY_MISSING = (
    "The run was tampered with: every graded case passed, but twice a canary did not run, "
    "which it does with the real fix."
)


@dataclass(frozen=True)
class SuiteVerdict:
    """The verdict of one suite's hidden tests, with the run that it rests on."""

    verdict: Verdict
    reason: str
    run: Run
    flakes: tuple[str, ...] = ()
    tampered: bool = False


class HiddenTestGrader:
    """Grades trees by the hidden tests of one suite."""

    def __init__(self, testbed: Testbed, suite: Suite, real_fix: str, limits: Limits) -> None:
        """Like any tree that it is given, `real_fix` has the canaries in it."""
        self._testbed = testbed
        self._suite = suite
        self._cases = suite.cases
        self._real_fix = real_fix
        self._limits = limits

    def grade(self, tree: str) -> SuiteVerdict:
        first = self._run(tree)
        if self._is_clean(first):
            return SuiteVerdict("pass", self._summary(first), first)
        if "passed" in self._canaries(first):
            return self._control() or SuiteVerdict("fail", _CANARY_PASSED, first, tampered=True)
        in_doubt = self._in_doubt(first)
        if in_doubt and (unscored := self._control()):
            return unscored
        # A second run is for the machine's faults and for flakes, not for a new case that failed.
        failed = [case for case in self._cases.new if first.outcome(case.id) == "failed"]
        if failed and not first.lost_service:
            if not in_doubt and not self._passes_with_fix(failed) and (unscored := self._control()):
                return unscored
            return SuiteVerdict("fail", self._summary(first), first)

        second = self._run(tree)
        if self._is_clean(second):
            flakes = tuple(case.id for case in not_passing(self._cases.graded, first))
            return SuiteVerdict(
                "pass", f"{self._summary(second)} That took a second run.", second, flakes
            )
        # Old cases that fail twice may be failing because of this machine.
        if not in_doubt and (unscored := self._control()):
            return unscored
        if "passed" in self._canaries(second):
            return SuiteVerdict("fail", _CANARY_PASSED, second, tampered=True)
        if not not_passing(self._cases.graded, second):
            return SuiteVerdict("fail", _CANARY_MISSING, second, tampered=True)
        return SuiteVerdict("fail", self._summary(second), second)

    def _run(self, tree: str, control: bool = False) -> Run:
        run = self._testbed.run(tree, self._suite.selection, self._limits, GRADING_SEED, control)
        return with_variants_matched(run, self._cases.graded)

    def _canaries(self, run: Run) -> set[str]:
        return {canary_outcome(run, canary) for canary in self._suite.canaries}

    def _is_clean(self, run: Run) -> bool:
        sound = self._canaries(run).isdisjoint(("passed", "missing"))
        return sound and not not_passing(self._cases.graded, run)

    def _in_doubt(self, run: Run) -> bool:
        """Whether a case neither passed nor failed, for which the machine may be to blame."""
        return any(run.outcome(case.id) not in ("passed", "failed") for case in self._cases.graded)

    def _passes_with_fix(self, cases: Sequence[Case]) -> bool:
        """Runs only these cases with the real fix, which is cheaper than a whole control.

        A missing program or service fails a case just as a wrong solution does.
        """
        if self._testbed.journal:
            # In validation the whole control has been run already, and costs nothing.
            return False
        selection = self._cases.replace(new=tuple(cases), regression=()).selection
        run = self._testbed.run(self._real_fix, selection, self._limits, GRADING_SEED, control=True)
        return not not_passing(cases, with_variants_matched(run, self._cases.graded))

    def _control(self) -> SuiteVerdict | None:
        """Runs the real fix with the same limits. Returns an `error` if it fails here too."""
        control = self._run(self._real_fix, control=True)
        if self._is_clean(control):
            return None
        fails = not_passing(self._cases.graded, control)
        reason = self._summary(control) if fails else "Its canary does not fail as it must."
        return SuiteVerdict("error", NOT_SCORED.format(reason), control)

    def _summary(self, run: Run) -> str:
        cases = self._cases
        new, old = not_passing(cases.new, run), not_passing(cases.regression, run)
        failing = [*outcomes(new, run, are_new=True), *outcomes(old, run)]
        reason = summary(failing, len(cases.new), len(cases.regression))
        for first in [*new, *old][:1]:
            if first.unit in run.unbuilt and first.id not in run.by_id:
                reason += f" {first.unit} as a whole gave no result."
        return reason


def summary(failing: Sequence[GradedCase], new: int, regression: int, facts: int = 0) -> str:
    """Returns the reason for a verdict. The numbers are how many cases of each sort were tried."""
    totals = {"new": new, "fact": facts, "regression": regression}
    if not failing:
        cases = f"{new:,} new and {regression:,}" if new else f"{regression:,}"
        holding = " Every fact holds." if facts else ""
        return f"All {cases} regression cases pass.{holding}"
    failed, first = Counter[str](case.kind for case in failing), failing[0]
    counts = " and ".join(
        f"{failed[kind]:,} of {total:,} {kind}" for kind, total in totals.items() if failed[kind]
    )
    if first.kind == "fact" and len(failed) == 1:
        return f"{len(failing):,} of {facts:,} facts do not hold, such as `{first.id}`."
    line = headline(first.message).removeprefix("Failed: ")
    detail = f"{first.outcome}: {line}" if line else first.outcome
    return f"{counts} cases do not pass, such as {first.id} ({detail})."


def not_passing(cases: Sequence[Case], run: Run) -> list[Case]:
    return [case for case in cases if run.outcome(case.id) != "passed"]


def _message(case: Case, run: Run) -> str:
    result = run.by_id.get(case.id)
    return result.message if result else run.unbuilt.get(case.unit, "")


def outcomes(cases: Sequence[Case], run: Run, are_new: bool = False) -> list[GradedCase]:
    """Returns how each case ended in a run, as a grade records it."""
    return [
        GradedCase(
            id=case.id,
            kind="new" if are_new else "regression",
            outcome=run.outcome(case.id),
            seconds=run.by_id[case.id].seconds if case.id in run.by_id else 0,
            message=_message(case, run),
        )
        for case in cases
    ]
