"""A tree-sitter grammar with the queries from its folder under mining/."""

from dataclasses import dataclass
from functools import cache, cached_property
from pkgutil import resolve_name

import tree_sitter
from tree_sitter import Node, Parser, Query, QueryCursor, QueryError, Tree

from snowpr.errors import InputError
from snowpr.storage.data import DataFiles

Captures = dict[str, list[Node]]


@dataclass(frozen=True)
class Grammar:
    language: tree_sitter.Language
    definitions: Query
    uses: Query
    literals: Query
    code: Query

    @cached_property
    def use_captures(self) -> set[str | None]:
        """The names of the captures in its uses.scm."""
        return set(map(self.uses.capture_name, range(self.uses.capture_count)))

    def parse(self, source: bytes) -> Tree:
        # A parser cannot be shared between threads, and a new one costs little.
        return Parser(self.language).parse(source)

    def reparse(self, earlier: Tree, old: bytes, new: bytes) -> Tree:
        """Parses `new` incrementally, since most changes touch a small part of the file.

        Finding the edited cases of 100 changes of click took 1.5 s of CPU time with it, and 2.1 s
        without.
        """
        if not old or earlier.root_node.has_error:
            return self.parse(new)
        start = _common_prefix(old, new)
        tail = _common_prefix(old[start:][::-1], new[start:][::-1])
        old_end, new_end = len(old) - tail, len(new) - tail
        edited = earlier.copy()
        points = _point(old, start), _point(old, old_end), _point(new, new_end)
        edited.edit(start, old_end, new_end, *points)
        tree = Parser(self.language).parse(new, edited)
        # How a parser recovers from an error depends on where it started.
        return self.parse(new) if tree.root_node.has_error else tree


@cache
def load_grammar(function: str, folder: str, data: DataFiles) -> Grammar:
    try:
        language = tree_sitter.Language(resolve_name(function)())
    except (ImportError, AttributeError, ValueError) as error:
        place = data.path(f"mining/{folder}/language.toml")
        message = f"{place} names the grammar {function}, which cannot be loaded: {error}."
        raise InputError(message, "Install its package beside SnowPR.") from error

    def query(name: str) -> Query:
        path = f"mining/{folder}/{name}.scm"
        try:
            return Query(language, data.text(path))
        except QueryError as error:
            message = f"{data.path(path)} is not a valid query: {error}."
            raise InputError(message, "Correct it there.") from error

    return Grammar(language, query("definitions"), query("uses"), query("literals"), query("code"))


def captures(query: Query, node: Node) -> Captures:
    return QueryCursor(query).captures(node)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: Node, field: str) -> str:
    return text_of(node.child_by_field_name(field))


def _common_prefix(old: bytes, new: bytes) -> int:
    """Returns the common prefix's length. Bisecting with slices is far faster than a byte loop."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1
