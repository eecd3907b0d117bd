"""Runs one pipeline on the tables in data/, and prints its view `report`."""

import csv
import sqlite3
import sys
from contextlib import closing
from pathlib import Path


def load(folder):
    tables = sqlite3.connect(":memory:")
    for file in sorted(folder.glob("*.csv")):
        header, *rows = csv.reader(file.read_text(encoding="utf-8").splitlines())
        tables.execute(f"create table {file.stem} ({', '.join(f'{x} numeric' for x in header)})")
        marks = ", ".join(["nullif(?, '')"] * len(header))
        tables.executemany(f"insert into {file.stem} values ({marks})", rows)
    tables.commit()
    return tables


def report(tables, pipeline):
    """Each pipeline gets a copy of the tables, and can open no file."""
    with closing(sqlite3.connect(":memory:")) as copy:
        tables.backup(copy)
        copy.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_ATTACH))
        copy.executescript(pipeline.read_text(encoding="utf-8-sig"))
        cursor = copy.execute("select * from report")
        names = [one[0].lower() for one in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]


if __name__ == "__main__":
    for row in report(load(Path(__file__).with_name("data")), Path(sys.argv[1])):
        print(row)
