"""The names in Go, Rust, Java and C++ files, where tests and production code share a scope."""

import posixpath
import re
from collections.abc import Container, Iterator
from functools import cached_property

from tree_sitter import Node

from snowpr.languages.code import Span, Splice, spliced
from snowpr.languages.queried import QueriedLanguage
from snowpr.languages.syntax import text_of

Member = tuple[str, str]
"""A type, and one of its fields or methods."""

_NAMES = ("identifier", "type_identifier", "package_identifier", "namespace_identifier")
_FIELDS = ("field_identifier", "shorthand_field_identifier")
_HOLDERS = re.compile(
    r"(type|var|const|template)_declaration|var_spec_list|namespace_definition|declaration_list"
    r"|linkage_specification|preproc_(if|else|elif)\w*|ERROR"
)
_TYPES = re.compile(r"(struct|enum|trait)_item|(class|struct|enum)_specifier")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc")
_NO_CLASH = {"", "_", "init", "main"}
_GO_PACKAGE = re.compile(r"(?:go-)?([\w-]+)(?:\.v\d+|/v\d+|\.go)?$")


class Names:
    """Those of one version of a file."""

    def __init__(self, path: str, source: bytes, language: QueriedLanguage) -> None:
        self.path, self.source, self.language = path, source, language
        self._root = language.syntax.grammar.parse(source).root_node

    @cached_property
    def package(self) -> str:
        found = (
            x for x in self._root.children if x.type in ("package_clause", "package_declaration")
        )
        return next((text_of(node.named_children[-1]) for node in found), "")

    @cached_property
    def declared(self) -> set[str]:
        """At the top of the file, or in a namespace."""
        return {name for node in self._top for name in _declared_by(node)} - _NO_CLASH

    @cached_property
    def defined(self) -> set[str]:
        """Without what C++ only announces here, and defines elsewhere."""
        own = (node for node in self._top if not _is_announcement(node))
        return {name for node in own for name in _declared_by(node)} - _NO_CLASH

    @property
    def is_header(self) -> bool:
        return self.path.endswith(_HEADERS)

    @cached_property
    def shared(self) -> set[str]:
        """Those that other files can meet. In C++, `static` keeps a name to its own file."""
        if self.language.name not in ("c", "cpp") or self.is_header:
            return self.declared
        linked = (node for node in self._top if not _is_internal(node))
        return {name for node in linked for name in _declared_by(node)} - _NO_CLASH

    @cached_property
    def imported(self) -> dict[str, Node]:
        """Each name that a Go or Rust import binds for the whole file, with what binds it."""
        found: dict[str, Node] = {}
        for top in self._root.children:
            if top.type == "use_declaration":
                leaves = (node for node in _leaves(top) if _binds(node))
                found |= {text_of(node): node for node in leaves}
            elif top.type == "import_declaration":
                for spec in (node for node in _nodes(top) if node.type == "import_spec"):
                    path = _GO_PACKAGE.search(text_of(spec.child_by_field_name("path"))[1:-1])
                    alias = text_of(spec.child_by_field_name("name"))
                    found[alias or (path[1] if path else "")] = spec
        return {name: node for name, node in found.items() if name not in (*_NO_CLASH, ".")}

    @cached_property
    def members(self) -> set[Member]:
        """Go's fields and methods, and the functions of Rust's inherent impls."""
        found = set()
        for node in _nodes(self._root, skip="block"):
            if node.type == "method_declaration" and self.language.name == "go":
                found.add((_type_in(node, "receiver"), text_of(node.child_by_field_name("name"))))
            elif node.type == "type_spec":
                fields = (text_of(x) for x in _leaves(node) if x.type == "field_identifier")
                found |= {(_type_in(node, "name"), name) for name in fields}
            elif node.type == "impl_item" and not node.child_by_field_name("trait"):
                items = node.named_children[-1].named_children
                found |= {(_type_in(node, "type"), x) for item in items for x in _declared_by(item)}
        return found

    @cached_property
    def types(self) -> set[str]:
        """Those that it defines, at any depth."""
        found = (
            x for x in _nodes(self._root) if _TYPES.fullmatch(x.type) and not _is_announcement(x)
        )
        return {text_of(node.child_by_field_name("name")) for node in found}

    @cached_property
    def nameless(self) -> set[str]:
        """The heads of Rust's trait impls and of C++'s free operators, which cannot be renamed."""
        impls = (
            x
            for x in _nodes(self._root)
            if x.type == "impl_item" and x.child_by_field_name("trait")
        )
        functions = (node for node in self._top if node.type == "function_definition")
        operators = (x for x in functions if re.search(r"(?<!:)\boperator\W", _head(x)))
        return set(map(_head, (*impls, *operators)))

    @cached_property
    def used(self) -> set[str]:
        """The names that stand by themselves somewhere, as against `x.name`."""
        return {text_of(node) for node in _leaves(self._root) if self._is_free(node, set())}

    @cached_property
    def qualifiers(self) -> set[str]:
        """What may stand before the name of something that this file declares."""
        folder, name = posixpath.split(self.path)
        spaces = (x for x in self._top if x.type == "namespace_definition")
        named = (text_of(node.child_by_field_name("name")) for node in spaces)
        own = {self.package.rpartition(".")[2], *(x for name in named for x in name.split("::"))}
        if self.language.name == "rust":
            own |= {"crate", "self", "super", posixpath.basename(folder), name.removesuffix(".rs")}
        return own - {""}

    def renamed(self, old: str, new: str, qualifiers: set[str]) -> bytes:
        """With a new name for something at the top of a file. Fields and methods keep theirs."""
        splices, binder = [], self.imported.get(old)
        for node in _leaves(self._root):
            text, span = text_of(node), Span(*node.byte_range)
            if node.type in ("string_content", "preproc_arg") and old in text:
                # A Rust format string and the body of a macro hold names too.
                is_macro = node.type == "preproc_arg"
                pattern = rf"(?<![.>\w]){old}\b" if is_macro else rf"(?<=\{{){old}(?=[:}}])"
                if is_macro or self.language.name == "rust":
                    splices.append(Splice(span, re.sub(pattern, new, text).encode()))
            elif text == old and self._is_free(node, qualifiers):
                is_short = node.parent and node.parent.type == "shorthand_field_initializer"
                splices.append(Splice(span, (f"{old}: {new}" if is_short else new).encode()))
        if binder and (span := Span(*binder.byte_range)) not in (x.span for x in splices):
            if binder.type != "import_spec":
                splices.append(Splice(span, f"{old} as {new}".encode()))
            elif not binder.child_by_field_name("name"):
                splices.append(Splice(span, f"{new} {text_of(binder)}".encode()))
        return spliced(self.source, splices)

    def with_member(self, old: str, new: str, known: Container[bytes]) -> bytes:
        """With a new name for a field or a method, except on the `known` lines."""
        lines = self.source.split(b"\n")
        found = (
            node
            for node in _leaves(self._root)
            if text_of(node) == old and lines[node.start_point.row] not in known
            if node.type in _FIELDS or (node.type in _NAMES and not self._is_free(node, set()))
        )
        return spliced(self.source, (Splice(Span(*x.byte_range), new.encode()) for x in found))

    @cached_property
    def _top(self) -> list[Node]:
        found, pending = [], [self._root]
        while pending:
            found += (children := pending.pop().named_children)
            pending += [node for node in children if _HOLDERS.fullmatch(node.type)]
        return found

    def _is_free(self, node: Node, qualifiers: set[str]) -> bool:
        parent = node.parent
        if parent is None or parent.type in ("package_clause", "preproc_include"):
            return False
        if (joint := _before(node)) and joint.type in (".", "::"):
            if joint.type == "." and not self.package:
                return False
            is_global = joint.prev_sibling is None and self.language.name != "rust"
            return is_global or text_of(_before(joint)) in qualifiers
        if node.type not in _NAMES:
            return False
        if use := _above(node, "use_declaration"):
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


def _before(node: Node) -> Node | None:
    """The token before it."""
    while not node.prev_sibling and node.parent:
        node = node.parent
    found = node.prev_sibling
    while found and found.child_count:
        found = found.children[-1]
    return found


def _above(node: Node, kind: str) -> Node | None:
    while node.parent and node.type != kind:
        node = node.parent
    return node if node.type == kind else None


def _head(node: Node) -> str:
    return " ".join(text_of(node).partition("{")[0].split())


def _first_word(use: Node) -> str:
    return re.split(r"\W", text_of(use.child_by_field_name("argument")))[0]


def _type_in(node: Node, field: str) -> str:
    leaves = _leaves(node.child_by_field_name(field) or node)
    return next((text_of(leaf) for leaf in leaves if leaf.type == "type_identifier"), "")


def _declared_by(node: Node) -> Iterator[str]:
    if node.type in ("method_declaration", "namespace_definition") or "preproc_if" in node.type:
        return
    if node.type == "mod_item" and node.child_by_field_name("body") is None:
        # It is the name of a file too.
        return
    for name in (*node.children_by_field_name("name"), *node.children_by_field_name("declarator")):
        while inner := name.child_by_field_name("declarator"):
            name = inner
        if name.type == "reference_declarator":
            yield from _declared_by(name.named_children[-1])
        elif name.type in _NAMES:
            yield text_of(name)


def _is_announcement(node: Node) -> bool:
    if node.type in ("class_specifier", "struct_specifier"):
        return node.child_by_field_name("body") is None
    kinds = {part.type for part in _nodes(node)} if node.type == "declaration" else set()
    return bool(kinds & {"extern", "function_declarator"}) and "init_declarator" not in kinds


def _is_internal(node: Node) -> bool:
    if re.match(rb"(static|const|constexpr|using|typedef|#\s*define)\b", node.text or b""):
        return True
    space = _above(node, "namespace_definition")
    return bool(space and not space.child_by_field_name("name"))


def _binds(node: Node) -> bool:
    """Whether a word of a Rust `use` is the name that it gives."""
    if node.type != "identifier":
        return False
    while not node.next_sibling and node.parent:
        node = node.parent
    return text_of(node.next_sibling) in (",", "}", ";")


def _is_key(node: Node) -> bool:
    """Whether it names a field in a Go literal, or in a Rust literal inside a macro."""
    if node.parent and node.parent.type == "token_tree":
        return text_of(node.next_sibling) == ":" and text_of(node.prev_sibling) in ("{", ",")
    if not (node.parent and text_of(node.parent.next_sibling) == ":"):
        return False
    pair = node.parent.parent
    if not (pair and pair.type == "keyed_element" and pair.parent and pair.parent.parent):
        return False
    return not text_of(pair.parent.parent.child_by_field_name("type")).startswith(("map[", "["))
