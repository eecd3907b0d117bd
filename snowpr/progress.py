"""How long work reports itself, without knowing who is watching."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

Advance = Callable[[str], None]
"""Marks one item as done. A text, if not empty, tells how it ended."""
Rows = Sequence[Sequence[object]]


class Progress:
    """Reports nothing. A front end overrides it."""

    @contextmanager
    def __call__(self, label: str, total: int) -> Iterator[Advance]:
        yield lambda outcome: None

    @contextmanager
    def board(self) -> Iterator[Callable[[Rows], None]]:
        """A table that is shown anew each time, with its heading first."""
        yield lambda rows: None

    def say(self, news: str) -> None:
        """For what a user should know at once, such as the reason for a wait."""


SILENT = Progress()
