"""Tables that people hand in: CSV as spreadsheets save it, JSON lines, or a JSON list."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from snowpr.errors import InputError
from snowpr.home.files import read_text

T = TypeVar("T")

MAX_TABLE_BYTES = 50_000_000
YES_NO = dict.fromkeys(("true", "yes", "y", "1", "1.0", "1,0"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0", "0,0"), False
)
_DELIMITERS = ",;\t|"
# A title or a note may stand above the header.
_HEADER_LINES = 20

Columns = Mapping[str, Sequence[str]]
"""By name, the headings that each may have."""


@dataclass(frozen=True)
class Row:
    place: str
    cells: Mapping[str, str]

    def one_of(self, column: str, meanings: Mapping[str, T], hint: str) -> T:
        if (word := self.cells[column].lower()) not in meanings:
            raise InputError(f"{self.place} has {word[:40]!r} as `{column}`.", f"Write {hint}.")
        return meanings[word]


def read_table(path: Path, columns: Columns) -> list[Row]:
    """The first column is the key, which no row may leave empty."""
    text = read_text(path, MAX_TABLE_BYTES)
    read = _json_rows if text.lstrip().startswith(("{", "[")) else _csv_rows
    rows = [row for row in read(path, text, columns) if any(row.cells.values())]
    key = next(iter(columns))
    for row in (one for one in rows if not one.cells[key]):
        raise InputError(f"{row.place} has no `{key}`.", "Fill it in, or remove the row.")
    return rows


def _positions(headings: Sequence[str], columns: Columns) -> dict[str, int] | None:
    plain = ["_".join(one.lower().split()) for one in headings]
    found = {
        name: next((plain.index(one) for one in names if one in plain), -1)
        for name, names in columns.items()
    }
    return None if -1 in found.values() else found


def _lacking(place: object, columns: Columns) -> InputError:
    names = " and ".join(f"`{name}`" for name in columns)
    return InputError(f"{place} lacks one of the columns {names}.", "Give it both, by these names.")


def _csv_rows(path: Path, text: str, columns: Columns) -> Iterator[Row]:
    lines = text.split("\n", _HEADER_LINES)
    searched = range(min(len(lines), _HEADER_LINES))
    try:
        for above, delimiter in ((n, one) for n in searched for one in _DELIMITERS):
            read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
            if positions := _positions(next(read([lines[above]])), columns):
                reader = read(io.StringIO("\n".join(lines[above:])), strict=True)
                for cells in (one for one in reader if _positions(one, columns) is None):
                    values = {k: "".join(cells[n : n + 1]).strip() for k, n in positions.items()}
                    yield Row(f"{path}, line {above + reader.line_num},", values)
                return
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}.", "Check its quotes.") from error
    raise _lacking(path, columns)


def _json_rows(path: Path, text: str, columns: Columns) -> Iterator[Row]:
    for place, item in _json_items(path, text):
        if not (isinstance(item, dict) and (positions := _positions([*item], columns))):
            raise _lacking(place, columns)
        values = ["" if one is None else str(one).strip() for one in item.values()]
        yield Row(place, {name: values[position] for name, position in positions.items()})


def _json_items(path: Path, text: str) -> Iterator[tuple[str, object]]:
    is_list = text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_list else text.split("\n"), start=1):
        place = str(path) if is_list else f"{path}, line {number},"
        try:
            items = [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"{place} is not valid JSON.", "Correct it there.") from error
        if is_list:
            yield from ((f"{path}, item {n},", one) for n, one in enumerate(items[0], start=1))
        else:
            yield from ((place, one) for one in items)
