"""Queries on the syntax tree of SQL, such as `Merge When Delete`.

The tree is sqlglot's, since tree-sitter's grammar fails on everyday upserts.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

import sqlglot
from sqlglot import exp

MAX_STATEMENT_LENGTH = 30_000
_MAX_NODES = 20_000
_DIALECTS = ("duckdb", "snowflake", "sqlite", "bigquery", "postgres", "spark", "mysql", "tsql")
_STEP = re.compile(r"\s*(\w+)(?:\[(\w+)(?:=([^\]]+))?\])?\s*")
_STATEMENT = re.compile(r"(?:--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|\"[^\"]*\"|[^;])++", re.S)
_COMMENT_OR_TAG = re.compile(
    r"('[^']*')|--[^\n]*|/\*.*?\*/|\{#.*?#\}|\{%.*?%\}|\{\{\s*config\(.*?\}\}", re.S
)
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}|\$?\{[^{}:]*\}|%\(\w+\)s|%[sd]\b|<[a-z_]+>", re.S)
_VERB = re.compile(
    r"[\s(]*(select|with|insert|replace|update|delete|merge|create|alter|drop|truncate|copy"
    r"|begin|start|commit|rollback|grant|revoke)\b",
    re.I,
)

# It would warn of each statement that it does not know.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Step:
    """One word of a query: a type of node, perhaps with a condition, as in `Join[side=left]`."""

    node_type: type[exp.Expr]
    key: str | None
    value: re.Pattern[str] | None

    def matches(self, node: exp.Expr) -> bool:
        if not isinstance(node, self.node_type) or self.key is None:
            return isinstance(node, self.node_type)
        argument = node.name if self.key == "name" else node.args.get(self.key)
        return bool(argument and (self.value is None or self.value.search(str(argument))))


@cache
def compile_query(query: str) -> Sequence[Step]:
    if _STEP.sub("", query) or not query.strip():
        raise ValueError(
            "a query is kinds of node, each inside the last, as in `Merge When Delete`"
        )
    node_types = {
        name: value
        for name, value in vars(exp).items()
        if isinstance(value, type) and issubclass(value, exp.Expr)
    }
    steps = []
    for name, key, value in _STEP.findall(query):
        if name not in node_types:
            nearest = get_close_matches(name.title(), node_types, 1, 0)[0]
            raise ValueError(f"SQL has no node `{name}`. The nearest is `{nearest}`")
        if key not in ("", "name", *(keys := node_types[name].arg_types)):
            raise ValueError(f"`{name}` has no `{key}`. It has {', '.join(['name', *keys])}")
        steps.append(
            Step(node_types[name], key or None, re.compile(value, re.I) if value else None)
        )
    return steps


def any_match(steps: Sequence[Step], nodes: Sequence[exp.Expr]) -> bool:
    """Returns whether a node matches the last step, inside nodes that match the earlier ones."""

    def is_inside(node: exp.Expr | None, outer: Sequence[Step]) -> bool:
        while node and outer:
            outer = outer[:-1] if outer[-1].matches(node) else outer
            node = node.parent
        return not outer

    return any(is_inside(node.parent, steps[:-1]) for node in filter(steps[-1].matches, nodes))


def statements(text: str) -> Iterator[tuple[str, list[exp.Expr]]]:
    """Yields each statement that some dialect can parse, with its nodes.

    Comments and template tags are removed first, and placeholders become a plain name.
    """
    for statement in (
        part for part in _STATEMENT.findall(text) if len(part) <= MAX_STATEMENT_LENGTH
    ):
        plain = _PLACEHOLDER.sub("x", _COMMENT_OR_TAG.sub(r"\1 ", statement))
        for dialect in _DIALECTS if _VERB.match(plain) else ():
            if tree := _parse(plain, dialect):
                yield " ".join(plain.split()), [*tree.walk()]
                break


def _parse(statement: str, dialect: str) -> exp.Expr | None:
    # sqlglot backtracks without bound on some nestings, and raises any exception on odd calls.
    with suppress(Exception):
        tree = sqlglot.parse_one(statement, dialect, max_nodes=min(20 * len(statement), _MAX_NODES))
        return None if isinstance(tree, exp.Command) else tree
    return None
