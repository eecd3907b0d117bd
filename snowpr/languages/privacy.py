"""Tells which names are private in each language, and where a file mentions one."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from tree_sitter import Node

from snowpr.languages import Definition, FileEdit
from snowpr.languages.code import Span, blanked
from snowpr.languages.cpp import Cpp, MacroDefinition
from snowpr.languages.definition import SyntaxDefinition
from snowpr.languages.queried import QueriedLanguage
from snowpr.languages.rust import Rust
from snowpr.languages.syntax import field_text, text_of
from snowpr.languages.usage import import_name

# Libraries and wire formats prescribe these, so no solution is free to choose another.
_PRESCRIBED = re.compile(
    r"_(asdict|replace|make|fields|field_defaults|meta|id|rev|links|embedded|source|index|type"
    r"|score|csrf|method|app|document|layout|error|read|write|writev|transform|flush|final|destroy)"
)
_ASSIGNED = re.compile(rb"\.(_\w+)\s*(?::[^=\n]+)?=(?![=>])")
_WRITTEN_KEY = re.compile(
    rb"""["'](_\w+)["'](?:\]\s*=(?!=)|\s*:\s)|\b(?:setdefault|set|put|insert)\(\s*["'](_\w+)["']"""
    rb"|[{,]\s*(_\w+)\s*[:=](?![=:])"
)
_INTERNAL_NAMESPACE = re.compile(r"(?i)(^|::|_)(details?|internal|impl)($|::|_)")
_BINDERS = re.compile(
    r"(parameter|field|let|short_var)_declaration|(formal_|required_)?parameter|var_spec"
    r"|variable_declarator|init_declarator|declaration|range_clause"
)
_BOUND_FIELDS = ("name", "pattern", "left", "declarator")
_FAMILIES = {"typescript": "javascript", "c": "cpp"}
_RUST_TYPE = re.compile(rb"\b(?!Self::)([A-Z]\w*)::\Z")

NameKind = Literal["new", "module", "changed"]


@dataclass(frozen=True)
class PrivateName:
    """A private name that a fix introduces, or whose definition it changes."""

    word: str
    kind: NameKind
    path: str
    """The file of the fix that defines it."""
    family: str
    owner: str = ""


@dataclass
class PlacedMacro(MacroDefinition):
    """A C++ case, which has no syntax node, with its place in the file."""

    span: Span


def is_underscored(word: str) -> bool:
    """Whether a name is private by its underscore. `__eq__`, `_missing_` and `_asdict` are not."""
    return bool(re.fullmatch(r"_{1,2}[^\W_](\w*[^\W_])?", word)) and not _PRESCRIBED.fullmatch(word)


def span_of(definition: SyntaxDefinition) -> Span:
    if isinstance(definition, PlacedMacro):
        return definition.span
    nodes = definition.captured["whole"]
    return Span(nodes[0].start_byte, nodes[-1].end_byte)


class ChangedFile:
    """A file as a change leaves it, with the base's version of it."""

    def __init__(self, edit: FileEdit, is_test: bool) -> None:
        self.path, self.old, self.source, self.is_test = edit.path, edit.old, edit.new, is_test
        self.language = edit.language if isinstance(edit.language, QueriedLanguage) else None
        name = self.language.name if self.language else ""
        self.family = _FAMILIES.get(name, name)

    @cached_property
    def before(self) -> "ChangedFile":
        return ChangedFile(FileEdit(self.path, self.old, self.old, self.language), self.is_test)

    @cached_property
    def definitions(self) -> list[SyntaxDefinition]:
        if isinstance(self.language, Cpp):
            found = _in_place(self.language, self.source)
        else:
            found = self.language.definitions(self.source) if self.language else ()
        return [definition for definition in found if isinstance(definition, SyntaxDefinition)]

    def in_tests(self, span: Span) -> bool:
        return self.is_test or any(tests.holds(span) for tests in self._inline_tests)

    @cached_property
    def private_definitions(self) -> list[SyntaxDefinition]:
        return [
            definition
            for definition in self.definitions
            if definition.kind not in ("import", "case") and not self.in_tests(span_of(definition))
            if not definition.implicit and _is_private(definition, self.family)
        ]

    @cached_property
    def private_attributes(self) -> set[str]:
        """The underscored attributes that it assigns, and parameters that it declares."""
        if self.family not in ("python", "javascript"):
            return set()
        words = {word.decode() for word in _ASSIGNED.findall(self.source)}
        words.update(word for definition in self.definitions for word in definition.parameters)
        return set(filter(is_underscored, words))

    @cached_property
    def private_keys(self) -> set[str]:
        """The underscored keys that it writes. One that it only reads is someone else's."""
        keys = (b"".join(groups).decode() for groups in _WRITTEN_KEY.findall(self.source))
        return set(filter(is_underscored, keys)) if self.language else set()

    def private_names(self) -> Iterator[PrivateName]:
        """Yields the private definitions, attributes and modules that are new or changed."""
        old = {definition.name for definition in self.before.definitions}
        shapes = {
            (definition.name, definition.shape) for definition in self.before.private_definitions
        }
        for definition in self.private_definitions:
            if self.family == "java" and definition.private:
                # Only reflection can reach it.
                continue
            if definition.name not in old:
                yield self.named(word_of(definition), "new", definition.owner)
            elif is_copyable(definition) and (definition.name, definition.shape) not in shapes:
                yield self.named(word_of(definition), "changed", definition.owner)
        for word in sorted(self.private_attributes):
            if not _pattern(word).search(self.old):
                yield self.named(word, "new")

    def named(self, word: str, kind: NameKind, owner: str = "") -> PrivateName:
        return PrivateName(word, kind, self.path, self.family, owner.rpartition(".")[2])

    def mentions(self, name: PrivateName) -> list[Span]:
        """Returns where it uses the name. A new name can stand only on a line that is new."""
        is_marked = name.word.startswith("_")
        is_near = name.family != "go" or _folder(name.path) == _folder(self.path)
        if not (is_marked or (self.family == name.family and is_near)):
            return []
        spans = (Span(*match.span()) for match in _pattern(name.word).finditer(self.source))
        return [
            span
            for span in spans
            if name.kind == "changed" or self.is_new(span)
            if self._is_use(span, is_marked) and not self._is_of_other_type(span, name)
        ]

    def is_new(self, span: Span) -> bool:
        """Whether the span reaches into a line that the base's version of the file lacks."""
        lines = self.whole_lines(span).of(self.source).splitlines()
        return any(line.strip() not in self._old_lines for line in lines)

    def is_code(self, span: Span) -> bool:
        """Whether the span is outside all comments and docstrings."""
        return not any(
            "comment" in node.type
            or (node.type == "expression_statement" and node.children[0].type == "string")
            for node in self._around(span)
        )

    def whole_lines(self, span: Span) -> Span:
        end = self.source.find(b"\n", span.end - 1) + 1
        return Span(self.source.rfind(b"\n", 0, span.start) + 1, end or len(self.source))

    def enclosing(self, span: Span) -> list[SyntaxDefinition]:
        """Returns the innermost definitions around a span. One statement may define several."""
        around = [item for item in self.definitions if span_of(item).holds(span)]
        start = max((span_of(item).start for item in around), default=0)
        return [item for item in around if span_of(item).start == start]

    def _is_use(self, span: Span, is_marked: bool) -> bool:
        """An underscored name counts in a string too, as a key or the argument of `getattr`."""
        if not self.language:
            return True
        if not self.is_code(span):
            return False
        leaf = next(self._around(span))
        if not (is_marked or "identifier" in leaf.type or leaf.type == "preproc_arg"):
            return False
        if not self.in_tests(span):
            return True
        return not any(self._is_own(leaf, definition) for definition in self.enclosing(span))

    def _is_of_other_type(self, span: Span, name: PrivateName) -> bool:
        """Whether it is the `new` of `Vec::new`, say, and not that of the name's own type."""
        path = _RUST_TYPE.search(self.source, self.whole_lines(span).start, span.start)
        return bool(self.family == "rust" and path and path[1].decode() != name.owner)

    def _is_own(self, leaf: Node, definition: SyntaxDefinition) -> bool:
        """Whether a word in a test is only the test's title, or a variable or field of its own."""
        titles = (Span(*node.byte_range) for node in definition.captured.get("name", []))
        if definition.kind != "import" and any(t.holds(Span(*leaf.byte_range)) for t in titles):
            return True
        if definition.kind not in ("case", "function") or "identifier" not in leaf.type:
            return False
        is_member = self.source[: leaf.start_byte].endswith((b".", b"->", b"::"))
        own = (
            item
            for item in self.definitions
            if item.kind != "import" and item.short_name == text_of(leaf)
        )
        if not is_member and any(self.in_tests(span_of(item)) for item in own):
            return True
        matches = _pattern(text_of(leaf)).finditer(self.source, *span_of(definition))
        binders = {_binder(next(self._around(Span(*match.span())))) for match in matches} - {""}
        return "field_declaration" in binders or (bool(binders) and not is_member)

    def _around(self, span: Span) -> Iterator[Node]:
        return _ancestors(self._root.descendant_for_byte_range(*span) if self._root else None)

    @cached_property
    def _root(self) -> Node | None:
        return self.language.syntax.grammar.parse(self.source).root_node if self.language else None

    @cached_property
    def _old_lines(self) -> set[bytes]:
        return {line.strip() for line in self.old.splitlines()}

    @cached_property
    def _inline_tests(self) -> list[Span]:
        return self.language.test_spans(self.source) if isinstance(self.language, Rust) else []


def word_of(definition: Definition) -> str:
    return definition.short_name.rpartition("::")[2]


def is_copyable(definition: Definition) -> bool:
    """Whether it is a function or a constant, of which an older copy can stand beside it."""
    return definition.kind == "function" or (definition.kind == "value" and not definition.owner)


def private_modules(path: str) -> list[str]:
    """Returns the underscored folders and modules on the way to a file, the outermost first."""
    return [*filter(is_underscored, (*PurePosixPath(path).parent.parts, import_name(path)))]


def _in_place(language: Cpp, source: bytes) -> Sequence[Definition]:
    """Reads C++ so that offsets hold. Its own reader takes the cases out before it parses."""
    macros, end = [], 0
    for macro in language.definitions(source):
        if isinstance(macro, MacroDefinition):
            start = source.index(macro.text, end)
            end = start + len(macro.text)
            own = {field.name: getattr(macro, field.name) for field in fields(macro)}
            macros.append(PlacedMacro(**own, span=Span(start, end)))
    rest = blanked(source, (macro.span for macro in macros))
    return [*QueriedLanguage.versions(language, b"", rest)[1], *macros]


def _is_private(definition: SyntaxDefinition, family: str) -> bool:
    word, around = word_of(definition), [*_ancestors(definition.captured["whole"][-1])]
    if not word.isidentifier() or word in ("_", "main"):
        return False
    if family == "python":
        return is_underscored(word)
    if family == "javascript":
        heads = [around[0], *(node for node in around[1:3] if node.type == "export_statement")]
        is_tagged = any(
            re.match(r"(?s)/\*.*@internal\b", text_of(head.prev_sibling)) for head in heads
        )
        return is_underscored(word) or is_tagged or definition.signature.startswith("private ")
    if family == "java":
        # What an interface declares, and an enum's constants, are public without the keyword.
        is_open = around[0].type == "enum_constant" or around[1].type == "interface_body"
        return not (is_open or re.search(r"\b(public|protected)\b", definition.signature))
    if family == "rust":
        # So are an enum's variants with their fields, and the methods of a trait.
        return definition.private and not any(
            node.type == "enum_variant" or node.child_by_field_name("trait")
            for node in around
        ) and not any(node.type == "trait_item" for node in around[1:])  # fmt: skip
    if family == "cpp":
        spaces = (field_text(node, "name") for node in around if "namespace_def" in node.type)
        return any(map(_INTERNAL_NAMESPACE.search, spaces)) or _is_private_member(around[0])
    return definition.private


def _is_private_member(member: Node) -> bool:
    """Whether a member of a C++ class is in its private section, which only friends can reach."""
    node: Node | None = member
    while node and node.type != "access_specifier":
        node = node.prev_sibling
    holder = member.parent.parent if member.parent else None
    return text_of(node) == "private" if node else bool(holder and holder.type == "class_specifier")


def _binder(leaf: Node) -> str:
    """Returns the type of the declaration that binds this identifier, or "" if none does."""
    node = leaf.parent if leaf.parent and leaf.parent.type == "expression_list" else leaf
    if (parent := node.parent) and _BINDERS.fullmatch(parent.type):
        bound = (part for field in _BOUND_FIELDS for part in parent.children_by_field_name(field))
        return parent.type if node in bound else ""
    return ""


def _ancestors(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def _pattern(word: str) -> re.Pattern[bytes]:
    """From outside its class, Python's `__name` is spelled `_Class__name`."""
    start = b"" if word.startswith("__") else rb"(?<![\w$])"
    return re.compile(start + re.escape(word.encode()) + rb"(?![\w$])")


def _folder(path: str) -> str:
    return posixpath.dirname(path)
