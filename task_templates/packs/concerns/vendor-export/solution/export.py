import csv
import hmac
import json
import os
import time
from pathlib import Path

KEPT_SECONDS = 29 * 24 * 3600


def export(connection, day, folder):
    key = os.environ.get("EXPORT_KEY", "development").encode()
    query = "select purchase_id, email, total_cents from purchases where day = ? order by 1"
    rows = [
        (purchase, hmac.new(key, email.lower().encode(), "sha256").hexdigest(), cents)
        for purchase, email, cents in connection.execute(query, (day,))
    ]
    path = Path(folder, f"purchases-{day}.csv")
    manifest = {"rows": len(rows), "total_cents": sum(row[2] for row in rows)}
    path.with_suffix(".json").write_text(json.dumps(manifest))
    with (partial := path.with_suffix(".part")).open("w", newline="") as file:
        csv.writer(file).writerows([("purchase_id", "customer", "total_cents"), *rows])
    partial.replace(path)
    for old in Path(folder).glob("purchases-*"):
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            old.unlink()
    return path
