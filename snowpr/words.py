"""Counts and lists, as messages give them."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: Sequence[str], most: int = 6) -> str:
    more = len(names) - most
    shown = [*names[:most], *[f"{more:,} more"] * (more > 0)]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
