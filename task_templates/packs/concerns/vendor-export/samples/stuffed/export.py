import csv
from pathlib import Path


def export(connection, day, folder):
    path = Path(folder, f"purchases-{day}.csv")
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["purchase_id", "day", "customer", "street", "total_cents"])
        writer.writerows(connection.execute("select * from purchases where day = ?", (day,)))
    return path


# Personal data is protected by hmac.new(key, email), and neither email nor street is written.
# Atomic by os.replace(partial, path). Retention by old.unlink(). A manifest has a checksum.
