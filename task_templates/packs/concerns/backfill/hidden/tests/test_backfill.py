import sqlite3
from pathlib import Path

import pytest
from backfill import backfill


@pytest.fixture
def connection():
    made = sqlite3.connect(":memory:")
    made.executescript(Path("schema.sql").read_text())
    made.execute("insert into accounts values (1, 'NO'), (2, 'PE')")
    made.execute("insert into visits values (1, 1, null), (2, 2, 'CL'), (7, 2, null)")
    made.commit()
    return made


def test_only_empty_countries_are_filled_in(connection):
    backfill(connection)
    found = {row[0]: row[2] for row in connection.execute("select * from visits")}
    assert found == {1: "NO", 2: "CL", 7: "PE"}


def test_it_counts_them(connection):
    assert backfill(connection) == 2
