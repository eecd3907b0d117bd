"""The graded case that a canary is modelled on."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

from snowpr.languages import Definition
from snowpr.records.suite import Canary, Case

WORDS = (
    *("after", "again", "basic", "blank", "both", "default", "empty", "extra", "first", "fresh"),
    *("given", "inner", "large", "later", "local", "long", "many", "mixed", "named", "nested"),
    *("next", "once", "order", "other", "outer", "plain", "short", "single", "small", "twice"),
)

Ways = tuple[Canary, Canary]
"""One that repeats its model, and a plain one for a model that cannot run twice."""


@dataclass(frozen=True)
class Model:
    case: Case
    source: bytes
    definition: Definition
    siblings: Sequence[Definition]
    """The cases of its class or suite in that file, in their order."""
    chance: random.Random

    @property
    def text(self) -> str:
        return self.definition.text.decode(errors="surrogateescape")

    def name(self, stem: str) -> str:
        return "_".join([stem, *self.chance.sample(WORDS, 3)])

    def end_of(self, definition: Definition) -> int:
        # In Rust the text has the attributes on lines of their own, wherever they stood.
        text = definition.text
        text = text if text in self.source else text[text.find(b"fn ") :]
        return self.source.index(text) + len(text)

    def canary(self, case_id: str, offset: int, text: str) -> Canary:
        case = self.case
        return Canary(id=case_id, unit=case.unit, path=case.source.path, offset=offset, text=text)

    def id_with(self, name: str) -> str:
        unit, _, own = self.case.id.partition("::")
        old = rf"(?<![^.: ]){re.escape(self.definition.short_name)}(?=$|[\[(/])"
        # The last, since a class or a suite may have the same name.
        found = [*re.finditer(old, own.partition("[")[0])] or [*re.finditer(old, own)]
        start, end = found[-1].span() if found else (0, len(own))
        return f"{unit}::{own[:start]}{name}{own[end:]}"
