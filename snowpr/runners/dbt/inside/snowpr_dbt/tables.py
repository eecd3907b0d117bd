"""The DuckDB operations that the steps share."""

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
    """Attaches a file that a submission wrote, and returns its tables.

    Its views and macros are never used, since they would run the submission's SQL.
    """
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
    """Returns, by `schema.table`, a value that changes with any of the table's rows."""
    hashes, database = {}, database_of(connection)
    for schema, table in tables(connection, database):
        name = f"{schema}.{table}"
        if among is None or name in among:
            relation = quoted(database, schema, table)
            query = (
                f"select system.main.sum(system.main.hash(snowpr_row)) from {relation} snowpr_row"
            )
            hashes[name] = str(connection.execute(query).fetchall())
    return hashes


def differ(connection: DuckDBPyConnection, first: str, second: str) -> bool:
    """Compares two tables' rows. It ignores a column whose type differs, since that is fair."""
    ours, theirs = (
        {column[:2] for column in connection.execute(f"describe {table}").fetchall()}
        for table in (first, second)
    )
    columns = ", ".join(["1", *(quoted(name) for name, _ in ours & theirs)])
    query = "select count(*), sum(hash(r)) from (select {} from {}) r"
    summaries = {
        connection.execute(query.format(columns, table)).fetchone() for table in (first, second)
    }
    return len(summaries) > 1


def database_of(connection: DuckDBPyConnection) -> str:
    return str(connection.execute("select system.main.current_database()").fetchall()[0][0])
