"""Splits a fix into pieces that can be undone one at a time."""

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
    """The old and the new version of a source file, both parsed."""

    path: str
    old: Code
    new: Code

    @cached_property
    def added_lines(self) -> list[Span]:
        """The lines of code that the old version lacks."""
        before, after = list(lines_in(self.old.stripped)), list(lines_in(self.new.stripped))
        matcher = SequenceMatcher(None, [text for _, text in before], [text for _, text in after])
        ranges = (
            after[start:end] for tag, _, _, start, end in matcher.get_opcodes() if tag != "equal"
        )
        return [span for lines in ranges for span, _ in lines]


@dataclass(frozen=True)
class Piece:
    """One changed function, or all the changed code of a file that is outside functions."""

    edit: CodeEdit
    function: Block | None
    lines: int
    undo: tuple[Splice, ...]
    """The edits that restore the base's code or, in a new function, make it throw."""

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
    """Returns the pieces, largest first, without code that was moved, reformatted or deleted."""
    moved = {
        (function.name.rpartition(".")[2], function.shape())
        for edit in edits
        for names in [{function.name for function in edit.new.functions}]
        for function in edit.old.functions
        if function.name not in names
    }
    all_pieces: list[Piece] = []
    for edit in edits:
        all_pieces += [*_function_pieces(edit, moved), _piece_outside_functions(edit)]
    return sorted((piece for piece in all_pieces if piece.lines), key=lambda piece: -piece.lines)


def deleted_lines(edits: Sequence[CodeEdit]) -> int:
    """Counts the lines of the functions that a fix deletes."""
    kept = {(edit.path, function.name) for edit in edits for function in edit.new.functions}
    return sum(
        _count_changed(function.span.of(edit.old.stripped), b"")
        for edit in edits
        for function in edit.old.functions
        if (edit.path, function.name) not in kept
    )


def without_pieces(chosen: Sequence[Piece]) -> dict[str, bytes]:
    """Returns the content of these pieces' files with the pieces undone."""
    files = {}
    for path, edit in {piece.edit.path: piece.edit for piece in chosen}.items():
        splices = (splice for piece in chosen if piece.edit is edit for splice in piece.undo)
        files[path] = spliced(edit.new.source, splices)
    return files


def _function_pieces(edit: CodeEdit, moved: set[tuple[str, str]]) -> Iterator[Piece]:
    old, new = edit.old, edit.new
    # Stubs, such as an overload's types, are left out: they would be paired with the real function.
    with_bodies = (
        [function for function in code.functions if function.body.of(code.stripped).strip()]
        for code in (old, new)
    )
    for earlier, function in _paired(*with_bodies):
        if earlier is None:
            if new.edits and (function.name.rpartition(".")[2], function.shape()) not in moved:
                throw = new.splice(new.edits.throw, function.body)
                lines = _count_changed(b"", function.body.of(new.stripped))
                yield Piece(edit, function, lines, (throw,))
        elif earlier.text != function.text and earlier.shape() != function.shape():
            # The signature is kept, unless a new default or decorator is all there is to undo.
            old_span, new_span = earlier.body, function.body
            if _squeezed(old_span.of(old.stripped)) == _squeezed(new_span.of(new.stripped)):
                old_span, new_span = earlier.span, function.span
            before, after = old_span.of(old.stripped), new_span.of(new.stripped)
            if _squeezed(before) != _squeezed(after):
                restore = Splice(new_span, old_span.of(old.source))
                yield Piece(edit, function, _count_changed(before, after) or 1, (restore,))


def _paired(
    before: Sequence[Block], after: Sequence[Block]
) -> Iterator[tuple[Block | None, Block]]:
    """Pairs each function with its old version, if any. Overloads pair by signature first."""
    unpaired: dict[str, list[Block]] = {}
    for function in before:
        unpaired.setdefault(function.name, []).append(function)
    unmatched = []
    for function in after:
        namesakes = unpaired.get(function.name, [])
        if same := next((old for old in namesakes if old.signature == function.signature), None):
            namesakes.remove(same)
            yield same, function
        else:
            unmatched.append(function)
    for function in unmatched:
        yield unpaired[function.name].pop(0) if unpaired.get(function.name) else None, function


def _piece_outside_functions(edit: CodeEdit) -> Piece:
    old, new = edit.old, edit.new
    known = {block.name for block in old.classes}
    # A new class is declared like a new function: its head stays, and counts for nothing.
    heads = [block.head for block in new.classes if block.name not in known]
    before, after = _skeleton(old, []), _skeleton(new, heads)
    undo, lines = [], 0
    matcher = SequenceMatcher(None, [key for _, key in before], [key for _, key in after])
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        removed, added = _only_lines(before[old_start:old_end]), _only_lines(after[start:end])
        if tag != "equal" and new.source:
            offset = after[start][0].start if start < len(after) else len(new.source)
            restored = b"".join(span.of(old.source).rstrip(b"\n") + b"\n" for span, _ in removed)
            undo.append(Splice(Span(offset, offset), restored))
            undo += [Splice(span, b"") for span, _ in added]
            texts = (b"\n".join(text for _, text in side) for side in (removed, added))
            lines += _count_changed(*texts)
    return Piece(edit, None, lines, tuple(undo))


def _skeleton(code: Code, left_out: Sequence[Span]) -> list[tuple[Span, bytes | str]]:
    """Returns the lines outside functions, with each function's name to align two versions by."""
    spans = [_whole_lines(code.source, function.span) for function in code.functions]
    outside = lines_in(blanked(code.stripped, [*spans, *left_out]))
    named = ((span, function.name) for span, function in zip(spans, code.functions, strict=True))
    return sorted([*outside, *named], key=lambda entry: entry[0])


def _only_lines(entries: Iterable[tuple[Span, bytes | str]]) -> list[tuple[Span, bytes]]:
    return [(span, key) for span, key in entries if isinstance(key, bytes)]


def _whole_lines(source: bytes, span: Span) -> Span:
    end = source.find(b"\n", span.end)
    return Span(source.rfind(b"\n", 0, span.start) + 1, len(source) if end < 0 else end)


def _squeezed(code: bytes) -> list[bytes]:
    """Returns the lines without spaces, except for indentation, which in Python is syntax."""
    return [re.sub(rb"(?<=\S)\s+", b"", line) for line in code.splitlines() if line.strip()]


def _count_changed(old: bytes, new: bytes) -> int:
    """Counts the lines added and removed, except for those that have only brackets."""
    before, after = (
        Counter(line for _, line in lines_in(side) if re.search(rb"\w", line))
        for side in (old, new)
    )
    return (before - after).total() + (after - before).total()
