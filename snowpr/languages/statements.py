"""Reads the statements of a case, in any language: which of them assert, and what they name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tree_sitter import Node

from snowpr.languages.definition import unquote
from snowpr.languages.syntax import text_of

_BLOCKS = ("block", "statement_block", "compound_statement")
_STRINGS = re.compile(r"(\w+_)?string(_literal)?|text_block")
_SCALARS = re.compile(
    r"\w*(int|integer|float|number|point|char|boolean)(_literal)?|true|false|none"
)
# How a statement begins that only checks something, in each test framework.
_ASSERTION = (
    r"(?:await |return )?(?:(?:self|t|s|suite|Assert|Assertions|Truth|\w+(?=\.assert_))\.)?"
    r"(?:assert\b|(?:debug_|prop_)?assert\w+[(!.]|require\.|fail\(|pytest\.(?:raises|fail)\("
    r"|(?:[Ee]xpect|[Cc]heck|[Vv]erify|Assert)(?![a-z])\w*[.(!]|(?:EXPECT|ASSERT|REQUIRE|CHECK)\w*\()"
    r"|(?:[tbfsc]|tb|tt)\.(?:Error|Fatal|Fail|Equal|is\(|deepEqual|equal|throws)"
    r"|with (?:pytest\.|self\.)?(?:raises|warns|deprecated_call|assert)"
)
_HAS_NO_EFFECT = re.compile(
    r"(?i:assert|expect|check|require)\w*|(to|is|has)[A-Z_]\w*|(Error|Fatal)f?|NoError|\w*[Ee]qual\w*"
    r"|len|str|repr|type|isinstance|raises|size|String|[Cc]ontains|(starts|ends)with|getvalue"
)
_FUNCTION = re.compile(r"\b(def \w+|func|function ?\w*)\(|=>|\) -> ")
_BINDS = re.compile("assignment|(?<!field_)(?<!parameter_)declarat|definition|var_spec|as_pattern$")
_ASSERTS = re.compile(rf"(?:^|[{{;]|=>|(?<=[)\w]): |= (?=assertThrows)) *(?:{_ASSERTION})", re.M)


@dataclass(frozen=True)
class Statement:
    """One statement of a case, or a line that gives a parameter its value."""

    text: str
    """Without its comments and its indentation."""
    lines: range = range(0)
    """Its line numbers in the file."""
    literals: tuple[str, ...] = ()
    """The values of its strings, numbers and booleans, but not of a failure's own message."""
    locals: frozenset[str] = frozenset()
    """The names that it binds."""
    role: Literal["body", "parameter", "fixture"] = "body"

    @classmethod
    def of(cls, node: Node, first_line: int = 1) -> "Statement":
        text, start, end = shown(node), node.start_point.row, node.end_point.row
        lines = range(first_line + start, first_line + end + 1)
        return cls(text, lines, literals(node), frozenset(_bound(node)))

    @property
    def asserts(self) -> bool:
        return bool(_ASSERTS.search(self.text.expandtabs()))

    @property
    def is_callback(self) -> bool:
        """Whether its assertions are in a function that it defines or passes on."""
        first = _ASSERTS.search(self.text.expandtabs())
        return bool(first and _FUNCTION.search(self.text.expandtabs()[: first.start() + 2]))

    @cached_property
    def words(self) -> frozenset[str]:
        """The names in it that are no attribute of another."""
        return frozenset(re.findall(r"(?<!\w)(?<![^.]\.)[A-Za-z_]\w*", self._code))

    @property
    def calls(self) -> frozenset[str]:
        """The functions that it calls, but for those that only assert or look."""
        called = re.findall(r"(?<!def )\b(\w+)!?\(", self._code)
        return frozenset(name for name in called if not _HAS_NO_EFFECT.fullmatch(name))

    @property
    def _code(self) -> str:
        code = re.sub(r"""(?<!f)("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')""", '""', self.text)
        return re.sub(r"\b(?:self|this)(?:\.|->)", "", code)


def descendants(node: Node) -> Iterator[Node]:
    """Yields a node and all below it in the order of the source, but nothing inside a string."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if not is_string(node):
            pending += reversed(node.named_children)


def children(node: Node | None) -> list[Node]:
    """Returns a node's named children, without comments."""
    return [child for child in node.named_children if "comment" not in child.type] if node else []


def is_string(node: Node) -> bool:
    return bool(_STRINGS.fullmatch(node.type)) and node.type != "concatenated_string"


def literals(node: Node) -> tuple[str, ...]:
    scalars = (
        part for part in descendants(node) if is_string(part) or _SCALARS.fullmatch(part.type)
    )
    return tuple(unquote(text_of(part)) for part in scalars if not _explains_a_failure(part))


def body_of(node: Node) -> list[Node]:
    """Returns the statements of the function that a node declares, or passes to a call."""
    for part in descendants(node):
        body = part.child_by_field_name("body")
        if body is None or part.type in ("literal_value", "composite_literal"):
            continue
        if body.type not in _BLOCKS:
            if part.type == "arrow_function":
                return [body]
            continue
        statements = children(body)
        if statements and statements[0].type == "statement_list":
            statements = children(statements[0])
        return [statement for statement in statements if not _is_docstring(statement)]
    return []


def shown(node: Node) -> str:
    """Returns a node's code without comments and indentation. Its strings stay as they are."""
    source, start, parts = node.text or b"", node.start_byte, []
    position, strings = 0, list[bytes]()
    for part in descendants(node):
        is_comment = "comment" in part.type or _is_docstring(part)
        if (is_comment or is_string(part)) and part.start_byte - start >= position:
            parts += [source[position : part.start_byte - start], b"" if is_comment else b"\0"]
            strings += [] if is_comment else [part.text or b""]
            position = part.end_byte - start
    first, *rest = b"".join([*parts, source[position:]]).splitlines() or [b""]
    rest = [line for line in rest if line.strip()]
    margin = min([node.start_point.column, *(len(line) - len(line.lstrip()) for line in rest)])
    code = b"\n".join(line.rstrip() for line in [first, *(line[margin:] for line in rest)])
    texts = iter(strings)
    return re.sub(b"\0", lambda _: next(texts, b""), code).decode(errors="replace")


def _is_docstring(node: Node) -> bool:
    inner = node.named_children if node.type == "expression_statement" else []
    return len(inner) == 1 and is_string(inner[0])


def _explains_a_failure(literal: Node) -> bool:
    """Whether a string is the message of Python's `assert`, of Go's `t.Errorf`, or the like."""
    parent = literal.parent
    if parent is None or parent.type == "assert_statement":
        return True
    return bool(parent.parent and re.match(r"\w+\.(Error|Fatal|fail)f?\(", text_of(parent.parent)))


def _bound(node: Node) -> Iterator[str]:
    """Yields the names that a statement assigns or defines."""
    for part in descendants(node):
        if _BINDS.search(part.type):
            fields = ("left", "name", "pattern", "declarator", "alias")
            target = next(filter(None, map(part.child_by_field_name, fields)), None)
            name = re.sub(r"^(self|this)\.", "", text_of(target).partition("=")[0])
            yield from re.findall(r"(?<![\w.])(?!mut\b)[A-Za-z]\w*", name.partition("[")[0] or name)
