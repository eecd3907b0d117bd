"""The graded case that a canary is modelled on."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from snowpr.languages import Definition
from snowpr.records.suite import Canary, Case

WORDS = (
    *("after", "again", "basic", "blank", "both", "default", "empty", "extra", "first", "fresh"),
    *("given", "inner", "large", "later", "local", "long", "many", "mixed", "named", "nested"),
    *("next", "once", "order", "other", "outer", "plain", "short", "single", "small", "twice"),
)


class CanaryPair(NamedTuple):
    repeating: Canary
    """Does what its model does, and then fails."""
    plain: Canary
    """Only fails. It serves where the model cannot run twice."""


@dataclass(frozen=True)
class ModelCase:
    """A graded case with its file's content, from which canaries are written."""

    case: Case
    source: bytes
    definition: Definition
    siblings: Sequence[Definition]
    """The cases of its class or suite in that file, in their order."""
    rng: random.Random

    @property
    def text(self) -> str:
        return self.definition.text.decode(errors="surrogateescape")

    def new_name(self, stem: str) -> str:
        return "_".join([stem, *self.rng.sample(WORDS, 3)])

    def end_of(self, definition: Definition) -> int:
        # In Rust the text has the attributes on lines of their own, wherever they stood.
        text = definition.text
        text = text if text in self.source else text[text.find(b"fn ") :]
        return self.source.index(text) + len(text)

    def canary(self, case_id: str, offset: int, text: str) -> Canary:
        case = self.case
        return Canary(id=case_id, unit=case.unit, path=case.source.path, offset=offset, text=text)

    def id_with(self, name: str) -> str:
        """Returns the id that the tool will report for a copy of the case with this name."""
        unit, _, rest = self.case.id.partition("::")
        old = rf"(?<![^.: ]){re.escape(self.definition.short_name)}(?=$|[\[(/])"
        # It replaces the last match, since a class or a suite may have the same name.
        matches = [*re.finditer(old, rest.partition("[")[0])] or [*re.finditer(old, rest)]
        start, end = matches[-1].span() if matches else (0, len(rest))
        return f"{unit}::{rest[:start]}{name}{rest[end:]}"
