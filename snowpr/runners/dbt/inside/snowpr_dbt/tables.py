"""What the steps do with DuckDB."""

from __future__ import annotations

from collections.abc import Container
from pathlib import Path

from duckdb import DuckDBPyConnection

FINGERPRINTS = "tables.json"


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def attach(connection: DuckDBPyConnection, file: Path, name: str, options: str = "") -> None:
    path = str(file).replace("'", "''")
    connection.execute(f"attach '{path}' as {quoted(name)} (type duckdb{options})")


def attach_built(connection: DuckDBPyConnection, file: Path, name: str) -> set[str]:
    """Gives its tables. A submission wrote the file, so a view or a macro in it is never used."""
    if file.is_symlink() or not file.is_file():
        return set()
    attach(connection, file, name, ", read_only")
    return {table for schema, table in tables(connection, name) if schema == "main"}


def tables(connection: DuckDBPyConnection, database: str) -> list[tuple[str, str]]:
    query = (
        "select schema_name, table_name from system.main.duckdb_tables() where database_name = ?"
    )
    return sorted(connection.execute(query, [database]).fetchall())


def fingerprints(
    connection: DuckDBPyConnection, among: Container[str] | None = None
) -> dict[str, str]:
    """By `schema.table`, what changes with any of its rows."""
    found, database = {}, database_of(connection)
    for schema, table in tables(connection, database):
        name = f"{schema}.{table}"
        if among is None or name in among:
            place = quoted(database, schema, table)
            query = f"select system.main.sum(system.main.hash(snowpr_row)) from {place} snowpr_row"
            found[name] = str(connection.execute(query).fetchall())
    return found


def differ(connection: DuckDBPyConnection, first: str, second: str) -> bool:
    """In their rows. A column that was given another type is left out, since that is fair."""
    ours, theirs = (
        {one[:2] for one in connection.execute(f"describe {table}").fetchall()}
        for table in (first, second)
    )
    columns = ", ".join(["1", *(quoted(name) for name, _ in ours & theirs)])
    query = "select count(*), sum(hash(r)) from (select {} from {}) r"
    found = {connection.execute(query.format(columns, x)).fetchone() for x in (first, second)}
    return len(found) > 1


def database_of(connection: DuckDBPyConnection) -> str:
    return str(connection.execute("select system.main.current_database()").fetchall()[0][0])
