"""The facts about one Python definition."""

import hashlib
import inspect
import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from snowpr.languages import HOLE, Kind, Uses
from snowpr.languages.python.strings import STRINGS, string_value, with_holes
from snowpr.languages.syntax import Grammar, captures, text_of

_LAYOUT = frozenset({"comment", "line_continuation", ",", "(", ")", ";"})
# What a formatter may swap for each other.
_ALIKE = {"expression_list": "tuple", "pattern_list": "tuple", "tuple_pattern": "tuple"}
_RECEIVERS = ("self", "cls")
_CONSTRUCTORS = ("__init__", "__new__")
_DECLARING = re.compile(
    r"@(\w+\.)*(property|staticmethod|classmethod|dataclass|(async)?contextmanager|cached_property)\b"
)


class PythonDefinition:
    def __init__(self, grammar: Grammar, node: Node, name: str, kind: Kind, implicit: bool) -> None:
        self.name = name
        self.kind = kind
        self._grammar = grammar
        self._node = node
        self._inner = node.child_by_field_name("definition") or node
        self._implicit = implicit
        self.body = self._inner.child_by_field_name("body")

    @property
    def text(self) -> bytes:
        return self._node.text or b""

    @property
    def implicit(self) -> bool:
        autouse = any("autouse=True" in text_of(node).replace(" ", "") for node in self._decorators)
        return self._implicit or autouse or self.name.rpartition(".")[2] in _CONSTRUCTORS

    @property
    def private(self) -> bool:
        return any(part[:1] == "_" and part[-2:] != "__" for part in self.name.split("."))

    @cached_property
    def shape(self) -> str:
        tokens = [token for node in self._content for token in _tokens(node)]
        return hashlib.sha256(repr((tokens, self.parameters)).encode()).hexdigest()

    @cached_property
    def uses(self) -> Uses:
        found = self._captured
        strings = (
            string
            for node in self._content
            for string in captures(self._grammar.literals, node).get("literal", [])
            if string.parent and string.parent.type != "concatenated_string"
        )
        in_order = sorted(strings, key=lambda node: node.start_byte)
        return Uses(
            names=frozenset(found.get("name", [])),
            attributes=frozenset(found.get("attribute", [])),
            keywords=frozenset(found.get("keyword", [])),
            literals=tuple(dict.fromkeys(map(with_holes, in_order))),
        )

    @property
    def fields(self) -> list[str]:
        return sorted(set(self._captured.get("field", [])))

    @cached_property
    def parameters(self) -> list[str]:
        names = (re.split("[:=]", text_of(node))[0].strip() for node in self._parameters)
        return [name for name in names if name.isidentifier() and name not in _RECEIVERS]

    @property
    def signature(self) -> str:
        name = self.name.rpartition(".")[2]
        if self.body is None:
            annotation = text_of(self._node.named_children[0].child_by_field_name("type"))
            return f"{name}: {annotation}" if annotation else name
        marks = [mark for node in self._decorators if _DECLARING.match(mark := text_of(node))]
        if self.kind in ("class", "suite"):
            head = f"class {name}{text_of(self._inner.child_by_field_name('superclasses'))}"
        else:
            keyword = "async def" if self._inner.children[0].type == "async" else "def"
            head = f"{keyword} {name}({', '.join(map(text_of, self._parameters))})"
            if result := text_of(self._inner.child_by_field_name("return_type")):
                head += f" -> {result}"
        one_line = " ".join(" ".join([*marks, head]).split())
        return re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", one_line)

    @property
    def doc(self) -> str:
        node = self._docstring
        return inspect.cleandoc(string_value(node).replace(HOLE, "")) if node else ""

    @property
    def _decorators(self) -> list[Node]:
        return [node for node in self._node.children if node.type == "decorator"]

    @property
    def _parameters(self) -> list[Node]:
        listed = self._inner.child_by_field_name("parameters")
        return [node for node in listed.named_children if node.type != "comment"] if listed else []

    @property
    def _docstring(self) -> Node | None:
        first = self.body.named_children[0] if self.body and self.body.named_children else None
        if first and first.type == "expression_statement" and first.children[0].type in STRINGS:
            return first.children[0]
        return None

    @cached_property
    def _content(self) -> list[Node]:
        """The nodes that say what it does: not its name, its docstring or a class's members."""
        if self.body is None:
            return [self._node]
        if self.kind in ("class", "suite"):
            parents = self._inner.child_by_field_name("superclasses")
            return self._decorators + ([parents] if parents else [])
        defaults = (node.child_by_field_name("value") for node in self._parameters)
        statements = self.body.named_children[1 if self._docstring else 0 :]
        return self._decorators + [node for node in defaults if node] + statements

    @cached_property
    def _captured(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {"name": list(self.parameters)}
        for node in self._content:
            for capture, nodes in captures(self._grammar.uses, node).items():
                found.setdefault(capture, []).extend(map(text_of, nodes))
        return found


def _tokens(root: Node) -> Iterator[str]:
    """The tree in prefix order, without what a formatter changes."""
    pending: list[Node | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif node.type in _LAYOUT:
            continue
        elif node.type in STRINGS:
            holes = (part for part in _descendants(node) if part.type == "interpolation")
            is_bytes = re.match(r"[rR]?[bB]", text_of(node)) is not None
            yield repr((is_bytes, string_value(node)))
            pending.extend(holes)
        elif node.type == "parenthesized_expression":
            pending.extend(reversed(node.children))
        elif node.child_count:
            yield _ALIKE.get(node.type, node.type)
            pending.extend(["end", *reversed(node.children)])
        else:
            yield text_of(node).lower() if node.type in ("integer", "float") else text_of(node)


def _descendants(string: Node) -> Iterator[Node]:
    for child in string.children:
        yield from child.children if child.type == "string" else [child]
