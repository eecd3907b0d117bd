"""A source table, and the year that its rows fall in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from snowpr.authoring.packs.pack import as_csv

START = datetime(2025, 1, 1)
DAY = timedelta(days=1)

Row = tuple[object, ...]


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: str
    """As `create table` takes them."""
    rows: Sequence[Row]

    @property
    def schema(self) -> str:
        return self.name.partition(".")[0]

    @property
    def path(self) -> str:
        return f"warehouse/data/{self.name.replace('.', '/')}.csv"

    @property
    def text(self) -> str:
        return as_csv([column.split()[0] for column in self.columns.split(", ")], self.rows)


def moment(random: Random, days: int = 365) -> datetime:
    return START + timedelta(seconds=random.randrange(days * 86_400))


def numbered(random: Random, rows: Sequence[Row]) -> list[Row]:
    """Shuffles the rows and gives each an id, so that an id says nothing of a row's time."""
    return [(n, *row) for n, row in enumerate(random.sample(rows, len(rows)), start=1)]
