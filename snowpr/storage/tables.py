"""Tables that people hand in: CSV as spreadsheets save it, JSON lines, or a JSON list."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from snowpr.errors import InputError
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
_TELLING_CHARACTERS = 1_000_000
_LARGEST = 1e30
# Whole columns, as programs write them.
_PLAIN, _PLAIN_COUNTS = (re.compile(rf"(?:[{x}]{{0,30}}+(?:\||$))*+") for x in ("0-9.", "0-9"))
_NOT_A_DIGIT = re.compile(r"(?i)us\$|usd|[$\s'\u2019]")
_NUMBER = {
    mark: re.compile(rf"\+?([1-9]\d{{0,2}}([{other}]\d{{3}})+|\d*)([{mark}]\d*)?(e[-+]?\d+)?", re.I)
    for mark, other in (".,", ",.")
}

Columns = Mapping[str, Sequence[str]]
"""By name, the headings that each may have, the best first."""


@dataclass(frozen=True)
class Table:
    """By column, which is several times faster for a long one."""

    origin: str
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
        text = self[column][row][:40]
        said = f"{text!r} as `{column}`" if text else f"no `{column}`"
        return InputError(f"{self.place(row)} has {said}.", remedy)

    def names(self, column: str) -> Sequence[str]:
        plain = {text: plain_name(text) for text in {*self[column]}}
        return self[column] if [*plain] == [*plain.values()] else [plain[x] for x in self[column]]

    def filled(self, column: str) -> Sequence[str]:
        """Its names, none of which may be blank."""
        if "" in (texts := self.names(column)):
            raise self.fault(column, texts.index(""), "Fill it in, or remove the row.")
        return texts

    def meanings(self, column: str, known: Mapping[str, T], hint: str) -> list[T]:
        words = [*map(str.lower, self.names(column))]
        for word in (one for one in dict.fromkeys(words) if one not in known):
            raise self.fault(column, words.index(word), f"Write {hint}.")
        return [known[one] for one in words]

    def numbers(self, column: str, whole: bool = False) -> list[float | None]:
        """None may be below zero. The whole column tells whether a comma is its decimal mark."""
        texts, marks = self[column], {*_NUMBER}
        if (_PLAIN_COUNTS if whole else _PLAIN).fullmatch("|".join(texts)):
            with suppress(ValueError):
                return [float(one) if one else None for one in texts]
        readings = {x: _readings(x, whole) for x in dict.fromkeys(texts) if x.lower() not in BLANKS}
        for text, found in readings.items():
            if not (marks := marks & found.keys()):
                same = ", with the same decimal mark as above" * bool(found)
                remedy = f"Write a number such as {12345 if whole else 0.25}{same}, or nothing."
                raise self.fault(column, texts.index(text), remedy)
        # Left in doubt are only such as 1.234 and 1,234. The first is read as it is usually meant.
        doubtful = [x for x in readings if "," in x and len({*readings[x].values()}) > 1]
        if len(marks) > 1 and doubtful and self.delimiter != ";":
            remedy = "That may be a fraction or thousands. Use a decimal point."
            raise self.fault(column, texts.index(doubtful[0]), remedy)
        mark = "," if marks == {","} or (doubtful and len(marks) > 1) else "."
        return [readings[one][mark] if one in readings else None for one in texts]


def read_table(path: Path, columns: Columns, optional: Collection[str] = ()) -> Table:
    text = unicodedata.normalize("NFC", read_text(path, MAX_TABLE_BYTES))
    is_json = _JSON_START.match(text) or _JSON_LINE.search(text, endpos=_TELLING_CHARACTERS)
    return (_json_table if is_json else _csv_table)(path, text, _Header(columns, optional))


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    def cell(value: object) -> object:
        if isinstance(value, list | dict):
            return json.dumps(value, default=str, ensure_ascii=False)
        return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _readings(text: str, whole: bool) -> dict[str, float]:
    """By decimal mark, what it would mean."""
    bare, found = _NOT_A_DIGIT.sub("", text).removesuffix("%"), {}
    for mark, other in (".,", ",."):
        if _NUMBER[mark].fullmatch(bare) and any(map(str.isdigit, bare.lower().partition("e")[0])):
            value = float(bare.replace(other, "").replace(mark, ".")) / (100 if "%" in text else 1)
            has_thousandths = re.search(rf"[{mark}]\d{{3}}$", bare)
            if value < _LARGEST and not (whole and (has_thousandths or value % 1)):
                found[mark] = value
    return found


class _Header:
    def __init__(self, columns: Columns, optional: Collection[str]) -> None:
        self._columns = columns
        self.required = [one for one in columns if one not in optional]
        self.positions = lru_cache(64)(self._positions)

    def _positions(self, headings: tuple[str, ...]) -> dict[str, list[int]] | None:
        spaced = (re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID|USD)", " ", one) for one in headings)
        plain = ["_".join(re.findall(r"[^\W_]+", one.lower())) for one in spaced]
        best = {name: [x for x in names if x in plain][:1] for name, names in self._columns.items()}
        found = {
            name: [n for n, x in enumerate(plain) if [x] == best[name]]
            for name in best
            if best[name]
        }
        return found if all(one in found for one in self.required) else None

    def lacking(self, place: object, remedy: str = "Give it each, by these names.") -> InputError:
        *most, last = (f"`{name}`" for name in self.required)
        return InputError(f"{place} lacks one of the columns {', '.join(most)} and {last}.", remedy)


def _csv_table(path: Path, text: str, header: _Header) -> Table:
    lines, origin = text.split("\n", _HEADER_LINES), f"{path}, line"
    searched = range(min(len(lines), _HEADER_LINES))
    for above, delimiter in ((n, one) for n in searched for one in _DELIMITERS):
        read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
        headings = next(read([lines[above][: csv.field_size_limit()]]))
        if places := header.positions(tuple(headings)):
            break
    else:
        raise header.lacking(path)
    reader = read(io.StringIO("\n".join(lines[above:])), strict=True)
    least = 1 + max(places[name][0] for name in header.required)
    rows = _csv_rows(origin, ((above + reader.line_num, x) for x in reader), headings, least)
    numbers: list[int] = []
    found: dict[str, list[list[str]]] = {name: [[] for _ in own] for name, own in places.items()}
    try:
        # A few rows at a time stay in the processor's cache.
        while batch := dict(islice(rows, 500)):
            numbers += batch
            for name, own in places.items():
                for cells, place in zip(found[name], own, strict=True):
                    cells += map(str.strip, map(itemgetter(place), batch.values()))
    except csv.Error as error:
        message = f"{origin} {above + reader.line_num}, is not valid CSV: {error}."
        raise InputError(message, "Check its quotes.") from error
    titles = (next(read([line[: csv.field_size_limit()]])) for line in lines[:above])
    unread = sum(len([*filter(str.strip, cells)]) >= len(header.required) for cells in titles)
    table = Table(origin, numbers, {name: own[0] for name, own in found.items()}, delimiter, unread)
    for name, twins in (one for one in found.items() if one[1][1:]):
        for row in (n for n, cells in enumerate(zip(*twins, strict=True)) if len({*cells}) > 1):
            raise InputError(f"{table.place(row)} has two values for `{name}`.", "Remove a column.")
    return table


def _csv_rows(
    origin: str, numbered: Iterable[tuple[int, list[str]]], headings: list[str], least: int
) -> Iterator[tuple[int, list[str]]]:
    width = len(headings)
    for number, cells in numbered:
        if len(cells) < least and "".join(cells).strip():
            remedy = "Fill it in, or remove it if it is no row."
            raise InputError(f"{origin} {number}, has fewer cells than the header.", remedy)
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif len(cells) > width and "".join(cells[width:]).strip():
            remedy = "Put quotes around a cell that has a comma, as a decimal comma needs."
            raise InputError(f"{origin} {number}, has more cells than the header.", remedy)
        # Files that were joined have a header each.
        is_header = cells[1] == headings[1] and cells[0].lstrip("\ufeff") == headings[0]
        if not is_header and "".join(cells).strip():
            yield number, cells


def _json_table(path: Path, text: str, header: _Header) -> Table:
    origin, items = f"{path}, line", list(json_values(text, path))
    if len(items) == 1 and isinstance(whole := items[0][1], list):
        origin, items = f"{path}, item", list(enumerate(whole, start=1))
    rows = []
    for number, item in items:
        if not isinstance(item, dict):
            message = f"{origin} {number}, is not a JSON object, as each row must be."
            raise InputError(message, "Remove it if it is stray.")
        if not (places := header.positions((*item,))):
            remedy = "Give it each, by these names, or remove it if it is no row."
            raise header.lacking(f"{origin} {number},", remedy)
        values = [*item.values()]
        rows.append({name: values[own[0]] for name, own in places.items()})
    found = {name: [row.get(name) for row in rows] for name in set().union(*rows)}
    texts = {name: ["" if x is None else str(x).strip() for x in found[name]] for name in found}
    return Table(origin, [number for number, _ in items], texts)
