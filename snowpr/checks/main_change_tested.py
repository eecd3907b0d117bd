"""The pieces of the fix that a new case needs hold a fair share of its changed code."""

from collections.abc import Sequence

from snowpr.checks.subject import NO_NEW_CASE, Subject, fails, holds, listed
from snowpr.grading.graft import Grafter
from snowpr.grading.referee import GRADING_SEED
from snowpr.languages.pieces import Piece, pieces, undone
from snowpr.records.task import Cases, CheckResult


def check(subject: Subject) -> CheckResult:
    if not subject.task.cases.new:
        return NO_NEW_CASE
    settings, every = subject.settings.main_change_tested, pieces(subject.study.code)
    if not every:
        return holds("The fix changes no code that could be taken apart.")
    total = sum(piece.lines for piece in every)
    # An empty submission fails, so a fix that is all in one piece needs that piece.
    if len(every) == len(subject.study.source) == 1:
        return holds(f"The fix is one piece, {every[0]}.")

    needed, idle, enough = 0, [], settings.least_share * total
    for piece in every[: settings.most_runs]:
        if _is_needed(subject, piece):
            needed += piece.lines
        else:
            idle.append(piece)
        if needed >= enough:
            return holds(f"The new cases need at least {needed} of {total} changed lines of code.")
        if (most := total - sum(one.lines for one in idle)) < enough:
            return fails(
                f"The new cases need at most {most} of {total} changed lines of code. "
                f"They pass without {_named(idle)}."
            )
    without = f" They pass without {_named(idle)}." if idle else ""
    return holds(
        f"Undecided after {settings.most_runs} runs.",
        [f"The new cases were shown to need only {needed} of {total} changed lines.{without}"],
    )


def _is_needed(subject: Subject, piece: Piece) -> bool:
    task, testbed = subject.task, subject.testbed
    assert task.suite
    submission = testbed.store.with_files(task.trees.solution, undone([piece]))
    tree = Grafter(testbed.store, task.sides, testbed.runner).graft(submission, task.trees.merged)
    run = testbed.run(tree, Cases(new=task.cases.new).selection, task.suite.limits, GRADING_SEED)
    return any(run.outcome(case.id) != "passed" for case in task.cases.new)


def _named(chosen: Sequence[Piece]) -> str:
    return listed([f"{piece} ({piece.lines})" for piece in chosen])
