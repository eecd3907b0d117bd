"""The facts about one Python definition."""

import inspect
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node

from snowpr.languages import HOLE, Needs
from snowpr.languages.definition import SyntaxDefinition
from snowpr.languages.python.strings import STRINGS, string_value, with_holes
from snowpr.languages.syntax import field_text, text_of

_FORMATTING = frozenset({"comment", "line_continuation", ",", "(", ")", ";"})
# What a formatter may swap for each other.
_EQUIVALENT = {"expression_list": "tuple", "pattern_list": "tuple", "tuple_pattern": "tuple"}
_RECEIVERS = ("self", "cls")
_SIGNATURE_DECORATOR = re.compile(
    r"@(\w+\.)*(property|staticmethod|classmethod|dataclass|(async)?contextmanager|cached_property)\b"
)


class PythonDefinition(SyntaxDefinition):
    @property
    def implicit(self) -> bool:
        autouse = any("autouse=True" in text_of(node).replace(" ", "") for node in self._decorators)
        return super().implicit or autouse

    @property
    def private(self) -> bool:
        return any(part[:1] == "_" and part[-2:] != "__" for part in self.name.split("."))

    @property
    def parameters(self) -> list[str]:
        names = (re.split("[:=]", text_of(node))[0].strip() for node in self._parameters)
        return [name for name in names if name.isidentifier() and name not in _RECEIVERS]

    @cached_property
    def needs(self) -> Needs:
        needs = super().needs
        own = set(self.parameters) - needs.members
        return replace(needs, names=needs.names - own)

    @property
    def signature(self) -> str:
        name = self.short_name
        if self._body is None:
            annotation = text_of(self._node.named_children[0].child_by_field_name("type"))
            return f"{name}: {annotation}" if annotation else name
        decorators = filter(_SIGNATURE_DECORATOR.match, map(text_of, self._decorators))
        if self.kind in ("class", "suite"):
            head = f"class {name}{text_of(self._undecorated.child_by_field_name('superclasses'))}"
        else:
            keyword = "async def" if self._undecorated.children[0].type == "async" else "def"
            head = f"{keyword} {name}({', '.join(map(text_of, self._parameters))})"
            if result := field_text(self._undecorated, "return_type"):
                head += f" -> {result}"
        one_line = " ".join(" ".join([*decorators, head]).split())
        return re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", one_line)

    @property
    def doc(self) -> str:
        node = self._docstring
        return inspect.cleandoc(string_value(node).replace(HOLE, "")) if node else ""

    @property
    def _undecorated(self) -> Node:
        return self._node.child_by_field_name("definition") or self._node

    @property
    def _body(self) -> Node | None:
        return self._undecorated.child_by_field_name("body")

    @property
    def _decorators(self) -> list[Node]:
        return [node for node in self._node.children if node.type == "decorator"]

    @property
    def _parameters(self) -> list[Node]:
        parameters = self._undecorated.child_by_field_name("parameters")
        nodes = parameters.named_children if parameters else []
        return [node for node in nodes if node.type != "comment"]

    @property
    def _docstring(self) -> Node | None:
        first = self._body.named_children[0] if self._body and self._body.named_children else None
        if first and first.type == "expression_statement" and first.children[0].type in STRINGS:
            return first.children[0]
        return None

    @cached_property
    def _content(self) -> list[Node]:
        """The nodes that say what it does: not its name, its docstring or a class's members."""
        if self._body is None:
            return [self._node]
        if self.kind in ("class", "suite"):
            parents = self._undecorated.child_by_field_name("superclasses")
            return self._decorators + ([parents] if parents else [])
        defaults = (node.child_by_field_name("value") for node in self._parameters)
        statements = self._body.named_children[1 if self._docstring else 0 :]
        return self._decorators + [node for node in defaults if node] + statements

    @cached_property
    def _used_texts(self) -> dict[str, list[str]]:
        texts = super()._used_texts
        # A case names its fixtures by its parameters.
        return texts | {"name": texts.get("name", []) + self.parameters}

    def _literal_values(self, strings: Sequence[Node]) -> Iterator[str]:
        whole = (
            node for node in strings if node.parent and node.parent.type != "concatenated_string"
        )
        return map(with_holes, whole)

    def _tokens(self) -> Iterator[object]:
        yield self.parameters
        for node in self._content:
            yield from _tokens(node)


def _tokens(root: Node) -> Iterator[str]:
    """Yields the tree in prefix order, without what a formatter changes."""
    pending: list[Node | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif node.type in _FORMATTING:
            continue
        elif node.type in STRINGS:
            holes = (part for part in _descendants(node) if part.type == "interpolation")
            is_bytes = re.match(r"[rR]?[bB]", text_of(node)) is not None
            yield repr((is_bytes, string_value(node)))
            pending.extend(holes)
        elif node.type == "parenthesized_expression":
            pending.extend(reversed(node.children))
        elif node.child_count:
            yield _EQUIVALENT.get(node.type, node.type)
            pending.extend(["end", *reversed(node.children)])
        else:
            yield text_of(node).lower() if node.type in ("integer", "float") else text_of(node)


def _descendants(string: Node) -> Iterator[Node]:
    for child in string.children:
        yield from child.children if child.type == "string" else [child]
