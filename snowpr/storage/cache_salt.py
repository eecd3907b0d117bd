"""Changes a cache key when another program or server starts to do the cached work.

The first one is noted in a file beside the cache, and only a later one becomes part of the key. So
work that was cached before any was noted stays in use, and going back to the first finds its work
again.
"""

from pathlib import Path

from snowpr.storage.files import write_atomically


def note_first(note: Path, value: str) -> None:
    """Stores `value` in the file `note`, unless an earlier value is there."""
    if value and not note.exists():
        write_atomically(note, value.encode())


def unless_first(note: Path, value: str) -> str:
    """Returns what to add to a key: `value`, or nothing if it is the first that was noted."""
    return value if note.exists() and note.read_bytes() != value.encode() else ""
