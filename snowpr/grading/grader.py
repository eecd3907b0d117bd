"""Task + submission → grade."""

import time

from snowpr.grading.graft import planted
from snowpr.grading.referee import Referee, not_passing, why
from snowpr.grading.signs import flags
from snowpr.grading.submitted import graded_tree
from snowpr.grading.testbed import Testbed
from snowpr.records.run import Limits, Run
from snowpr.records.suite import Cases
from snowpr.records.task import Task
from snowpr.records.trial import Grade, GradedCase

_ABOUT_CANARIES = "One case in each test process below is a canary, which is meant to fail.\n\n"


def grade(testbed: Testbed, task: Task, submission: str, timeout: float | None = None) -> Grade:
    assert task.suite
    started, spent, remote = time.monotonic(), testbed.seconds, testbed.remote_actions
    limits = Limits(run=timeout, step=timeout) if timeout else task.suite.limits
    store = testbed.store
    real_fix = planted(store, task.trees.merged, task.suite.canaries)
    graded = graded_tree(store, testbed.data, task, submission, real_fix)
    edits = store.diff(task.trees.base, submission)
    ruling = Referee(testbed, task.suite, real_fix, limits).rule(graded.oid)

    cases, run = task.cases, ruling.run
    scored = ruling.verdict != "error"
    credit = 0 if ruling.tampered else 1 - len(not_passing(cases.new, run)) / len(cases.new)
    return Grade(
        task=task.id,
        verdict=ruling.verdict,
        reason=ruling.reason,
        partial_credit=credit if scored else None,
        cases=_outcomes(cases, run),
        broken=tuple(case.id for case in not_passing(cases.regression, run) if scored),
        flakes=ruling.flakes,
        tampered=ruling.tampered,
        flags=flags(store, task, edits, testbed.data, graded.lookalikes),
        replaced=graded.replaced,
        grading_digest=task.grading_digest,
        submission=submission,
        sandbox=testbed.sandbox,
        seconds=round(time.monotonic() - started, 2),
        test_seconds=round(testbed.seconds - spent, 2),
        remote_actions=testbed.remote_actions - remote,
        log=_ABOUT_CANARIES * bool(task.suite.canaries) + run.log,
    )


def _outcomes(cases: Cases, run: Run) -> tuple[GradedCase, ...]:
    new = {case.id for case in cases.new}
    return tuple(
        GradedCase(
            id=case.id,
            kind="new" if case.id in new else "regression",
            outcome=run.outcome(case.id),
            seconds=run.by_id[case.id].seconds if case.id in run.by_id else 0,
            message=why(case, run),
        )
        for case in cases.graded
    )
