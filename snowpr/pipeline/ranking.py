"""Which candidates to build first. It is a rule of thumb, and never enters a result."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from snowpr.records.base import now
from snowpr.records.change import Change

_MANY_CASES = 5
_MANY_FILES = 3
_RECENT = timedelta(days=730)


def best_first(candidates: Iterable[Change]) -> list[Change]:
    """Takes the best of each area in turn. Old code comes last: it often no longer runs."""

    candidates = list(candidates)
    newest = max((change.origin.merged_at for change in candidates), default=now())

    def is_old(change: Change) -> bool:
        return newest - change.origin.merged_at > _RECENT

    def promise(change: Change) -> tuple[bool, int, float]:
        # An added case most often fails before the fix. More cases and files mean more to solve.
        substance = min(len(change.cases.touched), _MANY_CASES) + min(
            len(change.source), _MANY_FILES
        )
        return bool(change.cases.added), substance, change.origin.merged_at.timestamp()

    turns: Counter[tuple[bool, str]] = Counter()

    def turn(change: Change) -> tuple[bool, int]:
        place = is_old(change), change.area
        turns[place] += 1
        return place[0], turns[place]

    return sorted(sorted(candidates, key=promise, reverse=True), key=turn)
