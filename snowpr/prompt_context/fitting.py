"""Fits a list or a text into a part of a prompt, and says what it leaves out."""

from collections.abc import Sequence
from itertools import accumulate

from snowpr.llm.messages import size

_MAX_LINE_LENGTH = 300


def clipped(text: str, length: int = _MAX_LINE_LENGTH) -> str:
    return text if len(text) <= length else f"{text[:length]} […]"


def fitted(items: Sequence[str], room: int) -> str:
    """Returns the first items that fit in `room` bytes, one on each line, and counts the rest."""
    lines = [clipped(item) for item in items]
    shown = sum(total <= room for total in accumulate(size(line) + 1 for line in lines))
    rest = [f"[And {len(lines) - shown:,} more, which are left out.]"] if lines[shown:] else []
    return "\n".join([*lines[:shown], *rest])
