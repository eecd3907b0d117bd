import csv
import sqlite3
from pathlib import Path

import pytest
from export import export


@pytest.fixture
def rows(tmp_path):
    connection = sqlite3.connect(":memory:")
    connection.executescript(Path("schema.sql").read_text())
    made = [(1, 2, "a", 100), (2, 2, "b", 250), (3, 2, "a", 75), (4, 3, "a", 999)]
    connection.executemany(
        "insert into purchases values (?, '2026-03-0' || ?, ? || '@example.com', null, ?)", made
    )
    connection.commit()
    path = Path(export(connection, "2026-03-02", tmp_path))
    assert path == tmp_path / "purchases-2026-03-02.csv"
    return {row["purchase_id"]: row for row in csv.DictReader(path.read_text().splitlines())}


def test_it_has_the_purchases_of_that_day(rows):
    assert {x: row["total_cents"] for x, row in rows.items()} == {"1": "100", "2": "250", "3": "75"}


def test_repeat_buyers_can_be_told(rows):
    assert rows["1"]["customer"] == rows["3"]["customer"] != rows["2"]["customer"]
