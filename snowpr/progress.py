"""How long-running work reports its progress, to a terminal or to nobody."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

Advance = Callable[[str], None]
"""Marks one item as done. A text, if not empty, tells how it ended."""
Rows = Sequence[Sequence[object]]


class Progress:
    """Reports nothing. A front end subclasses it, and shows a bar for each call."""

    @contextmanager
    def __call__(self, label: str, total: int) -> Iterator[Advance]:
        yield lambda outcome: None

    @contextmanager
    def board(self) -> Iterator[Callable[[Rows], None]]:
        """Yields a function that redraws a live table. The first row is its heading."""
        yield lambda rows: None

    def say(self, news: str) -> None:
        """Tells the user something at once, such as the reason for a wait."""


SILENT = Progress()
