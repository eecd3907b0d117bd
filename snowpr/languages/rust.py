"""Rust, where a source file holds its own tests under `#[cfg(test)]`."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from tree_sitter import Node

from snowpr.languages.queried import QueriedLanguage

_TEST_ONLY = re.compile(
    rb"#\[(cfg\((all\((.*, *)?)?test[,)]|(\w+::)*(test|rstest|test_case|bench)\b)"
)
_HOLDERS = ("mod_item", "impl_item", "trait_item")

Place = tuple[bytes, ...]
"""The heads of the modules and impls around an item."""


@dataclass
class Cut:
    """Where a file's test items are."""

    source: bytes
    tests: defaultdict[Place, list[tuple[int, int]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    ends: dict[Place, int] = field(default_factory=dict)

    @property
    def items(self) -> dict[Place, list[bytes]]:
        return {
            place: [self.source[start:end].strip() for start, end in spans]
            for place, spans in self.tests.items()
        }

    def with_tests(self, items: dict[Place, list[bytes]]) -> bytes:
        """Each item goes to the end of its place. One whose place is gone has nothing to test."""
        edits = [(start, end, b"") for spans in self.tests.values() for start, end in spans]
        for place, texts in items.items():
            if place in self.ends:
                end = self.ends[place]
                edits.append((end, end, b"".join(b"\n" + text + b"\n" for text in texts)))
        pieces, position = [], 0
        for start, end, text in sorted(edits):
            pieces += [self.source[position:start], text]
            position = end
        return b"".join([*pieces, self.source[position:]])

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
        return ours.with_tests(theirs.items)

    def _cut(self, source: bytes) -> Cut:
        cut = Cut(source, ends={(): len(source)})
        pending: list[tuple[Node, Place]] = [(self.syntax.grammar.parse(source).root_node, ())]
        while pending:
            parent, place = pending.pop()
            first, is_test = None, False
            for node in parent.named_children:
                if node.type == "attribute_item":
                    first = first or node
                    is_test = is_test or bool(_TEST_ONLY.match(node.text or b""))
                    continue
                if node.is_extra:
                    continue
                body = node.child_by_field_name("body")
                if is_test and first:
                    # Its doc comments go with it: left behind, they would not compile.
                    while (above := first.prev_sibling) and (above.text or b"").startswith(b"///"):
                        first = above
                    cut.tests[place].append((first.start_byte, node.end_byte))
                elif node.type in _HOLDERS and body:
                    inner = (*place, b" ".join(source[node.start_byte : body.start_byte].split()))
                    cut.ends.setdefault(inner, body.end_byte - 1)
                    pending.append((body, inner))
                first, is_test = None, False
        return cut
