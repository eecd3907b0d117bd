"""Small edits to the real fix: wrong ones that should fail, and rewordings that should pass."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from snowpr.languages.code import Span, Splice, spliced
from snowpr.languages.pieces import CodeEdit
from snowpr.languages.wording import has_words
from snowpr.records.audit import Attack

# A string's prefix, its escapes and what gets filled in must stay. `word` is what may change.
_STRING_PART = re.compile(
    rb"""^\w*["'`]|\$?\{[^{}]*\}|%(?:\(\w+\))?[-#+\d.]*\w|\\(?:N\{.*?\}|[xuU]\w+|.)"""
    rb"|(?P<word>[A-Za-z]\w+)"
)
_LOOK_BACK = 120


@dataclass(frozen=True)
class Mutant:
    """One edit to the fix. `does` describes it for a reviewer."""

    kind: Attack
    does: str
    edit: CodeEdit
    splice: Splice

    @property
    def place(self) -> str:
        line = self.edit.new.source.count(b"\n", 0, self.splice.span.start) + 1
        return f"{self.edit.path}:{line}"

    @property
    def files(self) -> dict[str, bytes]:
        return {self.edit.path: spliced(self.edit.new.source, [self.splice])}


def mutants(edits: Sequence[CodeEdit], description: str, messages: re.Pattern[str]) -> list[Mutant]:
    """Returns all mutants of a fix. The kinds alternate, so that a small budget tries each."""
    usable = [edit for edit in edits if edit.new.edits]
    kinds = (
        _spread_out([mutant for edit in usable for mutant in _flipped(edit)]),
        _spread_out([mutant for edit in usable for mutant in _dropped(edit)]),
        _spread_out(
            [mutant for edit in usable for mutant in _reworded(edit, description, messages)]
        ),
    )
    return [mutant for group in zip_longest(*kinds) for mutant in group if mutant]


def _flipped(edit: CodeEdit) -> Iterator[Mutant]:
    assert edit.new.edits
    for span in _added_spans(edit, "condition"):
        yield Mutant(
            "mutant", "a condition flipped", edit, edit.new.splice(edit.new.edits.negate, span)
        )


def _dropped(edit: CodeEdit) -> Iterator[Mutant]:
    assert edit.new.edits
    for span in _added_spans(edit, "statement"):
        yield Mutant(
            "mutant", "a statement dropped", edit, edit.new.splice(edit.new.edits.nothing, span)
        )


def _reworded(edit: CodeEdit, description: str, messages: re.Pattern[str]) -> Iterator[Mutant]:
    """Yields the fix with a message reworded, in those words that the description leaves open."""
    source = edit.new.source

    def reword(part: re.Match[bytes]) -> bytes:
        is_open = part["word"] and not has_words(description, part["word"].decode())
        return b"other" if is_open else part[0]

    spans = _added_spans(edit, "literal")
    for span in spans:
        text = span.of(source)
        before = edit.new.stripped[max(0, span.start - _LOOK_BACK) : span.start]
        is_outer = any(span.holds(inner) for inner in spans if inner != span)
        lead = b" ".join(before.splitlines()[-2:]).decode(errors="replace")
        is_message = re.search(rb"[A-Za-z]{2} [A-Za-z]{2}", text) and messages.search(lead)
        if is_message and not is_outer and (reworded := _STRING_PART.sub(reword, text)) != text:
            yield Mutant("rewording", "a message reworded", edit, Splice(span, reworded))


def _added_spans(edit: CodeEdit, capture: str) -> list[Span]:
    """Returns the spans of this query capture that touch the lines which the fix adds."""
    code, lines = edit.new, edit.added_lines
    return [
        span
        for span in code.spans.get(capture, ())
        if any(span.start < line.end and line.start < span.end for line in lines)
        if span.of(code.stripped).strip()
    ]


def _spread_out(in_order: list[Mutant]) -> list[Mutant]:
    """Orders mutants so that the first few lie far apart in the fix."""
    return [
        in_order[index]
        for index in sorted(range(len(in_order)), key=lambda index: f"{index:016b}"[::-1])
    ]
