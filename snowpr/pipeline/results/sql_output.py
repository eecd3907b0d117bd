"""`sql --out`: writes a query's result as a file, without overwriting a file of the user's."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import iglob
from pathlib import Path
from typing import TYPE_CHECKING

from snowpr.errors import InputError
from snowpr.storage.tables import as_csv

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

Row = tuple[object, ...]

_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([\w./-]+)""")
_VERDICTS = frozenset(("passed", "pass", "verdict", "resolved", "label"))
# A file that has this many of a query's column names does not have them by chance.
_DISTINCTIVE_COLUMNS = 10


def require_format(out: Path) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out cannot write {out.name}.", "End the name in .csv or .parquet.")


def files_named_in(query: str, suffix: str) -> Iterator[Path]:
    """Yields the files that a query may read: by name or by pattern, with or without quotes."""
    for word in map("".join, _WORD.findall(query)):
        if word.endswith(suffix):
            yield Path(word)
            yield from map(Path, iglob(word, recursive=True))  # noqa: PTH207 (it may be absolute)


def as_file(table: "DuckDBPyRelation", rows: list[Row], suffix: str, scratch: Path) -> bytes:
    if suffix.lower() == ".csv":
        return as_csv([table.columns, *rows])
    table.write_parquet(str(scratch / "out.parquet"))
    return (scratch / "out.parquet").read_bytes()


def is_earlier_answer(database: "DuckDBPyConnection", content: bytes, path: Path) -> bool:
    """Tells whether an unrecorded file came from the same query, or would lose no row."""
    import duckdb

    table = database.table("answer")
    if path.suffix.lower() == ".csv":
        earlier = path.read_bytes()
        with suppress(ValueError, csv.Error):
            rows = [*csv.reader(io.StringIO(earlier.decode(), newline=""))]
            csv.writer(again := io.StringIO()).writerows(rows)
            if again.getvalue().encode() == earlier and _is_heading_of(rows[0], table.columns):
                return True
        return Counter(earlier.split(b"\r\n")) <= Counter(content.split(b"\r\n"))
    with suppress(duckdb.Error):
        stored = database.read_parquet(str(path))
        writer = database.execute("SELECT created_by FROM parquet_file_metadata(?)", [str(path)])
        if "DuckDB" in str(writer.fetchall()) and _is_heading_of(stored.columns, table.columns):
            return True
        return stored.columns == table.columns and not stored.except_(table).limit(1).fetchall()
    return False


def _is_heading_of(earlier: Sequence[str], columns: Sequence[str]) -> bool:
    """Tells whether a heading is ours. A short one with a verdict may be the user's own table."""
    if len(earlier) >= _DISTINCTIVE_COLUMNS:
        return {*earlier} <= {*columns}
    return [*earlier] == [*columns] and _VERDICTS.isdisjoint(map(str.lower, earlier))
