"""A language that is defined wholly by its folder under mining/: conventions, and four queries.

definitions.scm is matched against each member of a file, a class or a scope. Its captures:

- `@case`, `@suite`, `@class`, `@function`, `@value` or `@import` on the member, with its `@name`,
  and where it has them its `@body`, its `@initial` value and the `@owner` that it is declared for;
- `@case.X`, which counts only inside a class that is captured as `@suite.X`;
- `@implicit` on what takes effect without being named, such as a set-up method;
- `@export` on what a statement of its own offers to other modules;
- `@scope` on what only holds more members, in itself or in its `@body`;
- `@mark` on an attribute that belongs to the next member, and `@mark.case` if that makes it a case.

uses.scm captures each `@name`, `@attribute`, `@keyword`, `@parameter`, `@field`, `@subcase` and
imported `@module`; each `@local` where it is declared, and each name that is `@free` of those; each
possible `@member` of a class, unless any name may be one; and the `@arguments` of calls.
literals.scm captures each `@literal`. code.scm captures what is `@idle`,
such as a comment or an import, and each `@condition` and `@statement` that a mutant may alter.
"""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Node, QueryCursor, Tree

from snowpr.languages import Definition, Excerpts, Kind
from snowpr.languages.code import Code, Span
from snowpr.languages.conventions import Conventions, Dialect
from snowpr.languages.definition import Syntax, SyntaxDefinition, unquote
from snowpr.languages.outline import BraceScanner
from snowpr.languages.roles import is_compared
from snowpr.languages.syntax import Captures, captures, load_grammar, text_of
from snowpr.storage.data import DataFiles

_KINDS: tuple[Kind, ...] = ("case", "suite", "class", "function", "value", "import")
_MAX_DEPTH = 50


class Scope(NamedTuple):
    """Where in a file a member stands."""

    owner: str = ""
    suites: frozenset[str] = frozenset()
    """The `@suite` captures of the enclosing class."""
    depth: int = 0


class QueriedLanguage:
    """A `Language` that tree-sitter queries drive. A `reader` in language.toml subclasses it."""

    definition_class: type[SyntaxDefinition] = SyntaxDefinition

    def __init__(
        self,
        folder: str,
        dialect: Dialect,
        conventions: Conventions,
        data: DataFiles,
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
        """Its grammar, loaded on first use, since most repositories have few of the languages."""
        return Syntax(self._load(), self.conventions)

    def definitions(self, source: bytes) -> Sequence[Definition]:
        return self.versions(b"", source)[1]

    def versions(self, old: bytes, new: bytes) -> tuple[Sequence[Definition], Sequence[Definition]]:
        grammar, reader = self.syntax.grammar, DefinitionReader(self)
        earlier = grammar.parse(old)
        return reader.read(earlier), reader.read(grammar.reparse(earlier, old, new))

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        return self._scanner.differing(old, new) if new and self._scanner else None

    @cached_property
    def _scanner(self) -> BraceScanner | None:
        return BraceScanner(self.conventions.braces) if self.conventions.braces else None

    def code(self, source: bytes) -> Code:
        grammar = self.syntax.grammar
        tree = grammar.parse(source)
        nodes = captures(grammar.code, tree.root_node) | captures(grammar.literals, tree.root_node)
        nodes["compared"] = list(filter(is_compared, nodes.get("literal", [])))
        members = DefinitionReader(self).read(tree)
        blocks = [(member.kind, block) for member in members if (block := member.block)]
        return Code(
            source,
            functions=[block for kind, block in blocks if kind in ("function", "case")],
            classes=[block for kind, block in blocks if kind in ("class", "suite")],
            spans={
                name: sorted({Span(*node.byte_range) for node in nodes[name]}) for name in nodes
            },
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
        nodes = captures(grammar.uses, grammar.parse(source).root_node).get("module", [])
        return {self._resolve_import(path, unquote(text_of(node))) for node in nodes}

    def _resolve_import(self, path: str, target: str) -> str:
        """Returns the module that an import of `target` means in the file at `path`."""
        if target.startswith("."):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        if "/" not in target and not target.endswith(self.suffixes):
            return target.replace("::", ".").removeprefix("crate.")
        return self.module(target if target.endswith(self.suffixes) else f"{target}.x")

    def kind(self, captured: Captures, name: str, scope: Scope) -> Kind | None:
        if "mark.case" in captured and "function" in captured:
            return "case"
        if any(f"case{suite[len('suite') :]}" in captured for suite in scope.suites):
            return "case"
        return next((kind for kind in _KINDS if kind in captured), None)


class DefinitionReader:
    """Reads the definitions in versions of one file. An unchanged member is read only once."""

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
        if scope.depth > _MAX_DEPTH:
            return
        marks: list[Captures] = []
        for node in parent.named_children:
            text = node.text or b""
            if not marks and (known := self._seen.get((scope, text))):
                yield from known
                continue
            matches = [match for _, match in self._cursor.matches(node)]
            if any("mark" in match for match in matches):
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
            attributes = dict.fromkeys(mark for match in marks for mark in match.get("mark", []))
            shared = {key: nodes for match in marks for key, nodes in match.items()}
            shared["whole"] = [*attributes, node]
            text = b"\n".join(part.text or b"" for part in shared["whole"])
        # Several patterns may match one member, and one member may define several names.
        named: dict[int, Captures] = {}
        for match in matches:
            if "name" in match:
                named.setdefault(match["name"][0].start_byte, dict(shared)).update(match)
        if not named:
            bodies = [match.get("body", [node])[0] for match in matches if "scope" in match]
            for inside in bodies or ([node] if node.is_error else []):
                yield from self._members(inside, Scope(scope.owner, scope.suites, scope.depth + 1))
        for match in named.values():
            name = text_of(match["name"][0])
            name = name if name.isidentifier() else unquote(name)
            if (kind := self._language.kind(match, name, scope)) is None:
                continue
            owner = text_of(match["owner"][0]) if "owner" in match else scope.owner
            definition = self._language.definition_class(
                self._syntax, match, owner, name, kind, text
            )
            yield definition
            if kind in ("class", "suite") and "body" in match:
                suites = frozenset(key for key in (*match, kind) if key.startswith("suite"))
                inner = Scope(definition.name, suites, scope.depth + 1)
                yield from self._members(match["body"][0], inner)
            elif "scope" in match:
                yield from self._members(match["body"][0], scope._replace(depth=scope.depth + 1))
