"""Gives a file's test modules the imports that the real fix has, and a submission lacks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from snowpr.languages.code import Span, Splice
from snowpr.languages.syntax import field_text, text_of

_STANDARD = ("std::", "core::")
_PRELUDE = {"Result", "Option", "Ok", "Err", "Box", "Vec", "String", "assert_eq", "assert_ne"}
_BINDERS = {"let", "mut", "fn", "struct", "enum", "trait", "type", "const", "static", "mod", "|"}


class Import(NamedTuple):
    path: str
    name: str
    """What it binds, or `*`."""
    conditions: str = ""

    @property
    def in_child_module(self) -> str:
        """The `use` line that imports the same from a child module."""
        path = re.sub(r"^self::|^(?=super::)", "super::", self.path)
        alias = "" if path.rpartition("::")[2] == self.name else f" as {self.name}"
        return f"{self.conditions}#[allow(unused_imports)] use {path}{alias};\n"


def missing_imports(submitted: Node, reference: Node, tests: Sequence[Span]) -> Iterator[Splice]:
    """Yields the edits that add the imports to each of `tests` that has `use super::*`.

    They go inside the test modules, so the production code stays as it was. No added import may
    break what would build without it.
    """
    submitted_uses, reference_uses = [*_imports(submitted)], [*_imports(reference)]
    bound = _bound_names(submitted)
    has_other_glob = any(use.name == "*" and use not in reference_uses for use in submitted_uses)
    for node in submitted.children:
        if not any(test.holds(Span(*node.byte_range)) for test in tests):
            continue
        body = node.child_by_field_name("body")
        globs = [use.path for use in _imports(body) if use.name == "*"] if body else []
        if node.type != "mod_item" or not body or "super::*" not in globs:
            continue
        needed = set() if has_other_glob else _free_names(body) - bound
        added = []
        for use in (use for use in reference_uses if use not in submitted_uses):
            if use.path.startswith(_STANDARD):
                # A trait is used without being named. Only the standard ones are sure to exist.
                added.append(use if use.name in (*needed, "*") else use._replace(name="_"))
            elif use.name in needed - _PRELUDE and not globs[1:]:
                added.append(use)
        end = body.end_byte - 1
        yield Splice(Span(end, end), "".join(use.in_child_module for use in added).encode())


def _free_names(body: Node) -> set[str]:
    """Returns the types, paths, functions and macros that a module uses and does not declare."""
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
        name, previous = text_of(node), text_of(before)
        if previous in _BINDERS:
            declared.add(name)
        elif node.type in ("identifier", "type_identifier") and previous not in (".", "::"):
            used |= {name} if name[0].isupper() or text_of(after) in ("::", "(", "!") else set()
    return used - declared


def _bound_names(module: Node) -> set[str]:
    defined = (field_text(item, "name") for item in module.named_children)
    return {*defined, *(use.name for use in _imports(module))} - {"*", "_"}


def _imports(module: Node) -> Iterator[Import]:
    conditions = ""
    for node in (child for child in module.named_children if not child.is_extra):
        if node.type == "use_declaration" and (tree := node.child_by_field_name("argument")):
            yield from (Import(*leaf, conditions) for leaf in _leaves(tree, ""))
        if node.type != "attribute_item":
            conditions = ""
        elif text_of(node).startswith("#[cfg("):
            conditions += text_of(node)


def _leaves(node: Node, prefix: str) -> Iterator[tuple[str, str]]:
    if node.type == "scoped_use_list":
        prefix += f"{text_of(node.child_by_field_name('path'))}::"
        node = node.named_children[-1]
    if node.type == "use_list":
        for inner in (child for child in node.named_children if not child.is_extra):
            yield from _leaves(inner, prefix)
        return
    alias = field_text(node, "alias")
    path = prefix + text_of(node.child_by_field_name("path") if alias else node)
    path = path.removesuffix("::self")
    yield path, alias or path.rpartition("::")[2]
