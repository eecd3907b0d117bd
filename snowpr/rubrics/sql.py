"""Queries on the syntax tree of SQL, such as `Merge When Delete`.

It is sqlglot's tree, since tree-sitter's grammar fails on everyday upserts.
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

LONGEST_STATEMENT = 30_000
_MOST_NODES = 20_000
_DIALECTS = ("duckdb", "snowflake", "sqlite", "bigquery", "postgres", "spark", "mysql", "tsql")
_STEP = re.compile(r"\s*(\w+)(?:\[(\w+)(?:=([^\]]+))?\])?\s*")
_STATEMENT = re.compile(r"(?:--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|\"[^\"]*\"|[^;])++", re.S)
_IDLE = re.compile(r"('[^']*')|--[^\n]*|/\*.*?\*/|\{#.*?#\}|\{%.*?%\}|\{\{\s*config\(.*?\}\}", re.S)
_BLANK = re.compile(r"\{\{.*?\}\}|\$?\{[^{}:]*\}|%\(\w+\)s|%[sd]\b|<[a-z_]+>", re.S)
_VERB = re.compile(
    r"[\s(]*(select|with|insert|replace|update|delete|merge|create|alter|drop|truncate|copy"
    r"|begin|start|commit|rollback|grant|revoke)\b",
    re.I,
)

# It would warn of each statement that it does not know.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Step:
    kind: type[exp.Expr]
    key: str | None
    value: re.Pattern[str] | None

    def fits(self, node: exp.Expr) -> bool:
        if not isinstance(node, self.kind) or self.key is None:
            return isinstance(node, self.kind)
        found = node.name if self.key == "name" else node.args.get(self.key)
        return bool(found and (self.value is None or self.value.search(str(found))))


@cache
def compiled(query: str) -> Sequence[Step]:
    if _STEP.sub("", query) or not query.strip():
        raise ValueError(
            "a query is kinds of node, each inside the last, as in `Merge When Delete`"
        )
    kinds = {x: y for x, y in vars(exp).items() if isinstance(y, type) and issubclass(y, exp.Expr)}
    steps = []
    for name, key, value in _STEP.findall(query):
        if name not in kinds:
            near = get_close_matches(name.title(), kinds, 1, 0)[0]
            raise ValueError(f"SQL has no node `{name}`. The nearest is `{near}`")
        if key not in ("", "name", *(keys := kinds[name].arg_types)):
            raise ValueError(f"`{name}` has no `{key}`. It has {', '.join(['name', *keys])}")
        steps.append(Step(kinds[name], key or None, re.compile(value, re.I) if value else None))
    return steps


def matches(steps: Sequence[Step], nodes: Sequence[exp.Expr]) -> bool:
    """Whether one of the nodes fits the last step, inside others that fit those before it."""

    def is_inside(node: exp.Expr | None, outer: Sequence[Step]) -> bool:
        while node and outer:
            outer = outer[:-1] if outer[-1].fits(node) else outer
            node = node.parent
        return not outer

    return any(is_inside(one.parent, steps[:-1]) for one in filter(steps[-1].fits, nodes))


def statements(text: str) -> Iterator[tuple[str, list[exp.Expr]]]:
    """Those that some dialect can parse, each with its nodes. Templates are blanked first."""
    for found in (one for one in _STATEMENT.findall(text) if len(one) <= LONGEST_STATEMENT):
        plain = _BLANK.sub("x", _IDLE.sub(r"\1 ", found))
        for dialect in _DIALECTS if _VERB.match(plain) else ():
            if tree := _parsed(plain, dialect):
                yield " ".join(plain.split()), [*tree.walk()]
                break


def _parsed(statement: str, dialect: str) -> exp.Expr | None:
    # It backtracks without bound on some nestings, and raises all kinds on odd calls.
    with suppress(Exception):
        tree = sqlglot.parse_one(
            statement, dialect, max_nodes=min(20 * len(statement), _MOST_NODES)
        )
        return None if isinstance(tree, exp.Command) else tree
    return None
