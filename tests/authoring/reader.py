"""The dataops answers, worked out from the descriptions and with none of the generators' code."""

import csv
import json
import re
from collections import defaultdict
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal


def rows(files, path, delimiter=","):
    return list(csv.DictReader(files.get(path, "").splitlines(), delimiter=delimiter))


def broken_references(files):
    known = {
        x["table"]: x["columns"].split()
        for x in rows(files, "catalog.csv")
        if x["status"] != "dropped"
    }
    found = {}
    for path in (one for one in files if one.endswith(".sql")):
        sql = re.sub(r"--.*|'.*?'", "", files[path]).lower()
        for table, alias in re.findall(r"(?:from|join) (\w+\.\w+) (\w+)", sql):
            used = re.findall(rf"\b{alias}\.(\w+)", sql)
            lacking = (
                [f"{table}.{x}" for x in used if x not in known[table]]
                if table in known
                else [table]
            )
            found |= {path[10:-4]: lacking} if lacking else {}
    return found


def two_currencies(files):
    rates, cents = (
        {x["date"]: Decimal(x["usd_per_eur"]) for x in rows(files, "rates.csv")},
        defaultdict(int),
    )
    europe = rows(files, "sources/eu.csv", ";")
    for row in europe:
        day = f"{datetime.strptime(row['date'], '%d.%m.%Y'):%F}"
        worth = int(re.sub(r"\D", "", row["amount_eur"])) * rates[max(x for x in rates if x <= day)]
        cents[row["account"]] += int(worth.quantize(1, ROUND_HALF_UP)) * (
            -1 if row["type"] == "credit" else 1
        )
    moved = {row["replaces"] for row in europe}
    for row in rows(files, "sources/us.csv"):
        cents[row["account"]] += int(row["amount_cents"]) * (
            row["state"] != "void" and row["invoice"] not in moved
        )
    return {"accounts": {x: y / 100 for x, y in cents.items()}, "total": sum(cents.values()) / 100}


def metric_drift(files):
    lines = sorted(
        map(json.loads, files["sources/product.jsonl"].splitlines()), key=lambda x: x["revision"]
    )
    product, units = (
        {x["metric"]: x["value"] for x in lines},
        {"ones": 1, "hundreds": 100, "thousands": 1000},
    )
    finance = {
        x["metric"]: int(Decimal(x["value"]) * units[x["unit"]])
        for x in rows(files, "sources/finance.csv")
    }
    return {x: y - product[x] for x, y in finance.items() if abs(y - product[x]) > 0.005 * y}


READERS = {
    "broken-references": broken_references,
    "two-currencies": two_currencies,
    "metric-drift": metric_drift,
}


def files_in(prompt):
    _, *parts = re.split(r"\n==> (.*) <==\n", prompt)
    return dict(zip(parts[::2], parts[1::2], strict=True))
