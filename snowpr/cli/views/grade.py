"""The text form of a grade."""

from collections.abc import Iterator, Sequence

from snowpr.cli.views import log_lines, one_line, titled_list
from snowpr.records.run import headline
from snowpr.records.trial import Grade, GradedCase

_COUNTED = {"new": "new cases", "hardened": "hardened cases", "fact": "facts"}
"""The kinds of case that count towards partial credit."""


def grade_lines(folder: object, grade: Grade) -> Iterator[str]:
    yield f"{folder}: {grade.verdict} ({grade.task})"
    yield f"  {grade.reason}"
    if grade.verdict == "fail":
        kinds = {case.kind for case in grade.cases}
        counted = [words for kind, words in _COUNTED.items() if kind in kinds]
        share_of = f" of the {' and '.join(counted)}" if counted else ""
        yield f"  Partial credit: {grade.partial_credit or 0:.0%}{share_of}."
        yield from titled_list("  Regression cases that do not pass", grade.broken, gap="")
    if grade.own_verdict:
        yield f"  By the change's own cases alone: {grade.own_verdict}."
    hardened = [case for case in grade.cases if case.kind == "hardened"]
    yield from _tally_lines("Hardened cases", hardened)
    yield from _tally_lines("Bonus cases, which the real fix fails and are not graded", grade.bonus)
    for result in grade.style:
        status = "clean" if result.outcome == "passed" else headline(result.message)
        yield f"  {result.kind.capitalize()} ({result.name}), which is not graded: {status}"
    yield from titled_list("  Flagged, so read the diff", grade.flags, gap="")
    yield from titled_list("  Passed only when run again", grade.flakes, gap="")
    yield from titled_list(
        "  Edits to the test side, which grading leaves out", grade.replaced, gap=""
    )
    if grade.verdict == "error":
        yield from log_lines(grade.log)


def _tally_lines(title: str, cases: Sequence[GradedCase]) -> Iterator[str]:
    failing = [one_line(case.id) for case in cases if case.outcome != "passed"]
    if cases:
        yield f"  {title}: {len(cases) - len(failing)} of {len(cases)} pass."
    yield from titled_list("    Those that do not", failing, gap="")
