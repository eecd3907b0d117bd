"""Formats counts and lists for messages."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Sequence[str], most: int = 6) -> str:
    """Returns "a, b and c" or, with more than `most` names, "a, b and 5 more"."""
    more = len(names) - most
    shown = [*names[:most], f"{more:,} more"] if more > 0 else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
