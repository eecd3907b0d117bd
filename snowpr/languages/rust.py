"""Rust, where a source file holds its own tests under `#[cfg(test)]`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from snowpr.languages.code import Span, Splice, spliced
from snowpr.languages.queried import QueriedLanguage
from snowpr.languages.rust_imports import carried

_MARKS_A_CASE = re.compile(rb"#\[(\w+::)*(test|rstest|test_case|bench)\b")
_INNERMOST = re.compile(rb"(all|any|not)\(([^()]*)\)")
_HOLDERS = ("mod_item", "impl_item", "trait_item")
_GIVES_MACROS = re.compile(rb"[^{]*(#\[macro_use|macro_rules!)")

Place = tuple[bytes, ...]
"""The heads of the modules and impls around an item."""


@dataclass
class Cut:
    """Where a file's test items are."""

    source: bytes
    tests: defaultdict[Place, list[Span]] = field(default_factory=lambda: defaultdict(list))
    insides: dict[Place, Span] = field(default_factory=dict)
    """Each place, from behind its production macros or else from its top."""

    @property
    def items(self) -> dict[Place, list[bytes]]:
        return {
            place: [one.of(self.source).strip() for one in spans]
            for place, spans in self.tests.items()
        }

    def with_tests(self, items: dict[Place, list[bytes]]) -> bytes:
        """One that is there already stays where it is. One whose place is gone tests nothing."""
        own, splices = self.items, []
        for place, inside in self.insides.items():
            for text in (one for one in items.get(place, ()) if one not in own.get(place, ())):
                # A macro can be used only below where it is given, by the tests or by these.
                offset = inside.start if _GIVES_MACROS.match(text) else inside.end
                splices.append(Splice(Span(offset, offset), b"\n" + text + b"\n"))
        for place, spans in self.tests.items():
            gone = (one for one in spans if one.of(self.source).strip() not in items.get(place, ()))
            splices += [Splice(span, b"") for span in gone]
        return spliced(self.source, splices)

    @property
    def production(self) -> bytes:
        """Without blank lines, which depend on where the tests stood."""
        return b"\n".join(line for line in self.with_tests({}).splitlines() if line.strip())


class Rust(QueriedLanguage):
    def module(self, path: str) -> str:
        return re.sub(r"(^|\.)(mod|lib|main)$", "", super().module(path))

    def sides(self, source: bytes) -> tuple[bytes, bytes]:
        cut = self._cut(source)
        return cut.production, b"\n".join(text for texts in cut.items.values() for text in texts)

    def merge(self, production: bytes | None, tests: bytes | None) -> bytes | None:
        ours, theirs = self._cut(production or b""), self._cut(tests or b"")
        if ours.items == theirs.items:
            return production
        if ours.production == theirs.production:
            return tests
        merged = ours.with_tests(theirs.items)
        return merged if merged or production is not None else None

    def inject(self, submission: bytes | None, tests: bytes | None) -> bytes | None:
        """With `use super::*`, tests live on the real fix's imports, which another may lack."""
        merged = self.merge(submission, tests)
        if not (merged and tests) or merged == tests:
            return merged
        ours, theirs = (self.syntax.grammar.parse(one).root_node for one in (merged, tests))
        return spliced(merged, carried(ours, theirs, self._cut(merged).tests[()]))

    def _cut(self, source: bytes) -> Cut:
        root = self.syntax.grammar.parse(source).root_node
        cut = Cut(source, insides={(): Span(max(_openings(root), default=0), len(source))})
        pending: list[tuple[Node, Place]] = [(root, ())]
        while pending:
            parent, place = pending.pop()
            first, is_test = None, False
            for node in parent.named_children:
                if node.type == "attribute_item":
                    first = first or node
                    is_test = is_test or _is_for_tests(node.text or b"")
                    continue
                if node.is_extra:
                    continue
                body = node.child_by_field_name("body")
                if is_test and first:
                    # Its doc comments go with it: left behind, they would not compile.
                    while (above := first.prev_sibling) and (above.text or b"").startswith(b"///"):
                        first = above
                    cut.tests[place].append(Span(first.start_byte, node.end_byte))
                elif _GIVES_MACROS.match(source, (first or node).start_byte, node.end_byte):
                    inside = cut.insides[place]
                    cut.insides[place] = inside._replace(start=max(inside.start, node.end_byte))
                if node.type in _HOLDERS and body and not is_test:
                    inner = (*place, b" ".join(source[node.start_byte : body.start_byte].split()))
                    # Behind its last item, so that the closing brace keeps its indentation.
                    end = body.children[-2].end_byte
                    cut.insides.setdefault(inner, Span(max(_openings(body)), end))
                    pending.append((body, inner))
                first, is_test = None, False
        return cut


def _openings(holder: Node) -> Iterator[int]:
    """The ends of what must come before any item: the brace, and inner attributes and docs."""
    for node in holder.children:
        if node.type == "{" or (node.text or b"").startswith((b"#!", b"//!", b"/*!")):
            yield node.end_byte


def _is_for_tests(attribute: bytes) -> bool:
    if not attribute.startswith(b"#[cfg("):
        return bool(_MARKS_A_CASE.match(attribute))
    # Only what `all` holds is required.
    terms, count = attribute.removeprefix(b"#[cfg(").removesuffix(b")]"), 1
    while count:
        terms, count = _INNERMOST.subn(lambda one: one[2] if one[1] == b"all" else b"", terms)
    return b"test" in map(bytes.strip, terms.split(b","))
