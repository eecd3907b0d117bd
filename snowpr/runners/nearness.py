"""How near two files are, for choosing tests."""

from collections.abc import Sequence
from pathlib import PurePosixPath


def distance(path: str, others: Sequence[str]) -> int:
    """The fewest steps between folders."""
    mine = set(PurePosixPath(path).parents)
    return min((len(mine ^ set(PurePosixPath(other).parents)) for other in others), default=0)
