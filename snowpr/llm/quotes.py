"""Checks that what a model quotes is really there."""

import re

from snowpr.llm.prompts import INVISIBLE

# A word or two is in any text, and shows nothing.
_LEAST_QUOTE = 12
_LAYOUT = re.compile(rf"[\s`*{INVISIBLE}]+")


def quote_fault(quote: str, text: str, place: str) -> str | None:
    """Returns what is wrong with a quote of this text, for the model. Layout is ignored."""
    if len(bare := _LAYOUT.sub("", quote)) < _LEAST_QUOTE:
        return "Quote a whole sentence, or whole lines of code."
    if bare not in _LAYOUT.sub("", text):
        return f"The quote is not in {place}. Copy it exactly, or give another finding."
    return None
