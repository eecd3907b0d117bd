"""Giving a file's test modules the imports that its real version has, and a submission lacks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from snowpr.languages.code import Span, Splice
from snowpr.languages.syntax import text_of

_STANDARD = ("std::", "core::", "alloc::")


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
    """They go inside each of `tests` that takes all from its parent, so production is as it was."""
    own, real = [*_imports(ours)], [*_imports(theirs)]
    lacking = [one for one in real if one not in own]
    given, has_other_glob = _bound(ours), any(x.name == "*" and x not in real for x in own)
    for node in (x for x in ours.children if any(y.holds(Span(*x.byte_range)) for y in tests)):
        body = node.child_by_field_name("body")
        if node.type != "mod_item" or not body or Import("super::*", "*") not in _imports(body):
            continue
        words, taken = set(re.findall(r"\w+", text_of(body))), _bound(body)
        lines = (
            one.from_below
            for one in lacking
            if one.name not in taken
            # A trait is used without being named. Only the standard ones are sure to exist.
            if one.path.startswith(_STANDARD) or (one.name in words - given and not has_other_glob)
        )
        yield Splice(Span(body.end_byte - 1, body.end_byte - 1), "".join(lines).encode())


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
