"""How long work reports itself, without knowing who is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[str], None]
"""Marks one item as done. A text, if not empty, tells how it ended."""


class Progress:
    """Reports nothing. A front end overrides it."""

    @contextmanager
    def __call__(self, label: str, total: int) -> Iterator[Advance]:
        yield lambda outcome: None

    def say(self, news: str) -> None:
        """For what a user should know at once, such as the reason for a wait."""


SILENT = Progress()
