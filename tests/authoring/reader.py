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
        row["table"]: row["columns"].split()
        for row in rows(files, "catalog.csv")
        if row["status"] != "dropped"
    }
    found = {}
    for path in (name for name in files if name.endswith(".sql")):
        sql = re.sub(r"--.*|'.*?'", "", files[path]).lower()
        for table, alias in re.findall(r"(?:from|join) (\w+\.\w+) (\w+)", sql):
            used = re.findall(rf"\b{alias}\.(\w+)", sql)
            lacking = (
                [f"{table}.{column}" for column in used if column not in known[table]]
                if table in known
                else [table]
            )
            found |= {path[10:-4]: lacking} if lacking else {}
    return found


def two_currencies(files):
    rates, cents = (
        {row["date"]: Decimal(row["usd_per_eur"]) for row in rows(files, "rates.csv")},
        defaultdict(int),
    )
    europe = rows(files, "sources/eu.csv", ";")
    for row in europe:
        day = f"{datetime.strptime(row['date'], '%d.%m.%Y'):%F}"
        worth = (
            int(re.sub(r"\D", "", row["amount_eur"]))
            * rates[max(rate_day for rate_day in rates if rate_day <= day)]
        )
        cents[row["account"]] += int(worth.quantize(1, ROUND_HALF_UP)) * (
            -1 if row["type"] == "credit" else 1
        )
    moved = {row["replaces"] for row in europe}
    for row in rows(files, "sources/us.csv"):
        cents[row["account"]] += int(row["amount_cents"]) * (
            row["state"] != "void" and row["invoice"] not in moved
        )
    return {
        "accounts": {account: amount / 100 for account, amount in cents.items()},
        "total": sum(cents.values()) / 100,
    }


def metric_drift(files):
    lines = sorted(
        map(json.loads, files["sources/product.jsonl"].splitlines()),
        key=lambda line: line["revision"],
    )
    product, units = (
        {line["metric"]: line["value"] for line in lines},
        {"ones": 1, "hundreds": 100, "thousands": 1000},
    )
    finance = {
        row["metric"]: int(Decimal(row["value"]) * units[row["unit"]])
        for row in rows(files, "sources/finance.csv")
    }
    return {
        metric: value - product[metric]
        for metric, value in finance.items()
        if abs(value - product[metric]) > 0.005 * value
    }


READERS = {
    "broken-references": broken_references,
    "two-currencies": two_currencies,
    "metric-drift": metric_drift,
}


def files_in(prompt):
    _, *parts = re.split(r"\n==> (.*) <==\n", prompt)
    return dict(zip(parts[::2], parts[1::2], strict=True))
