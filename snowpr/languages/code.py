"""One version of a source file, as byte ranges that can be counted and replaced."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from snowpr.records.base import Record


class Span(NamedTuple):
    """A range of bytes in a file."""

    start: int
    end: int

    def of(self, source: bytes) -> bytes:
        return source[self.start : self.end]

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Splice(NamedTuple):
    """A replacement of one range of bytes."""

    span: Span
    text: bytes


class MutationTemplates(Record):
    """What replaces a body, a condition and a statement. `CODE` stands for the original code."""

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
    """Returns `Definition.shape`. That is costly, and most blocks can be compared by their text."""
    head: Span
    body: Span
    """It starts where the head ends, so it includes the white space before its first statement."""

    @property
    def span(self) -> Span:
        return Span(self.head.start, self.body.end)


@dataclass(frozen=True)
class Code:
    """A source file with the places of its functions, classes, comments and literals."""

    source: bytes
    functions: Sequence[Block]
    classes: Sequence[Block]
    spans: Mapping[str, Sequence[Span]]
    """The ranges by name: what code.scm captures (`idle`, `condition`, `statement`), each
    `literal`, and the literals that are `compared` with something."""
    edits: MutationTemplates | None

    @cached_property
    def stripped(self) -> bytes:
        """The source with spaces in place of comments, docstrings, annotations and imports."""
        return blanked(self.source, self.spans.get("idle", ()))

    def splice(self, template: str, span: Span) -> Splice:
        return Splice(span, template.encode().replace(b"CODE", span.of(self.source)))


def blanked(source: bytes, spans: Iterable[Span]) -> bytes:
    """Replaces the ranges with spaces, so that all offsets and line numbers stay valid."""
    result = bytearray(source)
    for span in spans:
        result[span.start : span.end] = re.sub(rb"[^\n]", b" ", span.of(source))
    return bytes(result)


def lines_in(text: bytes) -> Iterator[tuple[Span, bytes]]:
    """Yields each line that is not blank, with its white space removed."""
    for line in re.finditer(rb"[^\n]+\n?", text):
        if squeezed := b"".join(line[0].split()):
            yield Span(*line.span()), squeezed


def spliced(source: bytes, splices: Iterable[Splice]) -> bytes:
    parts, position = [], 0
    for span, text in sorted(splices, key=lambda splice: splice.span):
        parts += [source[position : span.start], text]
        position = max(position, span.end)
    return b"".join([*parts, source[position:]])
