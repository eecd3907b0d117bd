"""Finding words in prose or code, however they are set."""

import re
from collections.abc import Sequence
from functools import cache

_GAP = r"[\s_*`-]"


@cache
def finder(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Any of them, as whole words in any case. A `*` at the end of one stands for any ending."""
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(_pattern, phrases))})(?![^\W_])", re.I)


def _pattern(phrase: str) -> str:
    words = filter(None, re.split(_GAP, phrase))
    return f"{_GAP}+".join(map(re.escape, words)) + r"\w*" * phrase.endswith("*")


def require_words(phrases: Sequence[str]) -> Sequence[str]:
    if not (phrases and all(re.search(r"[^\W_]", one) for one in phrases)):
        raise ValueError("it needs at least one phrase, and each needs a letter or a digit")
    for one in (x for x in phrases if "*" in x.rstrip("*") or ", " in x):
        raise ValueError(f"`{one}` is not one phrase. List each apart, with a * only at its end")
    return phrases
