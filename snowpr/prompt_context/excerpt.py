"""A change's diff, and cutting it down to the parts that bear most on its tests."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from snowpr.llm.messages import size
from snowpr.words import listed

Side = Literal["fix", "tests", "other"]

_PART_LINES = 40
_LONGEST_LINE = 500
# Lock files and generated code say little, however much room there is.
_LONGEST_OTHER = 6000
_MOST_NAMED = 12
_GAP = "[… left out …]\n"
_NAME = re.compile(r"[A-Za-z_]\w{2,}")
_EDITED = re.compile(r"^[-+@].*", re.M)
_OVERLONG = re.compile(rf"^(.{{{_LONGEST_LINE}}}).+", re.M)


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
class _Part:
    file: int
    hunk: int
    number: int
    text: str
    names: frozenset[str]
    """Those in its edited lines, and in the line that says which function they are in."""


@dataclass(frozen=True)
class Excerpt:
    files: Sequence[FileDiff]
    cases: Sequence[str]
    """The names of those that the change added or changed."""

    def text(self, side: Side) -> str:
        files = [one for one in self.files if one.side == side]
        shown = "".join(one.heading + one.hunks for one in files if one.hunks or one.is_whole)
        left = [one.path for one in files if not (one.hunks or one.is_whole)]
        return shown + (f"=== Not shown: {listed(left, _MOST_NAMED)}\n" if left else "")

    @property
    def cut(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(one.path for one in self.files if not one.is_whole))

    @property
    def size(self) -> int:
        return sum(size(self.text(side)) for side in ("fix", "tests", "other"))

    def tidied(self) -> "Excerpt":
        def is_noise(file: FileDiff) -> bool:
            return file.side == "other" and len(file.hunks) > _LONGEST_OTHER

        files = [
            replace(one, hunks="", is_whole=False) if is_noise(one) else one for one in self.files
        ]
        return replace(self, files=files)

    def within(self, room: int) -> "Excerpt":
        """The tests and the fix get half each, and what one of them leaves goes to the other."""
        parts = [part for number, file in enumerate(self.files) for part in _parts(number, file)]
        tests, fix, other = self._ranked(parts)
        free, chosen, begun = room - self._with(()).size, set[_Part](), set[int]()
        for ranked, share in ((tests, 0.5), (fix, 1), (tests, 1), (other, 1)):
            spared = free * (1 - share)
            for part in (one for one in ranked if one not in chosen):
                # Once a file is begun, another takes its place among the names of those not shown.
                heading = 0 if part.file in begun else 2 * size(self.files[part.file].heading)
                if free - (cost := heading + size(part.text + _GAP)) >= spared:
                    free -= cost
                    chosen.add(part)
                    begun.add(part.file)
        return self._with([(part, part in chosen) for part in parts])

    def _ranked(self, parts: Sequence[_Part]) -> tuple[list[_Part], ...]:
        """The cases first, and the code that shares the rarest names with them."""
        tests, fix, other = (
            [one for one in parts if self.files[one.file].side == side]
            for side in ("tests", "fix", "other")
        )
        cases = {word for case in self.cases for word in _NAME.findall(case)[-1:]}
        starts = [one for one in parts if one.names & cases]
        of_cases = {one.file for one in starts}
        # A case's assertions may stand in the piece after the one with its name.
        in_cases = {(x.file, x.hunk, x.number + later) for x in starts for later in (0, 1)}
        # Where cases stand in source files, those are the tests.
        inline = (one for one in fix if one.names & cases)
        tested = {name for one in (*tests, *inline) for name in one.names}
        fixed = Counter(name for one in fix for name in one.names)

        def bearing(part: _Part) -> tuple[bool, bool, float]:
            is_test = self.files[part.file].side == "tests"
            shared = sum(1 / fixed[name] for name in sorted(part.names & tested) if name in fixed)
            return (
                (part.file, part.hunk, part.number) not in in_cases,
                not (is_test and part.file in of_cases),
                -round(shared, 6),
            )

        return sorted(tests, key=bearing), sorted(fix, key=bearing), other

    def _with(self, parts: Sequence[tuple[_Part, bool]]) -> "Excerpt":
        files = [
            replace(one, hunks="", is_whole=one.is_whole and not one.hunks) for one in self.files
        ]
        for number, group in groupby(parts, key=lambda pair: pair[0].file):
            pairs, file = list(group), self.files[number]
            if any(is_chosen for _, is_chosen in pairs):
                runs = groupby(pairs, key=lambda pair: pair[1])
                text = "".join("".join(p.text for p, _ in run) if on else _GAP for on, run in runs)
                files[number] = replace(file, hunks=text, is_whole=text == file.hunks)
        return replace(self, files=files)


def _parts(number: int, file: FileDiff) -> Iterator[_Part]:
    """Its hunks, and a long one in pieces."""
    hunks = re.split(r"(?m)^(?=@@)", _OVERLONG.sub(r"\1 […]", file.hunks))
    for position, lines in enumerate(hunk.splitlines(keepends=True) for hunk in hunks):
        for piece, start in enumerate(range(0, len(lines), _PART_LINES)):
            text = "".join(lines[start : start + _PART_LINES])
            names = frozenset(_NAME.findall("\n".join(_EDITED.findall(text))))
            yield _Part(number, position, piece, text, names)
