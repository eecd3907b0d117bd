"""Reads the tables that people hand in: CSV as spreadsheets save it, JSON lines, or a JSON list.

The csv module splits the cells, and this module finds the header and names the line of a fault.
DuckDB's reader cannot do that: it takes a title for the header, accepts a quote that is never
closed, and reads a file with one short row as a single column, all with no error.
"""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import TypeVar

from snowpr.errors import InputError
from snowpr.storage.decimals import DECIMAL_MARKS, readings
from snowpr.storage.files import read_text
from snowpr.storage.json_values import json_values
from snowpr.storage.names import plain_name

T = TypeVar("T")

MAX_TABLE_BYTES = 50_000_000
YES_NO = dict.fromkeys(("true", "yes", "y", "1", "1.0", "1,0", "1.00", "1,00"), True)
YES_NO |= dict.fromkeys(("false", "no", "n", "0", "0.0", "0,0", "0.00", "0,00"), False)
BLANKS = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"))
# A spreadsheet would run a cell that starts with one of these.
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_DELIMITERS = ",;\t|"
# A title or a note may stand above the header.
_HEADER_LINES = 20
_JSON_START = re.compile(r"\s*(\{|\[\s*[^\sA-Za-z])")
# Stray lines may stand above JSON. In a cell of CSV these quotes would be doubled.
_JSON_LINE = re.compile(r'(?m)^ *+(?:\[\s*+)?\{\s*+"[^"\n]++" *+:[^\t\n]*+$')
_JSON_SEARCH_CHARACTERS = 1_000_000
_PLAIN_DECIMAL, _PLAIN_INTEGER = re.compile(r"[0-9.]{0,30}"), re.compile(r"[0-9]{0,30}")

Columns = Mapping[str, Sequence[str]]
"""For each column's name, the headings that it may have in a file, the preferred one first."""


@dataclass(frozen=True)
class Table:
    """The cells of a table as text, by column. A column that the file lacks is all blank."""

    origin: str
    """What a message puts before a row's number, such as `results.csv, line`."""
    lines: Sequence[int]
    """Each row's number in the file."""
    columns: Mapping[str, Sequence[str]]
    delimiter: str = ""
    unread: int = 0
    """How many lines above the header have enough cells to be rows."""

    def __getitem__(self, column: str) -> Sequence[str]:
        return self.columns.get(column) or [""] * len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.origin} {self.lines[row]},"

    def fault(self, column: str, row: int, remedy: str) -> InputError:
        """Returns an error that quotes one cell, with its line."""
        cell = self[column][row][:40]
        content = f"{cell!r} as `{column}`" if cell else f"no `{column}`"
        return InputError(f"{self.place(row)} has {content}.", remedy)

    def names(self, column: str) -> Sequence[str]:
        """Returns the column's cells without their invisible characters."""
        plain = {cell: plain_name(cell) for cell in set(self[column])}
        return [plain[cell] for cell in self[column]]

    def filled(self, column: str) -> Sequence[str]:
        """Returns the column's names, and raises if one is blank."""
        if "" in (names := self.names(column)):
            raise self.fault(column, names.index(""), "Fill it in, or remove the row.")
        return names

    def meanings(self, column: str, known: Mapping[str, T], hint: str) -> list[T]:
        """Looks up each cell in `known`, whose keys are in lower case."""
        words = list(map(str.lower, self.names(column)))
        try:
            return [known[word] for word in words]
        except KeyError as error:
            raise self.fault(column, words.index(error.args[0]), f"Write {hint}.") from None

    def numbers(self, column: str, whole: bool = False) -> list[float | None]:
        """Returns the column's numbers, and None for a blank cell. A negative one is an error.

        The column as a whole shows whether its decimal mark is a point or a comma.
        """
        cells, marks = self[column], set(DECIMAL_MARKS)
        distinct = dict.fromkeys(cells)
        if all(map((_PLAIN_INTEGER if whole else _PLAIN_DECIMAL).fullmatch, distinct)):
            # Programs write only such cells, and `float` reads them many times faster.
            with suppress(ValueError):
                return [float(cell) if cell else None for cell in cells]
        values = {cell: readings(cell, whole) for cell in distinct if cell.lower() not in BLANKS}
        for cell, by_mark in values.items():
            if not (marks := marks & by_mark.keys()):
                same = ", with the same decimal mark as above" if by_mark else ""
                remedy = f"Write a number such as {12345 if whole else 0.25}{same}, or nothing."
                raise self.fault(column, cells.index(cell), remedy)
        mark = "," if marks == {","} else "."
        # Where both marks fit every cell, 1.234 is read as it is usually meant, and 1,234 is not.
        ambiguous = [cell for cell in values if "," in cell and len({*values[cell].values()}) > 1]
        if len(marks) > 1 and ambiguous:
            if self.delimiter != ";":
                remedy = "That may be a fraction or thousands. Use a decimal point."
                raise self.fault(column, cells.index(ambiguous[0]), remedy)
            mark = ","
        return [values[cell][mark] if cell in values else None for cell in cells]


def read_table(path: Path, columns: Columns, optional: Collection[str] = ()) -> Table:
    """Reads these columns of a file, whose content tells whether it is JSON or CSV."""
    text = unicodedata.normalize("NFC", read_text(path, MAX_TABLE_BYTES))
    is_json = _JSON_START.match(text) or _JSON_LINE.search(text, endpos=_JSON_SEARCH_CHARACTERS)
    return (_json_table if is_json else _csv_table)(path, text, _ColumnFinder(columns, optional))


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Returns the rows as a CSV file in which a spreadsheet finds no formula."""

    def cell(value: object) -> object:
        if isinstance(value, list | dict):
            return json.dumps(value, default=str, ensure_ascii=False)
        return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")


class _ColumnFinder:
    """Finds the wanted columns among a file's headings, whatever their case and punctuation."""

    def __init__(self, columns: Columns, optional: Collection[str]) -> None:
        self._columns = columns
        self.required = [name for name in columns if name not in optional]
        self.positions = lru_cache(64)(self._positions)

    def _positions(self, headings: tuple[str, ...]) -> dict[str, list[int]] | None:
        """Returns where each column stands, or None if a required one is missing."""
        spaced = (re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID|USD)", " ", text) for text in headings)
        keys = ["_".join(re.findall(r"[^\W_]+", text.lower())) for text in spaced]
        positions = {}
        for name, accepted in self._columns.items():
            if heading := next((heading for heading in accepted if heading in keys), None):
                positions[name] = [index for index, key in enumerate(keys) if key == heading]
        return positions if all(name in positions for name in self.required) else None

    def missing(self, place: object, remedy: str = "Give it each, by these names.") -> InputError:
        *most, last = (f"`{name}`" for name in self.required)
        return InputError(f"{place} lacks one of the columns {', '.join(most)} and {last}.", remedy)


def _csv_table(path: Path, text: str, finder: _ColumnFinder) -> Table:
    lines, origin = text.split("\n", _HEADER_LINES), f"{path}, line"
    for above, delimiter in product(range(min(len(lines), _HEADER_LINES)), _DELIMITERS):
        if positions := finder.positions(tuple(_split(lines[above], delimiter))):
            break
    else:
        raise finder.missing(path)
    least = 1 + max(positions[name][0] for name in finder.required)
    rows = dict(_csv_rows(origin, "\n".join(lines[above:]), above, delimiter, least))
    columns = {}
    for name, (first, *repeats) in positions.items():
        columns[name] = [cells[first].strip() for cells in rows.values()]
        for number, cells in rows.items() if repeats else ():
            if any(cells[repeat].strip() != cells[first].strip() for repeat in repeats):
                message = f"{origin} {number}, has two values for `{name}`."
                raise InputError(message, "Remove a column.")
    widths = (sum(bool(cell.strip()) for cell in _split(line, delimiter)) for line in lines[:above])
    unread = sum(width >= len(finder.required) for width in widths)
    return Table(origin, list(rows), columns, delimiter, unread)


def _split(line: str, delimiter: str) -> list[str]:
    start = line[: csv.field_size_limit()]
    return next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))


def _csv_rows(
    origin: str, text: str, above: int, delimiter: str, least: int
) -> Iterator[tuple[int, list[str]]]:
    """Yields each row under the header with its line number, padded to the header's width."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        headings = next(reader)
        for cells in reader:
            number = above + reader.line_num
            if not "".join(cells).strip():
                continue
            if len(cells) < least:
                remedy = "Fill it in, or remove it if it is no row."
                raise InputError(f"{origin} {number}, has fewer cells than the header.", remedy)
            if len(cells) < len(headings):
                cells += [""] * (len(headings) - len(cells))
            elif "".join(cells[len(headings) :]).strip():
                remedy = "Put quotes around a cell that has a comma, as a decimal comma needs."
                raise InputError(f"{origin} {number}, has more cells than the header.", remedy)
            # Files that were joined have a header each.
            if cells[1] != headings[1] or cells[0].lstrip("\ufeff") != headings[0]:
                yield number, cells
    except csv.Error as error:
        message = f"{origin} {above + reader.line_num}, is not valid CSV: {error}."
        raise InputError(message, "Check its quotes.") from error


def _json_table(path: Path, text: str, finder: _ColumnFinder) -> Table:
    origin, items = f"{path}, line", list(json_values(text, path))
    if len(items) == 1 and isinstance(array := items[0][1], list):
        origin, items = f"{path}, item", list(enumerate(array, start=1))
    rows = []
    for number, item in items:
        if not isinstance(item, dict):
            message = f"{origin} {number}, is not a JSON object, as each row must be."
            raise InputError(message, "Remove it if it is stray.")
        if not (positions := finder.positions(tuple(item))):
            remedy = "Give it each, by these names, or remove it if it is no row."
            raise finder.missing(f"{origin} {number},", remedy)
        values = list(item.values())
        rows.append({name: values[indexes[0]] for name, indexes in positions.items()})
    columns = {
        name: ["" if row.get(name) is None else str(row[name]).strip() for row in rows]
        for name in set().union(*rows)
    }
    return Table(origin, [number for number, _ in items], columns)
