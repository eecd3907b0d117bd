"""A document's prose, and the code that is fenced in it."""

import re
from collections.abc import Iterator

_FENCE = re.compile(
    r"^[ \t]*(`{3,}|~{3,})[ \t]*([^\s`]*)[^\n`]*\n(.*?)(?:^[ \t]*\1|\Z)", re.M | re.S
)


def fenced(text: str) -> Iterator[tuple[str, str]]:
    """Each block, after the language that it names."""
    return ((one[2].lower(), one[3]) for one in _FENCE.finditer(text))


def prose(text: str) -> str:
    return _FENCE.sub("", text)
