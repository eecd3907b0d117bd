import csv
from bisect import bisect_left
from datetime import date
from pathlib import Path

import pytest
from expected import SALES, Expected, grouped, total

AS_OF = date(2025, 12, 1)


def measured(warehouse):
    accounts = {x["customer_id"]: x for x in warehouse.rows("customers.customers")}
    sales = []
    for order in warehouse.rows("sales.orders"):
        account, hops = accounts.get(order["customer_id"]), 0
        while account and account["merged_into"]:
            account, hops = accounts[account["merged_into"]], hops + 1
        if account and not account["is_test"] and order["status"] in SALES:
            sales.append(order | {"owner": account["customer_id"], "hops": hops})
    for customer, every in grouped(sales, "owner").items():
        if own := [x for x in every if x["ordered_at"].date() < AS_OF]:
            yield {
                "customer_id": customer,
                "recency_days": (AS_OF - max(x["ordered_at"] for x in own).date()).days,
                "frequency": len(own),
                "monetary_cents": total(own, "quoted_usd_cents"),
                "hops": max(x["hops"] for x in own),
                "bought_since": len(own) < len(every),
            }


def meets(row, rule):
    return all(int(rule[f"min_{x}"]) <= row[f"{x}_score"] <= int(rule[f"max_{x}"]) for x in "rfm")


@pytest.fixture(scope="module")
def customers(warehouse):
    rows = list(measured(warehouse))
    for score, name, sign in (
        ("r", "recency_days", -1),
        ("f", "frequency", 1),
        ("m", "monetary_cents", 1),
    ):
        ranked = sorted(sign * x[name] for x in rows)
        for row in rows:
            row[f"{score}_score"] = 1 + 5 * bisect_left(ranked, sign * row[name]) // len(rows)
    seed = Path(__file__).parents[1] / "seeds/segment_rules.csv"
    rules = sorted(csv.DictReader(seed.read_text().splitlines()), key=lambda x: int(x["priority"]))
    for row in rows:
        row["met"] = [x["segment"] for x in rules if meets(row, x)]
        row["segment"] = [*row["met"], "other"][0]
    return Expected(
        warehouse,
        "dim_customer_rfm",
        ["customer_id"],
        rows,
        customer_id="integer",
        recency_days="integer",
        frequency="integer",
        monetary_cents="integer",
        r_score="integer",
        f_score="integer",
        m_score="integer",
        segment="text",
    )


@pytest.fixture(scope="module")
def segments(warehouse, customers):
    whole = total(customers.rows, "monetary_cents")
    rows = (
        {
            "segment": name,
            "customers": len(own),
            "revenue_percent": 100 * total(own, "monetary_cents") / whole,
        }
        for name, own in grouped(customers.rows, "segment").items()
    )
    columns = {"segment": "text", "customers": "integer", "revenue_percent": "number"}
    return Expected(warehouse, "rpt_segments", ["segment"], rows, **columns)


def test_customers_columns(customers):
    customers.has_its_columns()


def test_one_row_for_a_customer(customers):
    customers.has_its_grain()


def test_customers_rows(customers):
    customers.has_its_rows()


def test_recency(customers):
    customers.agrees("recency_days")


def test_frequency(customers):
    customers.agrees("frequency")


def test_monetary_value(customers):
    customers.agrees("monetary_cents")


def test_an_account_that_took_one_over(customers):
    customers.agrees("frequency", where=lambda x: x["hops"] == 1)


def test_a_chain_of_takeovers(customers):
    customers.agrees("frequency", where=lambda x: x["hops"] > 1)


def test_later_orders_do_not_count(customers):
    customers.agrees("recency_days", where=lambda x: x["bought_since"])


def test_fewer_days_score_higher(customers):
    customers.agrees("r_score")


def test_equal_customers_score_alike(customers):
    customers.agrees("f_score")


def test_the_monetary_score(customers):
    customers.agrees("m_score")


def test_one_rule_is_met(customers):
    customers.agrees("segment", where=lambda x: len(x["met"]) == 1)


def test_the_lowest_priority_wins(customers):
    customers.agrees("segment", where=lambda x: len(x["met"]) > 1)


def test_no_rule_is_met(customers):
    customers.agrees("segment", where=lambda x: not x["met"])


def test_it_builds_on_the_project(customers):
    customers.comes_from("stg_orders", "stg_customers", "segment_rules")


def test_the_customers_are_a_table(customers):
    customers.is_a("table")


def test_customers_after_a_second_build(customers):
    customers.is_the_same_again()


def test_segments_columns(segments):
    segments.has_its_columns()


def test_one_row_for_a_segment(segments):
    segments.has_its_grain()


def test_segments_rows(segments):
    segments.has_its_rows()


def test_the_figures_of_a_segment(segments):
    segments.agrees()


def test_the_report_is_a_view(segments):
    segments.is_a("view")


def test_the_report_builds_on_the_customers(segments):
    segments.comes_from("dim_customer_rfm")
