"""The facts about one definition, from its syntax tree and its language's queries."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from snowpr.languages import HOLE, Kind, Needs, Uses, roles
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
_COMMENT = re.compile(r"""(?P<string>"[^"\n]*"|`[^`]*`|'[^'\n]*')|//[^\n]*|/\*.*?\*/""", re.S)
_WRAPS = re.compile(r"(lexical|variable|var|const|type|template)_declaration|export_statement")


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
        return Uses(
            names=frozenset(self._used_texts.get("name", [])),
            attributes=frozenset(self._used_texts.get("attribute", [])),
            keywords=frozenset(self._used_texts.get("keyword", [])),
            literals=tuple(dict.fromkeys(self._literal_values(self._strings))),
        )

    @cached_property
    def needs(self) -> Needs:
        captured = self._used_nodes
        free = set(roles.free_names(captured))
        members = free.intersection(captured.get("member", []))
        subcases = captured.get("subcase", [])
        strings = [node for node in self._strings if not roles.is_label(node, subcases)]
        passed = [node for node in self._strings if not roles.is_operand(node)]
        names = {*map(text_of, free), *([self.short_name] if self.kind == "import" else [])}
        is_dotted = "member" in self.syntax.grammar.use_captures
        return Needs(
            names=frozenset(names),
            members=frozenset(map(text_of, members) if is_dotted else names),
            literals=tuple(dict.fromkeys(self._literal_values(strings))),
            compared=frozenset(self._literal_values(list(filter(roles.is_sought, strings)))),
            passed=frozenset(self._literal_values(passed)),
            calls=frozenset(roles.calls(captured)),
        )

    @property
    def exported(self) -> bool:
        return "export" in self.captured or self._statement.type == "export_statement"

    @property
    def subcases(self) -> list[str]:
        if "subcase" not in self.syntax.grammar.use_captures:
            return []
        return [unquote(text) for text in self._used_texts.get("subcase", [])]

    @property
    def fields(self) -> list[str]:
        return sorted(set(self._used_texts.get("field", [])))

    @property
    def parameters(self) -> list[str]:
        """Its own, without those of its receiver, its result, a callback's type or a closure."""
        own = _parameter_list(self._node, self._body) if self.kind == "function" else None
        nodes = self._used_nodes.get("parameter", [])
        return [text_of(node) for node in nodes if own and _list_around(node) == own]

    @property
    def signature(self) -> str:
        node = self._node
        inits = (child for child in node.children if child.type == "field_initializer_list")
        end = next(inits, None) or self._first("body") or self._first("initial")
        head = (node.text or b"")[: end.start_byte - node.start_byte if end else None]
        code = _COMMENT.sub(lambda part: part["string"] or " ", head.decode(errors="replace"))
        return " ".join(code.split()).rstrip(" ={;:")

    @property
    def doc(self) -> str:
        """The comment above it or, with none, the one at the end of its line."""
        comments: list[Node] = []
        node = self._statement
        while (above := node.prev_sibling) and "comment" in above.type:
            if node.start_point.row - _last_row(above) > 1 or _ends_a_line(above):
                break
            comments.insert(0, node := above)
        if not comments and (after := self._node.next_named_sibling):
            is_own = "comment" in after.type and after.start_point.row == self._node.start_point.row
            comments = [after] if is_own and self.kind == "value" else []
        text = "\n".join(_COMMENT_MARKS.sub("", text_of(part).strip()) for part in comments)
        return "\n".join(line.strip() for line in text.splitlines()).strip()

    @property
    def block(self) -> Block | None:
        """Its head and body as ranges of the file, or None if it has no body."""
        if (body := self._body) is None:
            return None
        before = body.prev_sibling
        while before and before.is_extra:
            before = before.prev_sibling
        body_start = before.end_byte if before else body.start_byte
        head = Span(self.nodes[0].start_byte, body_start)
        body_span = Span(body_start, body.end_byte)
        return Block(self.name, self.signature, self.text, lambda: self.shape, head, body_span)

    @property
    def _body(self) -> Node | None:
        return self._first("body")

    @property
    def nodes(self) -> list[Node]:
        return self.captured["whole"]

    @property
    def _node(self) -> Node:
        return self.nodes[-1]

    def _first(self, capture: str) -> Node | None:
        return self.captured[capture][0] if capture in self.captured else None

    @cached_property
    def _content(self) -> list[Node]:
        """The nodes that say what it does: not its name, and not a class's members."""
        left_out = self.captured.get("name", [])[:1]
        if self.kind in ("class", "suite"):
            left_out += self.captured.get("body", [])
        return [part for node in self.nodes for part in _without(node, left_out)]

    @property
    def _statement(self) -> Node:
        """Its first node with any `export`, `const` or `type` before it on the same line."""
        node = self.nodes[0]
        while (parent := node.parent) and _WRAPS.fullmatch(parent.type):
            if parent.start_point.row != node.start_point.row and "template" not in parent.type:
                break
            node = parent
        return node

    @cached_property
    def _strings(self) -> list[Node]:
        query = self.syntax.grammar.literals
        nodes = (
            part for node in self._content for part in captures(query, node).get("literal", [])
        )
        return sorted(nodes, key=lambda node: node.start_byte)

    @cached_property
    def _used_nodes(self) -> Captures:
        """What uses.scm captures in it, in the order of the source."""
        found: Captures = {}
        for node in self._content:
            for capture, nodes in captures(self.syntax.grammar.uses, node).items():
                found.setdefault(capture, []).extend(sorted(nodes, key=lambda n: n.start_byte))
        return found

    @cached_property
    def _used_texts(self) -> dict[str, list[str]]:
        texts = {
            capture: list(map(text_of, self._used_nodes.get(capture, [])))
            for capture in ("name", "attribute", "keyword", "field", "subcase")
        }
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


def _parameter_list(node: Node, body: Node | None) -> Node | None:
    """Returns the outermost list of parameters in the head of a definition."""
    level = [node]
    while level:
        if lists := [own for part in level if (own := part.child_by_field_name("parameters"))]:
            return lists[0]
        level = [child for part in level for child in part.named_children if child != body]
    return None


def _list_around(parameter: Node) -> Node | None:
    node = parameter.parent
    while node and not node.type.endswith(("parameters", "parameter_list")):
        node = node.parent
    return node


def _last_row(node: Node) -> int:
    """Returns the last row with text of a node. Some comments hold the line break after them."""
    return node.start_point.row + (node.text or b"").rstrip().count(b"\n")


def _ends_a_line(comment: Node) -> bool:
    """Returns whether a comment stands after code, and so is about that code."""
    before = comment.prev_sibling
    has_code = before is not None and bool((before.text or b"").strip())
    return before is not None and has_code and _last_row(before) == comment.start_point.row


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
    text = re.sub(r"(?<!\\)\\\r?\n\s*", "", match["text"])
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
