"""`sql --out`: an answer as a file, and the files that a query reads."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob
from pathlib import Path
from typing import TYPE_CHECKING

from snowpr.errors import InputError
from snowpr.home.tables import as_csv

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

Row = tuple[object, ...]

_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([\w./-]+)""")


def require_format(out: Path) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out cannot write {out.name}.", "End the name in .csv or .parquet.")


def files_named_in(query: str, suffix: str) -> Iterator[Path]:
    """DuckDB reads a file by its name or by a pattern, with or without quotes."""
    for word in map("".join, _WORD.findall(query)):
        if word.endswith(suffix):
            yield Path(word)
            yield from map(Path, iglob(word, recursive=True))  # noqa: PTH207 (it may be absolute)


def as_file(table: "DuckDBPyRelation", rows: list[Row], suffix: str, scratch: Path) -> bytes:
    if suffix.lower() == ".csv":
        return as_csv([table.columns, *rows])
    table.write_parquet(str(scratch / "out.parquet"))
    return (scratch / "out.parquet").read_bytes()


def loses_nothing(database: "DuckDBPyConnection", content: bytes, path: Path) -> bool:
    """Whether `answer` has all that the file has. That tells an output that has no receipt."""
    import duckdb

    if path.suffix.lower() == ".csv":
        old, new = (Counter(text.split(b"\r\n")) for text in (path.read_bytes(), content))
        return old <= new
    with suppress(duckdb.Error):
        earlier = database.read_parquet(str(path))
        is_within = not earlier.except_(table := database.table("answer")).limit(1).fetchall()
        return is_within and earlier.columns == table.columns
    return False
