"""The facts about one definition, from its syntax tree and its language's queries."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from snowpr.languages import HOLE, Kind, Uses
from snowpr.languages.code import Block, Span
from snowpr.languages.conventions import Conventions
from snowpr.languages.syntax import Captures, Grammar, captures, text_of

# What a formatter adds, drops or swaps.
_FORMATTING = frozenset({",", ";", "(", ")", '"', "'", "{", "}"})
_ONLY_BRACKETS = (
    "parenthesized_expression",
    "formal_parameters",
    "inferred_parameters",
    "required_parameter",
)
_QUOTED = re.compile(r"""\w*(?:R"(\w*)\((?P<raw>.*)\)\1"|#*(\"\"\"|["'`])(?P<text>.*)\3#*)""", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_COMMENT_MARKS = re.compile(r"\A/\*+!?|\*+/\Z|^[ \t]*(//[/!]?|\*(?!/))", re.M)


@dataclass(frozen=True)
class Syntax:
    grammar: Grammar
    conventions: Conventions


@dataclass
class SyntaxDefinition:
    """A `Definition` that is read from tree-sitter nodes."""

    syntax: Syntax
    captured: Captures
    """What the definitions query captured. `whole` has the definition, after any attributes."""
    owner: str
    short_name: str
    kind: Kind
    text: bytes

    def __post_init__(self) -> None:
        self.name = f"{self.owner}.{self.short_name}" if self.owner else self.short_name

    @property
    def implicit(self) -> bool:
        return "implicit" in self.captured or self.short_name in self.syntax.conventions.implicit

    @property
    def private(self) -> bool:
        pattern = self.syntax.conventions.private
        return bool(pattern and pattern.search(self.signature))

    @cached_property
    def shape(self) -> str:
        return hashlib.sha256(repr(list(self._tokens())).encode()).hexdigest()

    @cached_property
    def uses(self) -> Uses:
        query = self.syntax.grammar.literals
        strings = [
            string for node in self._content for string in captures(query, node).get("literal", [])
        ]
        strings.sort(key=lambda node: node.start_byte)
        return Uses(
            names=frozenset(self._used_texts.get("name", [])),
            attributes=frozenset(self._used_texts.get("attribute", [])),
            keywords=frozenset(self._used_texts.get("keyword", [])),
            literals=tuple(dict.fromkeys(self._literal_values(strings))),
        )

    @property
    def subcases(self) -> list[str]:
        if not self.syntax.grammar.has_subcases:
            return []
        return [unquote(text) for text in self._used_texts.get("subcase", [])]

    @property
    def fields(self) -> list[str]:
        return sorted(set(self._used_texts.get("field", [])))

    @property
    def parameters(self) -> list[str]:
        return self._used_texts.get("parameter", [])

    @property
    def signature(self) -> str:
        end = self._first("body") or self._first("initial")
        head = (self._node.text or b"")[: end.start_byte - self._node.start_byte if end else None]
        return " ".join(head.decode(errors="replace").split()).rstrip(" ={;:")

    @property
    def doc(self) -> str:
        lines: list[str] = []
        node = self._nodes[0]
        while (above := node.prev_sibling) and "comment" in above.type:
            if node.start_point.row - above.end_point.row > 1:
                break
            lines[:0] = _COMMENT_MARKS.sub("", text_of(above).strip()).splitlines()
            node = above
        return "\n".join(line.strip() for line in lines).strip()

    @property
    def block(self) -> Block | None:
        """Its head and body as ranges of the file, or None if it has no body."""
        if (body := self._body) is None:
            return None
        before = body.prev_sibling
        while before and before.is_extra:
            before = before.prev_sibling
        body_start = before.end_byte if before else body.start_byte
        head = Span(self._nodes[0].start_byte, body_start)
        body_span = Span(body_start, body.end_byte)
        return Block(self.name, self.signature, self.text, lambda: self.shape, head, body_span)

    @property
    def _body(self) -> Node | None:
        return self._first("body")

    @property
    def _nodes(self) -> list[Node]:
        return self.captured["whole"]

    @property
    def _node(self) -> Node:
        return self._nodes[-1]

    def _first(self, capture: str) -> Node | None:
        return self.captured[capture][0] if capture in self.captured else None

    @cached_property
    def _content(self) -> list[Node]:
        """The nodes that say what it does: not its name, and not a class's members."""
        left_out = self.captured.get("name", [])[:1]
        if self.kind in ("class", "suite"):
            left_out += self.captured.get("body", [])
        return [part for node in self._nodes for part in _without(node, left_out)]

    @cached_property
    def _used_texts(self) -> dict[str, list[str]]:
        """The texts that uses.scm captures in it, by the name of the capture."""
        texts: dict[str, list[str]] = {}
        for node in self._content:
            for capture, nodes in captures(self.syntax.grammar.uses, node).items():
                in_order = sorted(nodes, key=lambda part: part.start_byte)
                texts.setdefault(capture, []).extend(map(text_of, in_order))
        if self.kind == "import":
            texts.setdefault("name", []).append(self.short_name)
        return texts

    def _literal_values(self, strings: Sequence[Node]) -> Iterator[str]:
        pattern = self.syntax.conventions.placeholder
        values = (unquote(text_of(node)) for node in strings)
        return (pattern.sub(HOLE, value) if pattern else value for value in values)

    def _tokens(self) -> Iterator[object]:
        """Yields the tree in prefix order, without what a formatter changes. None ends a node."""
        pattern = self.syntax.conventions.commented_cases
        keeps_comments = bool(pattern and pattern.search(self.short_name))
        pending: list[Node | None] = [*self._content[::-1]]
        while pending:
            node = pending.pop()
            if node is None:
                yield None
                continue
            if ("comment" in node.type and not keeps_comments) or node.type in _FORMATTING:
                continue
            if "string" in node.type and node.is_named and "concatenated" not in node.type:
                yield [unquote(text_of(node))]
            elif node.child_count:
                if node.type not in _ONLY_BRACKETS:
                    yield node.type
                    pending.append(None)
                pending += reversed(node.children)
            else:
                yield node.text


def _without(node: Node, left_out: Sequence[Node]) -> Iterator[Node]:
    """Yields the largest parts of a node that hold none of `left_out`."""
    if not any(Span(*node.byte_range).holds(Span(*part.byte_range)) for part in left_out):
        yield node
    elif node not in left_out:
        for child in node.children:
            yield from _without(child, left_out)


def unquote(literal: str) -> str:
    """Returns the value of a string literal, in any of the languages but Python."""
    match = _QUOTED.fullmatch(literal)
    if match is None:
        return literal
    if match["raw"] is not None or literal[0] in "r`":
        return match["raw"] or match["text"] or ""
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), match["text"])
