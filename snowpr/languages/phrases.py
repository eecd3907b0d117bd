"""Finds phrases in prose or code, whatever separates their words."""

import re
from collections.abc import Sequence
from functools import cache

_GAP = r"[\s_*`-]"


@cache
def phrase_pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Matches any phrase, as whole words in any letter case. A final `*` stands for any ending."""
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(_pattern, phrases))})(?![^\W_])", re.I)


def _pattern(phrase: str) -> str:
    words = filter(None, re.split(_GAP, phrase))
    return f"{_GAP}+".join(map(re.escape, words)) + (r"\w*" if phrase.endswith("*") else "")


def require_words(phrases: Sequence[str]) -> Sequence[str]:
    """Validates the phrases of a config, and returns them."""
    if not (phrases and all(re.search(r"[^\W_]", phrase) for phrase in phrases)):
        raise ValueError("it needs at least one phrase, and each needs a letter or a digit")
    for phrase in (phrase for phrase in phrases if "*" in phrase.rstrip("*") or ", " in phrase):
        raise ValueError(f"`{phrase}` is not one phrase. List each apart, with a * only at its end")
    return phrases
