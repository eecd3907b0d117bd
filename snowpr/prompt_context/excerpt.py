"""Cuts a change's diff down to the parts that matter most to its tests."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from snowpr.llm.messages import size
from snowpr.words import listed

Side = Literal["fix", "tests", "other"]

_CHUNK_LINES = 40
_MAX_LINE_LENGTH = 500
# Lock files and generated code say little, however much room there is.
_MAX_OTHER_LENGTH = 6000
_MAX_NAMED_FILES = 12
_GAP = "[… left out …]\n"
_NAME = re.compile(r"[A-Za-z_]\w{2,}")
_EDITED = re.compile(r"^[-+@].*", re.M)
_OVERLONG = re.compile(rf"^(.{{{_MAX_LINE_LENGTH}}}).+", re.M)


@dataclass(frozen=True)
class FileDiff:
    path: str
    side: Side
    status: str
    hunks: str
    is_whole: bool = True

    @property
    def heading(self) -> str:
        return f"=== {self.path} ({self.status})\n"


@dataclass(frozen=True)
class _Chunk:
    """A hunk, or a piece of a long one. It is shown whole or not at all."""

    file: int
    hunk: int
    number: int
    text: str
    names: frozenset[str]
    """The identifiers in its edited lines, and in the `@@` line that names their function."""


@dataclass(frozen=True)
class Excerpt:
    """A change's diff by file, of which some parts may be left out."""

    files: Sequence[FileDiff]
    cases: Sequence[str]
    """The names of the cases that the change added or changed."""

    def text(self, side: Side) -> str:
        files = [file for file in self.files if file.side == side]
        shown = "".join(file.heading + file.hunks for file in files if file.hunks or file.is_whole)
        omitted = [file.path for file in files if not (file.hunks or file.is_whole)]
        return shown + (f"=== Not shown: {listed(omitted, _MAX_NAMED_FILES)}\n" if omitted else "")

    @property
    def cut(self) -> tuple[str, ...]:
        """The paths whose diff is not shown in full."""
        return tuple(dict.fromkeys(file.path for file in self.files if not file.is_whole))

    @property
    def size(self) -> int:
        return sum(size(self.text(side)) for side in ("fix", "tests", "other"))

    def without_noise(self) -> "Excerpt":
        def is_noise(file: FileDiff) -> bool:
            return file.side == "other" and len(file.hunks) > _MAX_OTHER_LENGTH

        files = [
            replace(file, hunks="", is_whole=False) if is_noise(file) else file
            for file in self.files
        ]
        return replace(self, files=files)

    def within(self, room: int) -> "Excerpt":
        """Returns the most relevant chunks that fit in `room` bytes.

        The tests and the fix get half each, and what one of them leaves goes to the other.
        """
        chunks = [
            chunk for number, file in enumerate(self.files) for chunk in _chunks(number, file)
        ]
        tests, fix, other = self._ranked(chunks)
        free, chosen, begun = room - self._keeping(()).size, set[_Chunk](), set[int]()
        for ranked, share in ((tests, 0.5), (fix, 1), (tests, 1), (other, 1)):
            reserved = free * (1 - share)
            for chunk in (chunk for chunk in ranked if chunk not in chosen):
                # Once a file is begun, another takes its place among the names of those not shown.
                heading = 0 if chunk.file in begun else 2 * size(self.files[chunk.file].heading)
                if free - (cost := heading + size(chunk.text + _GAP)) >= reserved:
                    free -= cost
                    chosen.add(chunk)
                    begun.add(chunk.file)
        return self._keeping([(chunk, chunk in chosen) for chunk in chunks])

    def _ranked(self, chunks: Sequence[_Chunk]) -> tuple[list[_Chunk], ...]:
        """Returns the chunks of the tests, the fix and the other files, the most relevant first.

        Those are the cases themselves, and then the code that shares the rarest names with them.
        """
        tests, fix, other = (
            [chunk for chunk in chunks if self.files[chunk.file].side == side]
            for side in ("tests", "fix", "other")
        )
        cases = {word for case in self.cases for word in _NAME.findall(case)[-1:]}
        starts = [chunk for chunk in chunks if chunk.names & cases]
        case_files = {chunk.file for chunk in starts}
        # A case's assertions may stand in the piece after the one with its name.
        in_cases = {
            (start.file, start.hunk, start.number + later) for start in starts for later in (0, 1)
        }
        # Where cases stand in source files, those are the tests.
        inline = (chunk for chunk in fix if chunk.names & cases)
        tested = {name for chunk in (*tests, *inline) for name in chunk.names}
        fixed = Counter(name for chunk in fix for name in chunk.names)

        def relevance(chunk: _Chunk) -> tuple[bool, bool, float]:
            is_test = self.files[chunk.file].side == "tests"
            shared = sum(1 / fixed[name] for name in sorted(chunk.names & tested) if name in fixed)
            return (
                (chunk.file, chunk.hunk, chunk.number) not in in_cases,
                not (is_test and chunk.file in case_files),
                -round(shared, 6),
            )

        return sorted(tests, key=relevance), sorted(fix, key=relevance), other

    def _keeping(self, chunks: Sequence[tuple[_Chunk, bool]]) -> "Excerpt":
        """Returns the excerpt with only the chunks that are paired with True."""
        files = [
            replace(file, hunks="", is_whole=file.is_whole and not file.hunks)
            for file in self.files
        ]
        for number, group in groupby(chunks, key=lambda pair: pair[0].file):
            pairs, file = list(group), self.files[number]
            if any(is_chosen for _, is_chosen in pairs):
                runs = groupby(pairs, key=lambda pair: pair[1])
                text = "".join(
                    "".join(chunk.text for chunk, _ in run) if is_shown else _GAP
                    for is_shown, run in runs
                )
                files[number] = replace(file, hunks=text, is_whole=text == file.hunks)
        return replace(self, files=files)


def _chunks(number: int, file: FileDiff) -> Iterator[_Chunk]:
    """Yields a file's hunks, and splits the long ones."""
    hunks = re.split(r"(?m)^(?=@@)", _OVERLONG.sub(r"\1 […]", file.hunks))
    for position, lines in enumerate(hunk.splitlines(keepends=True) for hunk in hunks):
        for piece, start in enumerate(range(0, len(lines), _CHUNK_LINES)):
            text = "".join(lines[start : start + _CHUNK_LINES])
            names = frozenset(_NAME.findall("\n".join(_EDITED.findall(text))))
            yield _Chunk(number, position, piece, text, names)
