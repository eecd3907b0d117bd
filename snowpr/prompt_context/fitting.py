"""Fits a list or a text into a part of a prompt, and says what it leaves out."""

from collections.abc import Sequence
from itertools import accumulate

from snowpr.llm.messages import size

_MAX_LINE_LENGTH = 300


def clipped(text: str, length: int = _MAX_LINE_LENGTH) -> str:
    return text if len(text) <= length else f"{text[:length]} […]"


def fitted(items: Sequence[str], room: int, length: int = _MAX_LINE_LENGTH, total: int = 0) -> str:
    """Returns the first items that fit in `room` bytes, one below the other, and counts the rest.

    `total` is how many there are in all, if `items` already lacks some.
    """
    lines = [clipped(item, length) for item in items]
    shown = sum(used <= room for used in accumulate(size(line) + 1 for line in lines))
    more = max(total, len(lines)) - shown
    rest = [f"[And {more:,} more, which are left out.]"] if more else []
    return "\n".join([*lines[:shown], *rest])
