"""Finds and renames names in Go, Rust, Java and C++, where tests share a scope with the code."""

import posixpath
import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from tree_sitter import Node

from snowpr.languages.code import Span, Splice, spliced
from snowpr.languages.queried import QueriedLanguage
from snowpr.languages.syntax import field_text, text_of

Member = tuple[str, str]
"""A type, and one of its fields or methods."""

_NAMES = ("identifier", "type_identifier", "package_identifier", "namespace_identifier")
_FIELDS = ("field_identifier", "shorthand_field_identifier")
_CONTAINERS = re.compile(
    r"(type|var|const|template)_declaration|var_spec_list|namespace_definition|declaration_list"
    r"|linkage_specification|preproc_(if|else|elif)\w*|ERROR"
)
_TYPES = re.compile(r"(struct|enum|trait)_item|(class|struct|enum)_specifier")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc")
_PACKAGE_CLAUSES = ("package_clause", "package_declaration")
_NO_CLASH = {"", "_", "init", "main"}
_GO_PACKAGE = re.compile(r"(?:go-)?([\w-]+)(?:\.v\d+|/v\d+|\.go)?$")


class FileNames:
    """The names that one version of a file declares, imports and uses."""

    def __init__(self, path: str, source: bytes, language: QueriedLanguage) -> None:
        self.path, self.source, self.language = path, source, language
        self._root = language.syntax.grammar.parse(source).root_node

    @cached_property
    def package(self) -> str:
        clauses = (node for node in self._root.children if node.type in _PACKAGE_CLAUSES)
        return next((text_of(node.named_children[-1]) for node in clauses), "")

    @cached_property
    def declared(self) -> set[str]:
        """The names that are declared at the top of the file, or in a namespace."""
        return _names_of(self._top_level)

    @cached_property
    def defined(self) -> set[str]:
        """The declared names, without C++'s forward declarations."""
        return _names_of(node for node in self._top_level if not _is_forward_declaration(node))

    @property
    def is_header(self) -> bool:
        return self.path.endswith(_HEADERS)

    @cached_property
    def shared(self) -> set[str]:
        """The names that can clash with another file's. In C++, `static` keeps a name private."""
        if self.language.name not in ("c", "cpp") or self.is_header:
            return self.declared
        return _names_of(node for node in self._top_level if not _is_internal(node))

    @cached_property
    def imported(self) -> dict[str, Node]:
        """Each name that a Go or Rust import binds for the whole file, with what binds it."""
        bindings: dict[str, Node] = {}
        for top in self._root.children:
            if top.type == "use_declaration":
                leaves = (node for node in _leaves(top) if _binds(node))
                bindings |= {text_of(node): node for node in leaves}
            elif top.type == "import_declaration":
                for spec in (node for node in _nodes(top) if node.type == "import_spec"):
                    path = _GO_PACKAGE.search(field_text(spec, "path")[1:-1])
                    alias = field_text(spec, "name")
                    bindings[alias or (path[1] if path else "")] = spec
        return {name: node for name, node in bindings.items() if name not in (*_NO_CLASH, ".")}

    @cached_property
    def members(self) -> set[Member]:
        """Go's fields and methods, and the functions of Rust's inherent impls."""
        members = set()
        for node in _nodes(self._root, skip="block"):
            if node.type == "method_declaration" and self.language.name == "go":
                members.add((_type_in(node, "receiver"), field_text(node, "name")))
            elif node.type == "type_spec":
                fields = (
                    text_of(leaf) for leaf in _leaves(node) if leaf.type == "field_identifier"
                )
                members |= {(_type_in(node, "name"), name) for name in fields}
            elif node.type == "impl_item" and not node.child_by_field_name("trait"):
                items = node.named_children[-1].named_children
                members |= {
                    (_type_in(node, "type"), name) for item in items for name in _declared_by(item)
                }
        return members

    @cached_property
    def types(self) -> set[str]:
        """The types that it defines, at any depth."""
        types = (node for node in _nodes(self._root) if _TYPES.fullmatch(node.type))
        return {field_text(node, "name") for node in types if not _is_forward_declaration(node)}

    @cached_property
    def unrenamable(self) -> set[str]:
        """The heads of Rust's trait impls and of C++'s free operators, which cannot be renamed."""
        impls = (node for node in _nodes(self._root) if node.type == "impl_item")
        trait_impls = (node for node in impls if node.child_by_field_name("trait"))
        functions = (node for node in self._top_level if node.type == "function_definition")
        operators = (node for node in functions if re.search(r"(?<!:)\boperator\W", _head(node)))
        return set(map(_head, (*trait_impls, *operators)))

    @cached_property
    def used(self) -> set[str]:
        """The names that are used without a qualifier, unlike the `name` in `x.name`."""
        return {text_of(node) for node in _leaves(self._root) if self._is_top_level(node, set())}

    @cached_property
    def qualifiers(self) -> set[str]:
        """The words that may qualify a name that this file declares."""
        folder, name = posixpath.split(self.path)
        namespaces = (node for node in self._top_level if node.type == "namespace_definition")
        named = (field_text(node, "name") for node in namespaces)
        qualifiers = {part for name in named for part in name.split("::")}
        qualifiers.add(self.package.rpartition(".")[2])
        if self.language.name == "rust":
            modules = (posixpath.basename(folder), name.removesuffix(".rs"))
            qualifiers |= {"crate", "self", "super", *modules}
        return qualifiers - {""}

    def renamed(self, old: str, new: str, qualifiers: set[str]) -> bytes:
        """Returns the source with a top-level name replaced. Fields and methods keep theirs."""
        splices, binder = [], self.imported.get(old)
        for node in _leaves(self._root):
            text, span = text_of(node), Span(*node.byte_range)
            if node.type in ("string_content", "preproc_arg") and old in text:
                # A Rust format string and the body of a macro hold names too.
                is_macro = node.type == "preproc_arg"
                pattern = rf"(?<![.>\w]){old}\b" if is_macro else rf"(?<=\{{){old}(?=[:}}])"
                if is_macro or self.language.name == "rust":
                    splices.append(Splice(span, re.sub(pattern, new, text).encode()))
            elif text == old and self._is_top_level(node, qualifiers):
                is_short = node.parent and node.parent.type == "shorthand_field_initializer"
                splices.append(Splice(span, (f"{old}: {new}" if is_short else new).encode()))
        if binder and (span := Span(*binder.byte_range)) not in (splice.span for splice in splices):
            if binder.type != "import_spec":
                splices.append(Splice(span, f"{old} as {new}".encode()))
            elif not binder.child_by_field_name("name"):
                splices.append(Splice(span, f"{new} {text_of(binder)}".encode()))
        return spliced(self.source, splices)

    def with_member_renamed(self, old: str, new: str, known: Container[bytes]) -> bytes:
        """Returns the source with a field or a method renamed, except on the `known` lines."""
        lines = self.source.split(b"\n")
        uses = (
            node
            for node in _leaves(self._root)
            if text_of(node) == old and lines[node.start_point.row] not in known
            if node.type in _FIELDS or (node.type in _NAMES and not self._is_top_level(node, set()))
        )
        return spliced(self.source, (Splice(Span(*use.byte_range), new.encode()) for use in uses))

    @cached_property
    def _top_level(self) -> list[Node]:
        nodes, pending = [], [self._root]
        while pending:
            nodes += (children := pending.pop().named_children)
            pending += [node for node in children if _CONTAINERS.fullmatch(node.type)]
        return nodes

    def _is_top_level(self, node: Node, qualifiers: set[str]) -> bool:
        """Returns whether a token refers to a top-level name, and not to a field or a method."""
        parent = node.parent
        if parent is None or parent.type in ("package_clause", "preproc_include"):
            return False
        if (separator := _previous_token(node)) and separator.type in (".", "::"):
            if separator.type == "." and not self.package:
                return False
            is_global = separator.prev_sibling is None and self.language.name != "rust"
            return is_global or text_of(_previous_token(separator)) in qualifiers
        if node.type not in _NAMES:
            return False
        if use := _enclosing(node, "use_declaration"):
            return parent.type == "use_as_clause" or _first_word(use) in qualifiers
        if parent.type == "function_item" and node == parent.child_by_field_name("name"):
            holder = parent.parent.parent if parent.parent else None
            return not (holder and holder.type in ("impl_item", "trait_item"))
        return not _is_key(node)


def _nodes(root: Node, skip: str = "") -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if node.type != skip:
            pending += reversed(node.children)


def _leaves(root: Node) -> Iterator[Node]:
    return (node for node in _nodes(root) if not node.child_count)


def _previous_token(node: Node) -> Node | None:
    while not node.prev_sibling and node.parent:
        node = node.parent
    previous = node.prev_sibling
    while previous and previous.child_count:
        previous = previous.children[-1]
    return previous


def _enclosing(node: Node, kind: str) -> Node | None:
    while node.parent and node.type != kind:
        node = node.parent
    return node if node.type == kind else None


def _head(node: Node) -> str:
    return " ".join(text_of(node).partition("{")[0].split())


def _first_word(use: Node) -> str:
    return re.split(r"\W", field_text(use, "argument"))[0]


def _type_in(node: Node, field: str) -> str:
    leaves = _leaves(node.child_by_field_name(field) or node)
    return next((text_of(leaf) for leaf in leaves if leaf.type == "type_identifier"), "")


def _names_of(nodes: Iterable[Node]) -> set[str]:
    return {name for node in nodes for name in _declared_by(node)} - _NO_CLASH


def _declared_by(node: Node) -> Iterator[str]:
    if node.type in ("method_declaration", "namespace_definition") or "preproc_if" in node.type:
        return
    if node.type == "mod_item" and node.child_by_field_name("body") is None:
        # Such a module's name is also that of a file, so it cannot be renamed.
        return
    for name in (*node.children_by_field_name("name"), *node.children_by_field_name("declarator")):
        while inner := name.child_by_field_name("declarator"):
            name = inner
        if name.type == "reference_declarator":
            yield from _declared_by(name.named_children[-1])
        elif name.type in _NAMES:
            yield text_of(name)


def _is_forward_declaration(node: Node) -> bool:
    if node.type in ("class_specifier", "struct_specifier"):
        return node.child_by_field_name("body") is None
    kinds = {part.type for part in _nodes(node)} if node.type == "declaration" else set()
    return bool(kinds & {"extern", "function_declarator"}) and "init_declarator" not in kinds


def _is_internal(node: Node) -> bool:
    if re.match(rb"(static|const|constexpr|using|typedef|#\s*define)\b", node.text or b""):
        return True
    namespace = _enclosing(node, "namespace_definition")
    return bool(namespace and not namespace.child_by_field_name("name"))


def _binds(node: Node) -> bool:
    """Returns whether a word of a Rust `use` is the name that it binds."""
    if node.type != "identifier":
        return False
    while not node.next_sibling and node.parent:
        node = node.parent
    return text_of(node.next_sibling) in (",", "}", ";")


def _is_key(node: Node) -> bool:
    """Returns whether a token is a field's name in a Go literal, or a Rust one in a macro."""
    if node.parent and node.parent.type == "token_tree":
        return text_of(node.next_sibling) == ":" and text_of(node.prev_sibling) in ("{", ",")
    if not (node.parent and text_of(node.parent.next_sibling) == ":"):
        return False
    pair = node.parent.parent
    if not (pair and pair.type == "keyed_element" and pair.parent and pair.parent.parent):
        return False
    return not field_text(pair.parent.parent, "type").startswith(("map[", "["))
