"""A tree-sitter grammar with the queries from its folder under mining/."""

from dataclasses import dataclass

import tree_sitter
from tree_sitter import Node, Parser, Query, QueryCursor, QueryError

from snowpr.errors import InputError
from snowpr.home.data import Data


@dataclass(frozen=True)
class Grammar:
    language: tree_sitter.Language
    definitions: Query
    uses: Query
    literals: Query

    @classmethod
    def load(cls, compiled: object, folder: str, data: Data) -> "Grammar":
        language = tree_sitter.Language(compiled)

        def query(name: str) -> Query:
            path = f"mining/{folder}/{name}.scm"
            try:
                return Query(language, data.text(path))
            except QueryError as error:
                message = f"{data.path(path)} is not a valid query: {error}."
                raise InputError(message, "Correct it there.") from error

        return cls(language, query("definitions"), query("uses"), query("literals"))

    def parse(self, source: bytes) -> Node:
        # A parser cannot be shared between threads, and a new one costs little.
        return Parser(self.language).parse(source).root_node


def captures(query: Query, node: Node) -> dict[str, list[Node]]:
    return QueryCursor(query).captures(node)


def matches_at(query: Query, node: Node) -> list[dict[str, list[Node]]]:
    """The matches that start at this node. Not looking inside it is what makes mining fast."""
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(0)
    return [found for _, found in cursor.matches(node)]


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
