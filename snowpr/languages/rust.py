"""Rust, where a source file holds its own tests under `#[cfg(test)]`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from snowpr.languages.code import Span, Splice, spliced
from snowpr.languages.queried import QueriedLanguage
from snowpr.languages.rust_imports import missing_imports

_MARKS_A_CASE = re.compile(rb"#\[(\w+::)*(test|rstest|test_case|bench)\b")
_INNERMOST = re.compile(rb"(all|any|not)\(([^()]*)\)")
_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_DEFINES_MACROS = re.compile(rb"[^{]*(#\[macro_use|macro_rules!)")

Place = tuple[bytes, ...]
"""The heads of the modules and impls around an item."""


@dataclass
class SplitFile:
    """The places of a file's test items."""

    source: bytes
    tests: defaultdict[Place, list[Span]] = field(default_factory=lambda: defaultdict(list))
    insides: dict[Place, Span] = field(default_factory=dict)
    """Where tests may be added in each place: after its production macros, or else from its top."""

    @property
    def items(self) -> dict[Place, list[bytes]]:
        return {
            place: [span.of(self.source).strip() for span in spans]
            for place, spans in self.tests.items()
        }

    def with_tests(self, items: dict[Place, list[bytes]]) -> bytes:
        """Returns the file with exactly these test items.

        An item that is there already stays where it is. One whose module or impl is gone is left
        out, since it has nothing to test.
        """
        present, splices = self.items, []
        for place, inside in self.insides.items():
            for text in items.get(place, ()):
                if text in present.get(place, ()):
                    continue
                # A macro can be used only below its definition, so those go first.
                offset = inside.start if _DEFINES_MACROS.match(text) else inside.end
                splices.append(Splice(Span(offset, offset), b"\n" + text + b"\n"))
        for place, spans in self.tests.items():
            wanted = items.get(place, ())
            removed = (span for span in spans if span.of(self.source).strip() not in wanted)
            splices += [Splice(span, b"") for span in removed]
        return spliced(self.source, splices)

    @property
    def production(self) -> bytes:
        """The production code, without blank lines, which depend on where the tests stood."""
        return b"\n".join(line for line in self.with_tests({}).splitlines() if line.strip())


class Rust(QueriedLanguage):
    def module(self, path: str) -> str:
        return re.sub(r"(^|\.)(mod|lib|main)$", "", super().module(path))

    def sides(self, source: bytes) -> tuple[bytes, bytes]:
        file = self._split(source)
        return file.production, b"\n".join(text for texts in file.items.values() for text in texts)

    def test_spans(self, source: bytes) -> list[Span]:
        return [span for spans in self._split(source).tests.values() for span in spans]

    def merge(self, production: bytes | None, tests: bytes | None) -> bytes | None:
        ours, theirs = self._split(production or b""), self._split(tests or b"")
        if ours.items == theirs.items:
            return production
        if ours.production == theirs.production:
            return tests
        merged = ours.with_tests(theirs.items)
        return merged if merged or production is not None else None

    def inject(self, submission: bytes | None, tests: bytes | None) -> bytes | None:
        """Merges the tests, and adds the real fix's imports that they get by `use super::*`."""
        merged = self.merge(submission, tests)
        if not (merged and tests) or merged == tests:
            return merged
        ours, theirs = (self.syntax.grammar.parse(source).root_node for source in (merged, tests))
        return spliced(merged, missing_imports(ours, theirs, self._split(merged).tests[()]))

    def _split(self, source: bytes) -> SplitFile:
        root = self.syntax.grammar.parse(source).root_node
        top = Span(max(_preamble_ends(root), default=0), len(source))
        file = SplitFile(source, insides={(): top})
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
                    file.tests[place].append(Span(first.start_byte, node.end_byte))
                elif _DEFINES_MACROS.match(source, (first or node).start_byte, node.end_byte):
                    inside = file.insides[place]
                    file.insides[place] = inside._replace(start=max(inside.start, node.end_byte))
                if node.type in _CONTAINERS and body and not is_test:
                    inner = (*place, b" ".join(source[node.start_byte : body.start_byte].split()))
                    # After its last item, so that the closing brace keeps its indentation.
                    end = body.children[-2].end_byte
                    file.insides.setdefault(inner, Span(max(_preamble_ends(body)), end))
                    pending.append((body, inner))
                first, is_test = None, False
        return file


def _preamble_ends(container: Node) -> Iterator[int]:
    """Yields the ends of what must precede any item: the brace, inner attributes and inner docs."""
    for node in container.children:
        if node.type == "{" or (node.text or b"").startswith((b"#!", b"//!", b"/*!")):
            yield node.end_byte


def _is_for_tests(attribute: bytes) -> bool:
    if not attribute.startswith(b"#[cfg("):
        return bool(_MARKS_A_CASE.match(attribute))
    # Only what `all` holds is required.
    terms, count = attribute.removeprefix(b"#[cfg(").removesuffix(b")]"), 1
    while count:
        terms, count = _INNERMOST.subn(lambda call: call[2] if call[1] == b"all" else b"", terms)
    return b"test" in map(bytes.strip, terms.split(b","))
