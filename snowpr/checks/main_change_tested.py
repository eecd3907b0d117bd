"""The pieces of the fix that a new case needs hold a fair share of its changed code."""

from collections.abc import Sequence

from snowpr.checks.context import NO_NEW_CASE, CheckContext, failed, not_applicable, passed
from snowpr.git.diffs import line_edits
from snowpr.grading.combining import TreeCombiner
from snowpr.grading.hidden_tests import GRADING_SEED
from snowpr.languages.pieces import Piece, deleted_lines, pieces, without_pieces
from snowpr.records.review import CheckResult
from snowpr.records.task import Task
from snowpr.words import listed


def check(context: CheckContext) -> CheckResult:
    if not context.task.cases.new:
        return NO_NEW_CASE
    settings, all_pieces = context.settings.main_change_tested, pieces(context.analysis.code)
    if not all_pieces:
        result = not_applicable if context.kind.fix_may_be_data else passed
        return result("The fix changes no code that could be taken apart.")
    total = sum(piece.lines for piece in all_pieces)
    # An empty submission fails, so a fix that is all in one piece needs that piece.
    if len(all_pieces) == len(context.analysis.source) == 1:
        return passed(f"The fix is one piece, {all_pieces[0]}.")

    needed, unneeded, enough = 0, [], settings.least_share * total
    for piece in all_pieces[: settings.most_runs]:
        if _are_needed(context, [piece]):
            needed += piece.lines
        else:
            unneeded.append(piece)
        if needed >= enough:
            return passed(f"The new cases need at least {needed} of {total} changed lines of code.")
        if (most := total - sum(piece.lines for piece in unneeded)) < enough:
            rest = 0 if needed else _needed_elsewhere(context, all_pieces, unneeded)
            if rest and rest >= settings.least_share * (rest + total):
                warning = f"The new cases pass without {_named(all_pieces)}."
                return passed("The new cases need the fix's data, imports or deletions.", [warning])
            return failed(
                f"The new cases need at most {most} of {total} changed lines of code. "
                f"They pass without {_named(unneeded)}."
            )
    without = f" They pass without {_named(unneeded)}." if unneeded else ""
    return passed(
        f"Undecided after {settings.most_runs} runs.",
        [f"The new cases were shown to need only {needed} of {total} changed lines.{without}"],
    )


def _needed_elsewhere(
    context: CheckContext, all_pieces: Sequence[Piece], unneeded: Sequence[Piece]
) -> int:
    """Returns the size of the fix's data and deletions, if the cases need none of its pieces."""
    if len(unneeded) < len(all_pieces) and _are_needed(context, all_pieces):
        return 0
    data = [line_edits(file.old, file.new) for file in context.analysis.source if not file.language]
    return max(
        1,
        sum(len(edit.added + edit.removed) for edit in data) + deleted_lines(context.analysis.code),
    )


def _are_needed(context: CheckContext, chosen: Sequence[Piece]) -> bool:
    """Whether a new case fails once these pieces of the fix are undone."""
    task, store = context.task, context.testbed.store
    submission = store.with_files(task.trees.solution, without_pieces(chosen))

    def fails_in(part: Task) -> bool:
        assert part.suite
        testbed, cases = context.testbed.for_suite(part.suite.environment), part.cases
        tree = TreeCombiner(store, part.sides, testbed.runner).combine(
            submission, task.trees.merged
        )
        selection = cases.replace(regression=()).selection.replace(other_variants=False)
        run = testbed.run(tree, selection, part.suite.limits, GRADING_SEED)
        return any(run.outcome(case.id) != "passed" for case in cases.new)

    return any(fails_in(part) for part in task.parts if part.cases.new)


def _named(chosen: Sequence[Piece]) -> str:
    return listed([f"{piece} ({piece.lines})" for piece in chosen])
