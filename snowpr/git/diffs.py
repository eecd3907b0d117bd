"""Differences between trees, and between blobs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from snowpr.records.change import Edit, Entry

RAW = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")


def parse_raw(fields: Sequence[str]) -> Iterator[str | Edit]:
    """Reads `diff-tree` output in the `RAW` form: edits, after the id of their commit if any."""
    remaining = iter(fields)
    for field in remaining:
        if not field.startswith(":"):
            yield field
            continue
        old_mode, new_mode, old, new, _ = field[1:].split()
        yield Edit(path=next(remaining), old=_entry(old_mode, old), new=_entry(new_mode, new))


def _entry(mode: str, oid: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode=mode, oid=oid)


@dataclass(frozen=True)
class LineEdits:
    """The lines that a diff removes and adds."""

    removed: tuple[bytes, ...]
    added: tuple[bytes, ...]


def line_edits(old: bytes, new: bytes) -> LineEdits:
    """Returns the lines that differ. A binary file counts as one line."""
    import pygit2

    patch = pygit2.Patch.create_from(old, new, context_lines=0)
    if patch.delta.is_binary:
        return LineEdits((old,) if old else (), (new,) if new else ())
    edited = [line for hunk in patch.hunks for line in hunk.lines]
    return LineEdits(
        removed=tuple(line.raw_content for line in edited if line.origin == "-"),
        added=tuple(line.raw_content for line in edited if line.origin == "+"),
    )


def edited_rows(old: bytes, new: bytes) -> tuple[list[int], list[int]]:
    """Returns the numbers, from 0, of the lines removed from `old` and of those added to `new`."""
    import pygit2

    hunks = pygit2.Patch.create_from(old, new, context_lines=0).hunks
    lines = [line for hunk in hunks for line in hunk.lines]
    removed = [line.old_lineno - 1 for line in lines if line.origin == "-"]
    return removed, [line.new_lineno - 1 for line in lines if line.origin == "+"]


def unified(old: bytes, new: bytes, context: int) -> bytes | None:
    """Returns the hunks of a diff without its file names, or None for a binary file."""
    import pygit2

    patch = pygit2.Patch.create_from(old, new, context_lines=context)
    if patch.delta.is_binary:
        return None
    _, mark, hunks = patch.data.partition(b"\n@@")
    return mark[1:] + hunks
