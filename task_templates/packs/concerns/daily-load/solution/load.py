import csv
import json
import logging
from decimal import Decimal
from pathlib import Path

COLUMNS = {"order_id", "placed_on", "updated_at", "total"}
UPSERT = """
insert into orders (order_id, placed_on, updated_at, total_cents, source_file)
values (:order_id, :placed_on, :updated_at, :cents, :file)
on conflict (order_id) do update set
    placed_on = excluded.placed_on,
    updated_at = excluded.updated_at,
    total_cents = excluded.total_cents,
    source_file = excluded.source_file
where excluded.updated_at > orders.updated_at
"""


def load(connection, path):
    path = Path(path)
    with path.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        if missing := COLUMNS - set(reader.fieldnames or ()):
            raise ValueError(f"{path.name} lacks the columns {sorted(missing)}")
        rows = list(reader)
    expected = json.loads(path.with_suffix(".json").read_text())["rows"]
    if len(rows) != expected:
        raise ValueError(f"{path.name} has {len(rows)} rows of {expected}")
    values = [{**x, "cents": round(Decimal(x["total"]) * 100), "file": path.name} for x in rows]
    with connection:
        connection.executemany(UPSERT, values)
    logging.getLogger(__name__).info("Loaded %d rows from %s", len(rows), path.name)
    return len(rows)
