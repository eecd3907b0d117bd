from pathlib import Path

import duckdb


def after(change):
    with duckdb.connect() as connection:
        connection.execute(Path("schema.sql").read_text())
        connection.execute("insert into customers values (1, 'one', 'a', 1), (2, 'two', 'b', 2)")
        connection.execute("insert into changes values (9, ?, ?, ?, 'c', now())", change)
        connection.execute(Path("apply.sql").read_text())
        return dict(connection.execute("select customer_id, name from customers").fetchall())


def test_a_new_customer_arrives():
    assert after(["I", 3, "three"]) == {1: "one", 2: "two", 3: "three"}


def test_a_changed_customer_is_changed():
    assert after(["U", 2, "other"]) == {1: "one", 2: "other"}


def test_a_customer_who_is_gone_is_removed():
    assert after(["D", 1, None]) == {2: "two"}
