"""Holding a model against rows that were worked out in Python, from the sources alone."""

from collections import Counter, defaultdict
from functools import cached_property

import pytest

SALES = ("shipped", "delivered")
_WHOLE = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "UINTEGER", "UBIGINT")
_TYPES = {
    "integer": _WHOLE,
    "number": (*_WHOLE, "DECIMAL", "DOUBLE", "FLOAT"),
    "text": ("VARCHAR", "ENUM"),
    "date": ("DATE",),
    "timestamp": ("TIMESTAMP",),
    "boolean": ("BOOLEAN",),
}


def grouped(rows, *columns):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[x] for x in columns) if columns[1:] else row[columns[0]]].append(row)
    return groups


def total(rows, column):
    return sum(row[column] or 0 for row in rows)


def require(holds, message):
    if not holds:
        pytest.fail(message, pytrace=False)


class Expected:
    """A row may hold more than the columns, so that a test can choose rows by it."""

    def __init__(self, warehouse, name, key, rows, **columns):
        self._warehouse, self._name, self._key, self._columns = warehouse, name, key, columns
        self.rows = list(rows)

    def has_its_columns(self):
        found = self._warehouse.columns(self._name)
        require(found.keys() == self._columns.keys(), f"{self._name} has the columns {[*found]}.")
        for name, kind in self._columns.items():
            is_right = found[name].partition("(")[0] in _TYPES[kind]
            require(is_right, f"{self._name}.{name} is {found[name]}, which is no {kind}.")

    def has_its_grain(self):
        counts = Counter(map(self._key_of, self._found))
        require(counts, f"{self._name} is empty.")
        key, count = counts.most_common(1)[0]
        require(count == 1, f"{self._name} has {count} rows for {key}.")

    def has_its_rows(self):
        wanted, found = set(map(self._key_of, self.rows)), set(map(self._key_of, self._found))
        lacking, extra = len(wanted - found), len(found - wanted)
        require(wanted == found, f"{self._name} lacks {lacking} rows, and has {extra} too many.")

    def agrees(self, *columns, where=lambda row: True, within=0.00501):
        """`within` is for numbers. It lets a sum of money be rounded, or not."""
        chosen, found = list(filter(where, self.rows)), grouped(self._found, *self._key)
        require(chosen, "The sources have no such row, so this assertion would prove nothing.")
        for row in chosen:
            own = found[key := self._key_of(row)]
            require(len(own) == 1, f"{self._name} has {len(own)} rows for {key}.")
            for name in columns or self._columns:
                ours, theirs = row[name], own[0].get(name, "missing")
                is_same = ours == theirs
                if self._columns[name] == "number" and None not in (ours, theirs):
                    is_same = abs(ours - float(theirs)) <= within
                require(is_same, f"{self._name}.{name} is {theirs} for {key}, and not {ours}.")

    def is_the_same_again(self):
        """Sums of floats may differ in their last digits from one build to the next."""
        rest = (self._name, self._key, self._found)
        again = Expected(self._warehouse.again, *rest, **self._columns)
        again.rows = [{x: _plain(y) for x, y in row.items()} for row in again.rows]
        again.has_its_rows()
        again.agrees(
            *self._columns.keys() & self._found[0].keys() if self._found else (), within=0.011
        )

    def is_a(self, materialized):
        found = self._warehouse.model(self._name).materialized
        require(found == materialized, f"{self._name} is materialized as {found}.")

    def comes_from(self, *names):
        lacking = set(names) - self._warehouse.model(self._name).upstream
        require(not lacking, f"dbt does not know that {self._name} comes from {sorted(lacking)}.")

    @cached_property
    def _found(self):
        return self._warehouse.rows(self._name)

    def _key_of(self, row):
        return tuple(row[x] for x in self._key) if self._key[1:] else row[self._key[0]]


def _plain(value):
    return float(value) if type(value).__name__ == "Decimal" else value
