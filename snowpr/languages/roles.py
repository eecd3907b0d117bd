"""Tells what part a name or a string plays, from its place in the syntax tree."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from snowpr.languages.code import Span
from snowpr.languages.syntax import Captures, text_of

_EXPECTED = re.compile(rb"(?i)\w*(expect|want)\w*\s*:?=[\s(]")
_ASSERTS = re.compile(rb"(?i)^(assert|expect_|to(Be|Contain|Match)$)|equal")
_JUNIT_OPERANDS = {
    **dict.fromkeys((b"assertTrue", b"assertFalse", b"assertNull", b"assertNotNull"), 1),
    **dict.fromkeys((b"assertEquals", b"assertNotEquals", b"assertArrayEquals", b"assertSame"), 2),
}
_SEEKS = re.compile(
    r"(?i)assert|expect|want|equal|contain|match|regex|throw|raises|prefix|suffix|(start|end)s_?with"
)
_REPORTS = re.compile(
    r"[tb]\.(Error|Fatal|Log|Skip)f?|(\w+\.)?(x?fail|skip|skipTest)|assertWithMessage|panic!"
    r"|unreachable!|new AssertionError"
)
_COMPARISONS = ("==", "===", "!=", "!==", "in")
_LABELS = ("id", "ids", "reason")
_WRAPPERS = ("concatenated_string", "parenthesized_expression")
_SCOPE = re.compile(
    r"(function|class)_(definition|declaration|expression|item)|method_(definition|declaration)"
    r"|func_literal|lambda(_expression)?|arrow_function|closure_expression"
)


def free_names(captured: Captures) -> Iterator[Node]:
    """Yields the names that stand for something which the code does not declare itself."""
    bindings = defaultdict(list)
    for node in captured.get("local", []):
        bindings[node.text].append(node)
    members = {node for key in ("member", "attribute", "free") for node in captured.get(key, [])}
    for node in captured.get("name", []):
        declared = bindings.get(node.text, ())
        if (node in members and node not in declared) or not any(
            _binds(binding, node) for binding in declared
        ):
            yield node


def _binds(binding: Node, use: Node) -> bool:
    """Returns whether a use of a name means this declaration of it."""
    place, around = Span(*use.byte_range), list(_ancestors(binding))
    for parent in around[:2]:
        # In `let host = host()`, the second is still the outer one.
        value = parent.child_by_field_name("value") or parent.child_by_field_name("right")
        if value and binding.end_byte <= value.start_byte and Span(*value.byte_range).holds(place):
            return False
    # A function's own name belongs to the scope around it.
    scopes = (node for node in around if node.child_by_field_name("name") != binding)
    scope = next((node for node in scopes if _SCOPE.fullmatch(node.type)), around[-1])
    return not scope.type.startswith("class") and Span(*scope.byte_range).holds(place)


def calls(captured: Captures) -> Iterator[tuple[str, float]]:
    """Yields the name of what each call calls, and how many arguments it passes by position."""
    for arguments in captured.get("arguments", []):
        kinds = [node.type for node in arguments.named_children if not node.is_extra]
        count = sum(kind not in ("keyword_argument", "dictionary_splat") for kind in kinds)
        is_open = {"list_splat", "dictionary_splat", "spread_element"}.intersection(kinds)
        for name in re.findall(r"\w+", _before(arguments))[-1:]:
            yield name, math.inf if is_open else count


def is_label(literal: Node, subcases: Sequence[Node]) -> bool:
    """Returns whether a string only names a case or explains a failure, so that no code sees it."""
    node = _unwrapped(literal)
    if (parent := node.parent) is None:
        return False
    if literal in subcases:
        # A row that starts with a string may start with its input.
        is_keyed = parent.parent is not None and parent.parent.type == "keyed_element"
        return "argument" in parent.type or (is_keyed and " " in text_of(literal))
    if parent.type == "assert_statement":
        return node != parent.named_children[0]
    if parent.type == "keyword_argument":
        is_pytests = parent.parent and _before(parent.parent).startswith("pytest.")
        return bool(is_pytests) and text_of(parent.children[0]) in _LABELS
    if parent.type == "expression_statement":
        return True
    if "argument" not in parent.type and parent.type != "token_tree":
        return False
    callee = _before(parent)
    is_rusts_expect = literal.type == "string_literal" and callee.endswith(".expect")
    if is_rusts_expect or _REPORTS.fullmatch(callee):
        # Any further argument of `t.Errorf` repeats what the case expects.
        return node == parent.named_children[0]
    return node == _junit_message(callee.rpartition(".")[2].encode(), parent)


def is_sought(literal: Node) -> bool:
    """Returns whether a string is compared with, or given to something that looks for it."""
    node = _unwrapped(literal)
    if is_compared(literal) or is_operand(literal):
        return True
    if node.parent and node.parent.type in ("arguments", "argument_list", "token_tree"):
        node = node.parent
    # The function that it is given to, its keyword, or its key in a row.
    lead = next(filter(None, map(_before, (node, *_ancestors(node)))), "")
    return any(map(_SEEKS.search, re.findall(r"\w+", lead)[-1:]))


def is_operand(literal: Node) -> bool:
    """Returns whether a string is one side of a comparison."""
    parent = _unwrapped(literal).parent
    return parent is not None and any(child.type in _COMPARISONS for child in parent.children)


def is_compared(literal: Node) -> bool:
    """Returns whether a string is compared, given to an assertion, or named as what is expected."""
    parent = literal.parent
    while parent and parent.type in _WRAPPERS:
        parent = parent.parent
    if parent is None or parent.parent is None or literal.type == "concatenated_string":
        return False
    if _EXPECTED.match((parent.text or b"")[: literal.start_byte - parent.start_byte]):
        return True
    if "argument" in parent.type or parent.type == "token_tree":
        callee = (parent.parent.text or b"")[: parent.start_byte - parent.parent.start_byte]
        name = callee.rpartition(b".")[2]
        return bool(_ASSERTS.search(name)) and literal != _junit_message(name, parent)
    return is_operand(literal)


def _junit_message(name: bytes, arguments: Node) -> Node | None:
    """Returns the argument that explains a failure. JUnit 4 takes it first, and JUnit 5 last."""
    operands = [node for node in arguments.named_children if not node.is_extra]
    is_java = arguments.parent is not None and arguments.parent.type == "method_invocation"
    if not is_java or len(operands) - 1 != _JUNIT_OPERANDS.get(name):
        return None
    last = operands[-1]
    is_last = last.type == "lambda_expression" or (last.text or b"").startswith(b'"')
    return last if is_last else operands[0]


def _unwrapped(literal: Node) -> Node:
    while literal.parent and literal.parent.type in _WRAPPERS:
        literal = literal.parent
    return literal


def _before(node: Node) -> str:
    """Returns the text of its parent up to a node: for arguments, that is what is called."""
    parent = node.parent or node
    return (parent.text or b"")[: node.start_byte - parent.start_byte].decode(errors="replace")


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node
