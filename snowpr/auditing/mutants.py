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
_PART = re.compile(
    rb"""^\w*["'`]|\$?\{[^{}]*\}|%(?:\(\w+\))?[-#+\d.]*\w|\\(?:N\{.*?\}|[xuU]\w+|.)"""
    rb"|(?P<word>[A-Za-z]\w+)"
)
_LOOK_BACK = 120


@dataclass(frozen=True)
class Mutant:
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
    """The kinds take turns, so that a small budget tries each."""
    usable = [edit for edit in edits if edit.new.edits]
    kinds = (
        _spread([one for edit in usable for one in _flipped(edit)]),
        _spread([one for edit in usable for one in _dropped(edit)]),
        _spread([one for edit in usable for one in _reworded(edit, description, messages)]),
    )
    return [one for turn in zip_longest(*kinds) for one in turn if one]


def _flipped(edit: CodeEdit) -> Iterator[Mutant]:
    assert edit.new.edits
    for span in _added(edit, "condition"):
        yield Mutant(
            "mutant", "a condition flipped", edit, edit.new.splice(edit.new.edits.negate, span)
        )


def _dropped(edit: CodeEdit) -> Iterator[Mutant]:
    assert edit.new.edits
    for span in _added(edit, "statement"):
        yield Mutant(
            "mutant", "a statement dropped", edit, edit.new.splice(edit.new.edits.nothing, span)
        )


def _reworded(edit: CodeEdit, description: str, messages: re.Pattern[str]) -> Iterator[Mutant]:
    """Only the words that the description leaves open change."""
    source = edit.new.source

    def other(part: re.Match[bytes]) -> bytes:
        is_open = part["word"] and not has_words(description, part["word"].decode())
        return b"other" if is_open else part[0]

    spans = _added(edit, "literal")
    for span in spans:
        text, before = span.of(source), edit.new.bare[max(0, span.start - _LOOK_BACK) : span.start]
        is_outer = any(span.holds(one) for one in spans if one != span)
        lead = b" ".join(before.splitlines()[-2:]).decode(errors="replace")
        is_message = re.search(rb"[A-Za-z]{2} [A-Za-z]{2}", text) and messages.search(lead)
        if is_message and not is_outer and (reworded := _PART.sub(other, text)) != text:
            yield Mutant("rewording", "a message reworded", edit, Splice(span, reworded))


def _added(edit: CodeEdit, capture: str) -> list[Span]:
    """Those on the lines that the fix adds."""
    code, lines = edit.new, edit.added_lines
    return [
        span
        for span in code.spans.get(capture, ())
        if any(span.start < line.end and line.start < span.end for line in lines)
        if span.of(code.bare).strip()
    ]


def _spread(found: list[Mutant]) -> list[Mutant]:
    """An order in which the first few lie far apart in the fix."""
    return [found[n] for n in sorted(range(len(found)), key=lambda n: f"{n:016b}"[::-1])]
