"""The `warehouse` fixture, through which hidden assertions read what a submission built."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

Row = dict[str, Any]


@dataclass(frozen=True)
class Model:
    """How a model is built, and what it is built from."""

    materialized: str
    refs: frozenset[str]
    sources: frozenset[str]
    """Each as `schema.table`."""
    macros: frozenset[str]
    """The macros that it calls, directly or through others."""
    upstream: frozenset[str]
    """The models and sources that it comes from, at any distance."""


class Warehouse:
    """The models after one build, beside source tables that no build has touched."""

    def __init__(self, stage: str = "first") -> None:
        self._stage, self._work = stage, Path(os.environ["SNOWPR_WAREHOUSE"])

    @cached_property
    def again(self) -> Warehouse:
        """The warehouse after a second build."""
        return Warehouse("again")

    @cached_property
    def later(self) -> Warehouse:
        """The warehouse after warehouse/later.sql and a third build."""
        return Warehouse("later")

    def rows(self, name: str) -> list[Row]:
        """Returns the rows of a model, or of a source table given as `schema.table`."""
        return self.query(f"select * from {self._relation(name)}")

    def columns(self, name: str) -> dict[str, str]:
        """Returns each column with its type, in order."""
        described = self.query(f"describe {self._relation(name)}")
        return {column["column_name"].lower(): column["column_type"] for column in described}

    def query(self, sql: str, *parameters: object) -> list[Row]:
        """Runs SQL, in which a model goes by its bare name. Column names come in lower case."""
        cursor = self._connection.execute(sql, parameters)
        names = [column[0].lower() for column in cursor.description]
        return [dict(zip(names, row)) for row in cursor.fetchall()]

    def model(self, name: str) -> Model:
        facts, waiting = self._facts(name), [name]
        upstream: set[str] = set()
        while waiting:
            node = self._graph[waiting.pop()]
            waiting += [ref for ref in node["refs"] if ref not in upstream and ref in self._graph]
            upstream.update(node["refs"], node["sources"])
        refs, sources, macros = (frozenset(facts[key]) for key in ("refs", "sources", "macros"))
        return Model(facts["materialized"], refs, sources, macros, frozenset(upstream))

    def _relation(self, name: str) -> str:
        from .tables import quoted

        if "." not in name:
            self._facts(name)
        return quoted(*name.split("."))

    def _facts(self, name: str) -> dict[str, Any]:
        if name not in self._graph:
            pytest.fail(f"There is no model `{name}`.", pytrace=False)
        facts: dict[str, Any] = self._graph[name]
        if facts["fault"]:
            pytest.fail(facts["fault"], pytrace=False)
        return facts

    @cached_property
    def _graph(self) -> dict[str, Any]:
        if not (file := self._work / f"{self._stage}-graph.json").is_file():
            pytest.fail("`warehouse.later` needs a warehouse/later.sql, and DuckDB.", pytrace=False)
        graph: dict[str, Any] = json.loads(file.read_text(encoding="utf-8"))
        return graph

    @cached_property
    def _connection(self) -> Any:
        import duckdb

        from .tables import attach, attach_built, quoted

        connection = duckdb.connect()
        for name in attach_built(connection, self._work / f"{self._stage}.duckdb", "snowpr_built"):
            table = quoted("snowpr_built", "main", name)
            connection.execute(f"create temporary view {quoted(name)} as select * from {table}")
        folder = Path(os.environ["SNOWPR_SOURCES"], "later" if self._stage == "later" else "first")
        for file in (path for path in folder.glob("*") if path.suffix in (".duckdb", ".db")):
            attach(connection, file, "snowpr_sources", ", read_only")
            connection.execute("use snowpr_sources")
        return connection


@pytest.fixture(scope="session")
def warehouse() -> Warehouse:
    return Warehouse()
