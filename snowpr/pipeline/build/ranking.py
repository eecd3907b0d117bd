"""Decides which candidates to build first. The order never enters a result."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta

from snowpr.records.base import now
from snowpr.records.change import Change
from snowpr.records.opinion import Judgement

_RECENT = timedelta(days=730)


def best_first(
    candidates: Iterable[Change],
    judgements: Mapping[str, Judgement] | None = None,
    has_writer: bool = False,
) -> list[Change]:
    """Takes the best of each area in turn: by the judge's scores, else by signs of hardness.

    With no writer, a change's own text becomes the description, so one that is unfair comes late.
    A one-line fix that its title gives away comes last of all.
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

    def promise(change: Change) -> tuple[int, bool, float, float]:
        judgement = judged.get(change.id)
        score = judgement.hardness * judgement.gradeability if judgement else 0
        # An added case most often fails before the fix.
        adds_case, merged_at = bool(change.cases.added), change.origin.merged_at
        return score, adds_case, change.signs.hardness, merged_at.timestamp()

    turns: Counter[tuple[tuple[bool, int], str]] = Counter()

    def turn(change: Change) -> tuple[tuple[bool, int], int]:
        group = tier(change), change.area
        turns[group] += 1
        return group[0], turns[group]

    ranked = sorted(sorted(candidates, key=promise, reverse=True), key=turn)
    return sorted(ranked, key=lambda change: change.signs.is_given_away)
