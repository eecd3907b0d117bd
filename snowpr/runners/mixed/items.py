"""Merges a build file item by item, so that the rest of it stays the same byte for byte.

Throughout, `ours` is the version that gives the production side, and `theirs` the test side.
"""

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
    """The text that opens and closes a block of items, such as `dependencies {` and `}`."""

    opening: str
    closing: str


Scope = tuple[Block, ...]
"""The blocks around an item, the outermost first."""


@dataclass(frozen=True)
class Item:
    """A statement or an element that belongs to one side as a whole."""

    scope: Scope
    start: int
    end: int
    is_test: bool
    key: str = ""
    """What it declares, where one scope may declare that only once."""
    is_pin: bool = False
    """Whether it only says which version of a package to use."""


@dataclass
class Outline:
    """A file's text, and the items in it."""

    text: str
    items: list[Item] = field(default_factory=list)
    ends: dict[Scope, int] = field(default_factory=dict)
    """For each scope, the offset at which another item can be inserted."""

    def source(self, item: Item) -> str:
        return self.text[item.start : item.end]

    def normalised(self, item: Item) -> tuple[Scope, str]:
        return item.scope, " ".join(self.source(item).split())

    def side(self, is_test: bool) -> list[tuple[Scope, str]]:
        return [self.normalised(item) for item in self.items if item.is_test == is_test]

    def replacing(self, texts: Mapping[Item, str]) -> str:
        text = self.text
        for item in (item for item in reversed(self.items) if item in texts):
            text = text[: item.start] + texts[item] + text[item.end :]
        return text

    def serves_tests(self, pin: Item) -> bool:
        """Returns whether a pin is for tests: by its name, or since only test items use it."""
        word = re.compile(rf"(?<![\w.-]){re.escape(pin.key)}(?![\w.-])")
        sides = {
            item.is_test for item in self.items if item != pin and word.search(self.source(item))
        }
        return sides == {True} or bool(TEST_LIBRARY.search(pin.key))

    @property
    def keys(self) -> set[tuple[Scope, str]]:
        return {(item.scope, item.key) for item in self.items if item.key}


class Itemised(ABC):
    """A `Format` that is merged item by item. A subclass only has to find the items."""

    @abstractmethod
    def outline(self, text: str, is_test: Matcher) -> Outline:
        """Finds the items. A text that cannot be parsed has no items and no scopes."""

    def merge(
        self, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        if production is None:
            return None
        ours = self.outline(text_of(production), is_test)
        theirs = self.outline(text_of(tests or b""), is_test)
        if not ours.ends:
            return production
        if tests is not None and theirs.ends and ours.side(False) == theirs.side(False):
            return tests
        wanted = set(_counterparts(theirs, ours).values())
        unwanted = (item for item in ours.items if item.is_test and item not in wanted)
        text = ours.replacing(dict.fromkeys(unwanted, ""))
        return self._insert(text, theirs, [item for item in theirs.items if item.is_test], is_test)

    def production(self, is_test: Matcher, content: bytes) -> str:
        return "\n".join(text for _, text in self.outline(text_of(content), is_test).side(False))

    def pinned(self, content: bytes, other: bytes) -> bytes:
        ours, theirs = (self.outline(text_of(version), _nothing) for version in (content, other))
        pins, same = [item for item in theirs.items if item.is_pin], set(ours.side(False))
        forced = {
            (pin.scope, pin.key): theirs.source(pin)
            for pin in pins
            if theirs.normalised(pin) not in same and theirs.serves_tests(pin)
        }
        outdated = {
            item: forced[key] for item in ours.items if (key := (item.scope, item.key)) in forced
        }
        text = ours.replacing(outdated) if outdated else text_of(content)
        return self._insert(text, theirs, pins, _nothing)

    def _insert(self, text: str, theirs: Outline, items: Sequence[Item], is_test: Matcher) -> bytes:
        """Adds the items that the text lacks, each before what follows it in `theirs`.

        That keeps their order, which can matter.
        """
        ours = self.outline(text, is_test)
        starts = {item: match.start for item, match in _counterparts(theirs, ours).items()}
        for item in reversed(items):
            if item in starts or (item.scope, item.key) in ours.keys or not ours.ends:
                continue
            siblings = (sibling for sibling in theirs.items if sibling.scope == item.scope)
            later = (sibling for sibling in siblings if sibling.start > item.start)
            offset = next((starts[after] for after in later if after in starts), None)
            scope, addition = item.scope, theirs.source(item)
            while scope and scope not in ours.ends:
                addition = f"{scope[-1].opening}\n{addition}\n{scope[-1].closing}"
                scope = scope[:-1]
            offset = ours.ends[scope] if offset is None else offset
            text = f"{ours.text[:offset]}\n{addition}\n{ours.text[offset:]}"
            shift = len(addition) + 2
            starts = {known: at + shift if at >= offset else at for known, at in starts.items()}
            starts[item] = offset + 1 + addition.rindex(theirs.source(item))
            ours = self.outline(text, is_test)
        return text.encode(errors="surrogateescape")


def _counterparts(theirs: Outline, ours: Outline) -> dict[Item, Item]:
    """Maps their items to ours with the same text.

    Where a test statement is repeated, as it may be once for each test, order decides too.
    """
    by_text = {ours.normalised(item): item for item in ours.items}
    counts = Counter(theirs.side(True)) | Counter(ours.side(True))
    ordered = {scope for (scope, _), count in counts.items() if count > 1}
    pairs = {
        item: by_text[text]
        for item in theirs.items
        if not (item.is_test and item.scope in ordered)
        and (text := theirs.normalised(item)) in by_text
    }
    first, second = ([item for item in file.items if item.is_test] for file in (theirs, ours))
    matcher = SequenceMatcher(None, theirs.side(True), ours.side(True), autojunk=False)
    for a, b, size in matcher.get_matching_blocks():
        pairs.update(zip(first[a : a + size], second[b : b + size], strict=True))
    return pairs


def text_of(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _nothing(path: str) -> bool:
    return False
