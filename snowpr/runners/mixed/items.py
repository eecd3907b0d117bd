"""Merging a file item by item, so that the rest of it stays byte for byte."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed import TEST_LIBRARY


class Block(NamedTuple):
    """The text with which a holder of items would be written."""

    opening: str
    closing: str


Place = tuple[Block, ...]


@dataclass(frozen=True)
class Item:
    place: Place
    start: int
    end: int
    is_test: bool
    key: str = ""
    """What it declares, where a place may declare that only once."""
    is_pin: bool = False
    """It only says which version of a package to use."""


@dataclass
class Outline:
    text: str
    items: list[Item] = field(default_factory=list)
    ends: dict[Place, int] = field(default_factory=dict)
    """Where each place can take one more item."""

    def of(self, item: Item) -> str:
        return self.text[item.start : item.end]

    def plain(self, item: Item) -> tuple[Place, str]:
        return item.place, " ".join(self.of(item).split())

    def side(self, is_test: bool) -> list[tuple[Place, str]]:
        return [self.plain(one) for one in self.items if one.is_test == is_test]

    def replacing(self, texts: Mapping[Item, str]) -> str:
        text = self.text
        for item in (one for one in reversed(self.items) if one in texts):
            text = text[: item.start] + texts[item] + text[item.end :]
        return text

    def serves_tests(self, pin: Item) -> bool:
        """By its name, or because only test items refer to it."""
        word = re.compile(rf"(?<![\w.-]){re.escape(pin.key)}(?![\w.-])")
        sides = {one.is_test for one in self.items if one != pin and word.search(self.of(one))}
        return sides == {True} or bool(TEST_LIBRARY.search(pin.key))

    @property
    def keys(self) -> set[tuple[Place, str]]:
        return {(one.place, one.key) for one in self.items if one.key}


class Itemised(ABC):
    @abstractmethod
    def outline(self, text: str, is_test: Matcher) -> Outline:
        """A text that cannot be read has no items and no places."""

    def merge(
        self, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        if production is None:
            return None
        ours, theirs = (self.outline(text_of(one), is_test) for one in (production, tests or b""))
        if not ours.ends:
            return production
        if tests is not None and theirs.ends and ours.side(False) == theirs.side(False):
            return tests
        wanted = set(_counterparts(theirs, ours).values())
        text = ours.replacing({x: "" for x in ours.items if x.is_test and x not in wanted})
        return self._with(text, theirs, [one for one in theirs.items if one.is_test], is_test)

    def production(self, is_test: Matcher, content: bytes) -> str:
        return "\n".join(text for _, text in self.outline(text_of(content), is_test).side(False))

    def pinned(self, content: bytes, other: bytes) -> bytes:
        ours, theirs = (self.outline(text_of(one), _nothing) for one in (content, other))
        pins, same = [one for one in theirs.items if one.is_pin], set(ours.side(False))
        differing = (one for one in pins if theirs.plain(one) not in same)
        forced = {(x.place, x.key): theirs.of(x) for x in differing if theirs.serves_tests(x)}
        outdated = {x: forced[x.place, x.key] for x in ours.items if (x.place, x.key) in forced}
        text = ours.replacing(outdated) if outdated else text_of(content)
        return self._with(text, theirs, pins, _nothing)

    def _with(self, text: str, theirs: Outline, items: Sequence[Item], is_test: Matcher) -> bytes:
        """Each that is lacking goes before what follows it there, since order can matter."""
        ours = self.outline(text, is_test)
        starts = {item: own.start for item, own in _counterparts(theirs, ours).items()}
        for item in reversed(items):
            if item in starts or (item.place, item.key) in ours.keys or not ours.ends:
                continue
            later = (x for x in theirs.items if x.start > item.start and x.place == item.place)
            offset = next((starts[one] for one in later if one in starts), None)
            place, addition = item.place, theirs.of(item)
            while place and place not in ours.ends:
                addition = f"{place[-1].opening}\n{addition}\n{place[-1].closing}"
                place = place[:-1]
            offset = ours.ends[place] if offset is None else offset
            text = f"{ours.text[:offset]}\n{addition}\n{ours.text[offset:]}"
            starts = {x: at + (len(addition) + 2) * (at >= offset) for x, at in starts.items()}
            starts[item] = offset + 1 + addition.rindex(theirs.of(item))
            ours = self.outline(text, is_test)
        return text.encode(errors="surrogateescape")


def _counterparts(theirs: Outline, ours: Outline) -> dict[Item, Item]:
    """By their text. Where a statement comes once for each test, by their order too."""
    by_text = {ours.plain(one): one for one in ours.items}
    counts = Counter(theirs.side(True)) | Counter(ours.side(True))
    ordered = {place for (place, _), count in counts.items() if count > 1}
    single = (one for one in theirs.items if not (one.is_test and one.place in ordered))
    found = {one: by_text[theirs.plain(one)] for one in single if theirs.plain(one) in by_text}
    first, second = ([one for one in side.items if one.is_test] for side in (theirs, ours))
    matcher = SequenceMatcher(None, theirs.side(True), ours.side(True), autojunk=False)
    for a, b, size in matcher.get_matching_blocks():
        found.update(zip(first[a : a + size], second[b : b + size], strict=True))
    return found


def text_of(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _nothing(path: str) -> bool:
    return False
