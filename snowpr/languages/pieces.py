"""Taking a fix apart. A piece is a changed function, or the other changed code of one file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from snowpr.languages import FileEdit
from snowpr.languages.code import Block, Code, Span, Splice, blanked, lines_in, spliced


@dataclass(frozen=True)
class CodeEdit:
    path: str
    old: Code
    new: Code

    @cached_property
    def added_lines(self) -> list[Span]:
        """The lines of code that the old version lacks."""
        before, after = ([*lines_in(one.bare)] for one in (self.old, self.new))
        matcher = SequenceMatcher(None, [one for _, one in before], [one for _, one in after])
        ranges = (
            after[start:end] for tag, _, _, start, end in matcher.get_opcodes() if tag != "equal"
        )
        return [span for lines in ranges for span, _ in lines]


@dataclass(frozen=True)
class Piece:
    edit: CodeEdit
    function: Block | None
    lines: int
    undo: tuple[Splice, ...]
    """Restores the base's code or, in a new function, throws."""

    def __str__(self) -> str:
        name = f"`{self.function.name}`" if self.function else "the code outside functions"
        return f"{name} in {self.edit.path}"


def code_edits(files: Iterable[FileEdit]) -> list[CodeEdit]:
    return [
        CodeEdit(file.path, file.language.code(file.old), file.language.code(file.new))
        for file in files
        if file.language
    ]


def pieces(edits: Sequence[CodeEdit]) -> list[Piece]:
    """The largest first. What was only moved, reformatted or deleted is no piece."""
    moved = {
        (one.name.rpartition(".")[2], one.shape())
        for edit in edits
        for names in [{one.name for one in edit.new.functions}]
        for one in edit.old.functions
        if one.name not in names
    }
    found = [piece for edit in edits for piece in (*_functions(edit, moved), _the_rest(edit))]
    return sorted((piece for piece in found if piece.lines), key=lambda piece: -piece.lines)


def deleted_lines(edits: Sequence[CodeEdit]) -> int:
    kept = {(edit.path, one.name) for edit in edits for one in edit.new.functions}
    return sum(
        _changed(one.span.of(edit.old.bare), b"")
        for edit in edits
        for one in edit.old.functions
        if (edit.path, one.name) not in kept
    )


def undone(chosen: Sequence[Piece]) -> dict[str, bytes]:
    """The files of these pieces, without them."""
    edits = {piece.edit.path: piece.edit for piece in chosen}
    return {
        path: spliced(edit.new.source, (s for one in chosen if one.edit is edit for s in one.undo))
        for path, edit in edits.items()
    }


def _functions(edit: CodeEdit, moved: set[tuple[str, str]]) -> Iterator[Piece]:
    old, new = edit.old, edit.new
    # A stub, as for an overload's types, would be taken for the function that it declares.
    real = (
        [one for one in code.functions if one.body.of(code.bare).strip()] for code in (old, new)
    )
    for earlier, one in _paired(*real):
        if earlier is None:
            if new.edits and (one.name.rpartition(".")[2], one.shape()) not in moved:
                throw = new.filled(new.edits.throw, one.body)
                yield Piece(edit, one, _changed(b"", one.body.of(new.bare)), (throw,))
        elif earlier.text != one.text and earlier.shape() != one.shape():
            # The signature is kept, unless a new default or decorator is all there is to undo.
            same_body = _text(earlier.body.of(old.bare)) == _text(one.body.of(new.bare))
            was, now = (earlier.span, one.span) if same_body else (earlier.body, one.body)
            if _text(before := was.of(old.bare)) != _text(after := now.of(new.bare)):
                restore = Splice(now, was.of(old.source))
                yield Piece(edit, one, _changed(before, after) or 1, (restore,))


def _paired(
    before: Sequence[Block], after: Sequence[Block]
) -> Iterator[tuple[Block | None, Block]]:
    """Overloads share a name, so an equal signature comes first."""
    left: dict[str, list[Block]] = {}
    for one in before:
        left.setdefault(one.name, []).append(one)
    unmatched = []
    for one in after:
        namesakes = left.get(one.name, [])
        if same := next((old for old in namesakes if old.signature == one.signature), None):
            namesakes.remove(same)
            yield same, one
        else:
            unmatched.append(one)
    yield from ((left[one.name].pop(0) if left.get(one.name) else None, one) for one in unmatched)


def _the_rest(edit: CodeEdit) -> Piece:
    old, new = edit.old, edit.new
    known = {one.name for one in old.classes}
    # A new class is declared like a new function: its head stays, and counts for nothing.
    heads = [one.head for one in new.classes if one.name not in known]
    before, after = _skeleton(old, []), _skeleton(new, heads)
    undo, lines = [], 0
    matcher = SequenceMatcher(None, [key for _, key in before], [key for _, key in after])
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        gone = [one for one in before[old_start:old_end] if isinstance(one[1], bytes)]
        fresh = [one for one in after[start:end] if isinstance(one[1], bytes)]
        if tag != "equal" and new.source:
            at = after[start][0].start if start < len(after) else len(new.source)
            restored = b"".join(span.of(old.source).rstrip(b"\n") + b"\n" for span, _ in gone)
            undo.append(Splice(Span(at, at), restored))
            undo += [Splice(span, b"") for span, _ in fresh]
            lines += _changed(*(b"\n".join(_keys(side)) for side in (gone, fresh)))
    return Piece(edit, None, lines, tuple(undo))


def _skeleton(code: Code, left_out: Sequence[Span]) -> list[tuple[Span, bytes | str]]:
    """Its lines outside functions. A function stands there by its name, to align two versions."""
    spans = [_whole_lines(code.source, one.span) for one in code.functions]
    outside = lines_in(blanked(code.bare, [*spans, *left_out]))
    named = ((span, one.name) for span, one in zip(spans, code.functions, strict=True))
    return sorted([*outside, *named], key=lambda entry: entry[0])


def _keys(entries: Iterable[tuple[Span, bytes | str]]) -> Iterator[bytes]:
    return (key for _, key in entries if isinstance(key, bytes))


def _whole_lines(source: bytes, span: Span) -> Span:
    end = source.find(b"\n", span.end)
    return Span(source.rfind(b"\n", 0, span.start) + 1, len(source) if end < 0 else end)


def _text(code: bytes) -> list[bytes]:
    """Indentation counts, since in Python it is syntax."""
    return [re.sub(rb"(?<=\S)\s+", b"", line) for line in code.splitlines() if line.strip()]


def _changed(old: bytes, new: bytes) -> int:
    """Lines added and removed, but for those with only brackets."""
    before, after = (
        Counter(line for _, line in lines_in(side) if re.search(rb"\w", line))
        for side in (old, new)
    )
    return (before - after).total() + (after - before).total()
