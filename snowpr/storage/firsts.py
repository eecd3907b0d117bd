"""Noticing that another program or server now does the work that is kept under a key.

The first one is noted beside the work, and only a later one becomes part of the key. So work that
was kept before any was noted stays in use, and going back to the first finds its work again.
"""

from pathlib import Path

from snowpr.storage.files import write_atomically


def note_first(note: Path, value: str) -> None:
    if value and not note.exists():
        write_atomically(note, value.encode())


def unless_first(note: Path, value: str) -> str:
    """What to add to a key: nothing for the first value."""
    return value if note.exists() and note.read_bytes() != value.encode() else ""
