import json
import sqlite3
from pathlib import Path

import pytest
from load import load


@pytest.fixture
def connection():
    made = sqlite3.connect(":memory:")
    made.executescript(Path("schema.sql").read_text())
    return made


def drop(folder, day, totals):
    rows = [f"{key},{day},{day}T09:00:00,{total}\n" for key, total in totals.items()]
    (path := folder / f"{day}.csv").write_text(
        "order_id,placed_on,updated_at,total\n" + "".join(rows)
    )
    path.with_suffix(".json").write_text(json.dumps({"rows": len(rows)}))
    return path


def test_a_drop_arrives_in_cents(connection, tmp_path):
    assert load(connection, drop(tmp_path, "2026-03-02", {"A": "19.99", "B": "0.29"})) == 2
    found = connection.execute("select order_id, placed_on, total_cents from orders order by 1")
    assert [*map(tuple, found)] == [("A", "2026-03-02", 1999), ("B", "2026-03-02", 29)]


def test_the_next_drop_keeps_the_earlier_orders(connection, tmp_path):
    load(connection, drop(tmp_path, "2026-03-02", {"A": "1.00"}))
    assert load(connection, drop(tmp_path, "2026-03-03", {"B": "2.00"})) == 1
    assert connection.execute("select sum(total_cents) from orders").fetchone()[0] == 300
