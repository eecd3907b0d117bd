"""Giving a file's test modules the imports that its real version has, and a submission lacks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from snowpr.languages.code import Span, Splice
from snowpr.languages.syntax import text_of

_STANDARD = ("std::", "core::")
_PRELUDE = {"Result", "Option", "Ok", "Err", "Box", "Vec", "String", "assert_eq", "assert_ne"}
_BINDERS = {"let", "mut", "fn", "struct", "enum", "trait", "type", "const", "static", "mod", "|"}


class Import(NamedTuple):
    path: str
    name: str
    """What it binds, or `*`."""
    conditions: str = ""

    @property
    def from_below(self) -> str:
        """As a module inside its own writes it."""
        path = re.sub(r"^self::|^(?=super::)", "super::", self.path)
        alias = "" if path.rpartition("::")[2] == self.name else f" as {self.name}"
        return f"{self.conditions}#[allow(unused_imports)] use {path}{alias};\n"


def carried(ours: Node, theirs: Node, tests: Sequence[Span]) -> Iterator[Splice]:
    """They go inside each of `tests` that takes all from its parent, so production is as it was.

    None may break what would build without it.
    """
    own, real = [*_imports(ours)], [*_imports(theirs)]
    given, has_other_glob = _bound(ours), any(x.name == "*" and x not in real for x in own)
    for node in (x for x in ours.children if any(y.holds(Span(*x.byte_range)) for y in tests)):
        body = node.child_by_field_name("body")
        globs = [one.path for one in _imports(body) if one.name == "*"] if body else []
        if node.type != "mod_item" or not body or "super::*" not in globs:
            continue
        needed = set() if has_other_glob else _free_names(body) - given
        lines = []
        for one in (one for one in real if one not in own):
            if one.path.startswith(_STANDARD):
                # A trait is used without being named. Only the standard ones are sure to exist.
                lines.append(one if one.name in (*needed, "*") else one._replace(name="_"))
            elif one.name in needed - _PRELUDE and not globs[1:]:
                lines.append(one)
        end = body.end_byte - 1
        yield Splice(Span(end, end), "".join(one.from_below for one in lines).encode())


def _free_names(body: Node) -> set[str]:
    """The types, paths, functions and macros that it uses and does not declare."""
    tokens, declared, pending = [], set[str](), [body]
    while pending:
        if (node := pending.pop()).type == "use_declaration":
            declared |= set(re.findall(r"\w+", text_of(node)))
        elif node.children and not node.is_extra:
            pending += reversed(node.children)
        elif not node.is_extra:
            tokens.append(node)
    used = set()
    for before, node, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        name, lead = text_of(node), text_of(before)
        if lead in _BINDERS:
            declared.add(name)
        elif node.type in ("identifier", "type_identifier") and lead not in (".", "::"):
            used |= {name} if name[0].isupper() or text_of(after) in ("::", "(", "!") else set()
    return used - declared


def _bound(holder: Node) -> set[str]:
    defined = (text_of(one.child_by_field_name("name")) for one in holder.named_children)
    return {*defined, *(one.name for one in _imports(holder))} - {"*", "_"}


def _imports(holder: Node) -> Iterator[Import]:
    conditions = ""
    for node in (one for one in holder.named_children if not one.is_extra):
        if node.type == "use_declaration" and (tree := node.child_by_field_name("argument")):
            yield from (Import(*one, conditions) for one in _leaves(tree, ""))
        is_attribute, text = node.type == "attribute_item", text_of(node)
        conditions = conditions + text * text.startswith("#[cfg(") if is_attribute else ""


def _leaves(node: Node, prefix: str) -> Iterator[tuple[str, str]]:
    if node.type == "scoped_use_list":
        prefix += f"{text_of(node.child_by_field_name('path'))}::"
        node = node.named_children[-1]
    if node.type == "use_list":
        for inner in (one for one in node.named_children if not one.is_extra):
            yield from _leaves(inner, prefix)
        return
    alias = text_of(node.child_by_field_name("alias"))
    path = prefix + text_of(node.child_by_field_name("path") if alias else node)
    path = path.removesuffix("::self")
    yield path, alias or path.rpartition("::")[2]
