"""Decides which candidates to build first. The order never enters a result."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta

from snowpr.records.base import now
from snowpr.records.change import Change
from snowpr.records.opinion import Judgement

_MANY_CASES = 5
_MANY_FILES = 3
_RECENT = timedelta(days=730)


def best_first(
    candidates: Iterable[Change],
    judgements: Mapping[str, Judgement] | None = None,
    has_writer: bool = False,
) -> list[Change]:
    """Takes the best of each area in turn: by the judge's scores, else by a heuristic.

    With no writer, a change's own text becomes the description, so one that is unfair comes late.
    """
    candidates, judged = list(candidates), judgements or {}
    newest = max((change.origin.merged_at for change in candidates), default=now())

    def tier(change: Change) -> tuple[bool, int]:
        # Old code often no longer runs.
        is_old = newest - change.origin.merged_at > _RECENT
        if (judgement := judged.get(change.id)) is None:
            return is_old, 1
        is_good = judgement.hardness > 1 and judgement.gradeability > 2
        is_fair = has_writer or not judgement.is_unfair_as_written
        return is_old, 0 if is_good and is_fair else 2

    def promise(change: Change) -> tuple[int, bool, int, float]:
        judgement = judged.get(change.id)
        score = judgement.hardness * judgement.gradeability if judgement else 0
        # An added case most often fails before the fix. More cases and files mean more to solve.
        substance = min(len(change.cases.touched), _MANY_CASES) + min(
            len(change.source), _MANY_FILES
        )
        return score, bool(change.cases.added), substance, change.origin.merged_at.timestamp()

    turns: Counter[tuple[tuple[bool, int], str]] = Counter()

    def turn(change: Change) -> tuple[tuple[bool, int], int]:
        group = tier(change), change.area
        turns[group] += 1
        return group[0], turns[group]

    return sorted(sorted(candidates, key=promise, reverse=True), key=turn)
