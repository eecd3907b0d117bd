"""Which candidates to build first. It is a rule of thumb, and never enters a result."""

from collections import Counter
from collections.abc import Iterable

from snowpr.records.change import Change

_MANY_CASES = 5
_MANY_FILES = 3


def best_first(candidates: Iterable[Change]) -> list[Change]:
    """Takes the best of each area in turn."""

    def promise(change: Change) -> tuple[bool, int, float]:
        # An added case most often fails before the fix. More cases and files mean more to solve.
        substance = min(len(change.cases.touched), _MANY_CASES) + min(
            len(change.source), _MANY_FILES
        )
        return bool(change.cases.added), substance, change.origin.merged_at.timestamp()

    turns: Counter[str] = Counter()

    def turn(change: Change) -> int:
        turns[change.area] += 1
        return turns[change.area]

    return sorted(sorted(candidates, key=promise, reverse=True), key=turn)
