"""One version of a source file, as stretches of bytes that can be counted and replaced."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from snowpr.records.base import Record


class Span(NamedTuple):
    start: int
    end: int

    def of(self, source: bytes) -> bytes:
        return source[self.start : self.end]

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Splice(NamedTuple):
    span: Span
    text: bytes


class Edits(Record):
    """A language's templates. `CODE` stands for what was there."""

    throw: str
    negate: str
    nothing: str


@dataclass(frozen=True)
class Block:
    """A function or a class."""

    name: str
    signature: str
    text: bytes
    shape: Callable[[], str]
    """As `Definition.shape`. It is dear, and most blocks can be compared by their text."""
    head: Span
    body: Span
    """It starts where the head ends, so it holds its own layout."""

    @property
    def span(self) -> Span:
        return Span(self.head.start, self.body.end)


@dataclass(frozen=True)
class Code:
    source: bytes
    functions: Sequence[Block]
    classes: Sequence[Block]
    spans: Mapping[str, Sequence[Span]]
    """What code.scm captures (`idle`, `condition`, `statement`), each `literal`, and those
    that are `compared` with something."""
    edits: Edits | None

    @cached_property
    def bare(self) -> bytes:
        """With blanks for what does nothing: comments, docs, annotations and imports."""
        return blanked(self.source, self.spans.get("idle", ()))

    def filled(self, template: str, span: Span) -> Splice:
        return Splice(span, template.encode().replace(b"CODE", span.of(self.source)))


def blanked(source: bytes, spans: Iterable[Span]) -> bytes:
    """Everything else stays where it was."""
    result = bytearray(source)
    for span in spans:
        result[span.start : span.end] = re.sub(rb"[^\n]", b" ", span.of(source))
    return bytes(result)


def lines_in(text: bytes) -> Iterator[tuple[Span, bytes]]:
    """Each line that is not blank, without its white space."""
    for line in re.finditer(rb"[^\n]+\n?", text):
        if squeezed := b"".join(line[0].split()):
            yield Span(*line.span()), squeezed


def spliced(source: bytes, splices: Iterable[Splice]) -> bytes:
    parts, position = [], 0
    for span, text in sorted(splices, key=lambda one: one.span):
        parts += [source[position : span.start], text]
        position = max(position, span.end)
    return b"".join([*parts, source[position:]])
