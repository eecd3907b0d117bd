"""A language that is all in its folder under mining/: conventions, and four queries.

definitions.scm is matched against each member of a file, a class or a scope. Its captures:

- `@case`, `@suite`, `@class`, `@function`, `@value` or `@import` on the member, with its `@name`,
  and where it has them its `@body`, its `@initial` value and the `@owner` that it is declared for;
- `@case.X`, which counts only inside a class that is captured as `@suite.X`;
- `@implicit` on what takes effect without being named, such as a set-up method;
- `@scope` on what only holds more members, in itself or in its `@body`;
- `@mark` on an attribute that belongs to the next member, and `@mark.case` if that makes it a case.

uses.scm captures each `@name`, `@attribute`, `@keyword`, `@parameter`, `@field`, `@subcase` and
imported `@module`. literals.scm captures each `@literal`. code.scm captures what is `@idle`,
such as a comment or an import, and each `@condition` and `@statement` that a mutant may alter.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Node, QueryCursor, Tree

from snowpr.languages import Definition, Excerpts, Kind
from snowpr.languages.code import Code, Span
from snowpr.languages.conventions import Conventions, Dialect
from snowpr.languages.definition import Syntax, SyntaxDefinition, unquote
from snowpr.languages.outline import Outliner
from snowpr.languages.syntax import Captures, captures, load_grammar, text_of
from snowpr.storage.data import Data

_KINDS: tuple[Kind, ...] = ("case", "suite", "class", "function", "value", "import")
_DEEPEST = 50
_EXPECTED = re.compile(rb"(?i)\w*(expect|want)\w*\s*:?=[\s(]")
_ASSERTS = re.compile(rb"(?i)^(assert|expect_|to(Be|Contain|Match)$)|equal")
_JUNIT_OPERANDS = {
    **dict.fromkeys((b"assertTrue", b"assertFalse", b"assertNull", b"assertNotNull"), 1),
    **dict.fromkeys((b"assertEquals", b"assertNotEquals", b"assertArrayEquals", b"assertSame"), 2),
}


class Scope(NamedTuple):
    owner: str = ""
    suites: frozenset[str] = frozenset()
    """The suite captures of its class."""
    depth: int = 0


class QueriedLanguage:
    definition_class: type[SyntaxDefinition] = SyntaxDefinition

    def __init__(
        self,
        folder: str,
        dialect: Dialect,
        conventions: Conventions,
        data: Data,
        read: Callable[[str], str],
    ) -> None:
        """`read` gives the text of a file in the project, whose settings may add conventions."""
        self.name = dialect.name
        self.suffixes = dialect.suffixes
        self.conventions = conventions
        self._load = partial(load_grammar, dialect.grammar, folder, data)

    @property
    def test_paths(self) -> Sequence[str]:
        return self.conventions.tests

    @property
    def manifests(self) -> Sequence[str]:
        return self.conventions.manifests

    @cached_property
    def syntax(self) -> Syntax:
        """Loaded on first use, since most repositories have few of the languages."""
        return Syntax(self._load(), self.conventions)

    def definitions(self, source: bytes) -> Sequence[Definition]:
        return self.versions(b"", source)[1]

    def versions(self, old: bytes, new: bytes) -> tuple[Sequence[Definition], Sequence[Definition]]:
        grammar, reader = self.syntax.grammar, Reader(self)
        earlier = grammar.parse(old)
        return reader.read(earlier), reader.read(grammar.reparse(earlier, old, new))

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        return self._outliner.differing(old, new) if new and self._outliner else None

    @cached_property
    def _outliner(self) -> Outliner | None:
        return Outliner(self.conventions.braces) if self.conventions.braces else None

    def code(self, source: bytes) -> Code:
        grammar = self.syntax.grammar
        tree = grammar.parse(source)
        found = captures(grammar.code, tree.root_node) | captures(grammar.literals, tree.root_node)
        found["compared"] = list(filter(_is_compared, found.get("literal", [])))
        blocks = [(one.kind, block) for one in Reader(self).read(tree) if (block := one.block)]
        return Code(
            source,
            functions=[block for kind, block in blocks if kind in ("function", "case")],
            classes=[block for kind, block in blocks if kind in ("class", "suite")],
            spans={name: sorted({Span(*one.byte_range) for one in found[name]}) for name in found},
            edits=self.conventions.edits,
        )

    def module(self, path: str) -> str:
        inner = f"/{path}"
        for root in self.conventions.roots:
            if f"/{root}/" in inner:
                inner = inner.partition(f"/{root}/")[2]
                break
        return ".".join(PurePosixPath(inner.lstrip("/")).with_suffix("").parts)

    def imports(self, path: str, source: bytes) -> set[str]:
        grammar = self.syntax.grammar
        found = captures(grammar.uses, grammar.parse(source).root_node).get("module", [])
        return {self.imported(path, unquote(text_of(node))) for node in found}

    def imported(self, path: str, spelled: str) -> str:
        """The module that a file means by what its import says."""
        if spelled.startswith("."):
            spelled = posixpath.normpath(posixpath.join(posixpath.dirname(path), spelled))
        if "/" not in spelled and not spelled.endswith(self.suffixes):
            return spelled.replace("::", ".").removeprefix("crate.")
        return self.module(spelled if spelled.endswith(self.suffixes) else f"{spelled}.x")

    def kind(self, found: Captures, name: str, scope: Scope) -> Kind | None:
        if "mark.case" in found and "function" in found:
            return "case"
        if any(f"case{suite[len('suite') :]}" in found for suite in scope.suites):
            return "case"
        return next((kind for kind in _KINDS if kind in found), None)


def _is_compared(literal: Node) -> bool:
    """Whether a string is compared, given to an assertion, or named as what is expected."""
    parent = literal.parent
    while parent and parent.type in ("concatenated_string", "parenthesized_expression"):
        parent = parent.parent
    if parent is None or parent.parent is None or literal.type == "concatenated_string":
        return False
    if _EXPECTED.match((parent.text or b"")[: literal.start_byte - parent.start_byte]):
        return True
    if "argument" in parent.type or parent.type == "token_tree":
        callee = (parent.parent.text or b"")[: parent.start_byte - parent.parent.start_byte]
        name = callee.rpartition(b".")[2]
        return bool(_ASSERTS.search(name)) and literal != _junit_message(name, parent)
    return any(child.type in ("==", "===", "!=", "!==", "in") for child in parent.children)


def _junit_message(name: bytes, arguments: Node) -> Node | None:
    """The argument that only explains a failure: JUnit 4 takes it first, and JUnit 5 last."""
    given = [one for one in arguments.named_children if not one.is_extra]
    is_java = arguments.parent is not None and arguments.parent.type == "method_invocation"
    if not is_java or len(given) - 1 != _JUNIT_OPERANDS.get(name):
        return None
    last = given[-1]
    is_last = last.type == "lambda_expression" or (last.text or b"").startswith(b'"')
    return last if is_last else given[0]


class Reader:
    """Reads versions of one file. A member that stands unchanged in the next is not read again."""

    def __init__(self, language: QueriedLanguage) -> None:
        self._language = language
        self._syntax = language.syntax
        self._cursor = QueryCursor(self._syntax.grammar.definitions)
        # Not looking inside the members is what makes mining fast.
        self._cursor.set_max_start_depth(0)
        self._seen: dict[tuple[Scope, bytes], list[SyntaxDefinition]] = {}

    def read(self, tree: Tree) -> list[SyntaxDefinition]:
        return list(self._members(tree.root_node, Scope()))

    def _members(self, parent: Node, scope: Scope) -> Iterator[SyntaxDefinition]:
        if scope.depth > _DEEPEST:
            return
        marks: list[Captures] = []
        for node in parent.named_children:
            text = node.text or b""
            if not marks and (known := self._seen.get((scope, text))):
                yield from known
                continue
            matches = [found for _, found in self._cursor.matches(node)]
            if any("mark" in found for found in matches):
                marks += matches
            elif marks and not node.is_extra:
                yield from self._member(node, text, matches, marks, scope)
                marks = []
            elif matches or node.is_error:
                self._seen[scope, text] = list(self._member(node, text, matches, [], scope))
                yield from self._seen[scope, text]

    def _member(
        self, node: Node, text: bytes, matches: list[Captures], marks: list[Captures], scope: Scope
    ) -> Iterator[SyntaxDefinition]:
        shared: Captures = {"whole": [node]}
        if marks:
            attributes = list(
                dict.fromkeys(one for found in marks for one in found.get("mark", []))
            )
            shared = {key: nodes for found in marks for key, nodes in found.items()}
            shared["whole"] = [*attributes, node]
            text = b"\n".join(one.text or b"" for one in shared["whole"])
        # Several patterns may match one member, and one member may define several names.
        named: dict[int, Captures] = {}
        for found in matches:
            if "name" in found:
                named.setdefault(found["name"][0].start_byte, dict(shared)).update(found)
        if not named:
            scopes = [found for found in matches if "scope" in found]
            for inside in [one.get("body", [node])[0] for one in scopes] or [node][: node.is_error]:
                yield from self._members(inside, Scope(scope.owner, scope.suites, scope.depth + 1))
        for found in named.values():
            name = text_of(found["name"][0])
            name = name if name.isidentifier() else unquote(name)
            if (kind := self._language.kind(found, name, scope)) is None:
                continue
            owner = text_of(found["owner"][0]) if "owner" in found else scope.owner
            definition = self._language.definition_class(
                self._syntax, found, owner, name, kind, text
            )
            yield definition
            if kind in ("class", "suite") and "body" in found:
                suites = frozenset(key for key in (*found, kind) if key.startswith("suite"))
                inner = Scope(definition.name, suites, scope.depth + 1)
                yield from self._members(found["body"][0], inner)
            elif "scope" in found:
                yield from self._members(found["body"][0], scope._replace(depth=scope.depth + 1))
