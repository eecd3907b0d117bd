"""The text form of a task's hardened cases."""

from collections.abc import Iterator

from snowpr.cli.views import one_line, titled_list
from snowpr.records.task import Task
from snowpr.review.hardened import catches, ground, origin, reading, studied
from snowpr.words import listed


def hardening_lines(task: Task) -> Iterator[str]:
    """Yields the section of `show`."""
    if not (hardening := task.hardening):
        return
    for title, is_bonus in (("Hardened cases", False), ("Bonus cases, which decide nothing", True)):
        tests = [test for test in task.hardened_tests if test.is_bonus == is_bonus]
        if tests:
            yield f"\n{title} ({sum(len(test.cases) for test in tests)})"
        for test in tests:
            yield f"  {one_line(listed(test.ids, 3))}"
            quote = f" “{test.ground.quote}”" if test.ground.quote else ""
            texts = (test.summary, origin(test), ground(test) + quote, reading(test), catches(test))
            yield from (f"    {one_line(text)}" for text in texts if text.strip())
    tried = {case for test in hardening.tests for case in test.ids}
    aside = [case for case in (*task.withheld, *task.unreliable) if case.id in tried]
    yield from titled_list(
        "Hardened cases that are set aside",
        [one_line(f"{case.id}  {case.reason}: {case.detail}") for case in aside],
    )
    refused = [one_line(f"{test.summary}  Why not: {test.reason}") for test in hardening.refusals]
    yield from titled_list("Refused tests", refused)
    notes = [studied(task)]
    if hardening.tests and hardening.trees != task.trees_digest:
        notes.append("The task has changed, so its hardened cases wait for `snowpr harden`.")
    if any(notes):
        yield f"\n{one_line(' '.join(notes))}"
