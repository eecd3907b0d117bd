import re

import pytest
from expected import Expected, grouped, total


def by_order(rows):
    found = ((re.fullmatch(r" *ORD[- ](\d+) *", x["reference"] or "", re.I), x) for x in rows)
    return grouped([row | {"order": int(match[1])} for match, row in found if match], "order")


def reconciled(order, entries, payments):
    ledger = total(entries, "debit_cents") - total(entries, "credit_cents")
    settled = sum(x["amount_cents"] * (1 if x["kind"] == "charge" else -1) for x in payments)
    posted_on = min((x["posted_on"] for x in entries), default=None)
    settled_on = min((x["settled_on"] for x in payments), default=None)
    if not (entries and payments):
        status = "missing_in_processor" if entries else "missing_in_ledger"
    elif abs(ledger - settled) > 1:
        status = "amount_mismatch"
    elif posted_on.replace(day=1) != settled_on.replace(day=1):
        status = "timing_difference"
    else:
        status = "matched"
    return {
        "order_id": order,
        "ledger_cents": ledger,
        "settled_cents": settled,
        "difference_cents": ledger - settled,
        "first_posted_on": posted_on,
        "first_settled_on": settled_on,
        "status": status,
    }


@pytest.fixture(scope="module")
def orders(warehouse):
    cash = [x for x in warehouse.rows("finance.ledger_entries") if x["account"] == "1010"]
    undone = {
        x[key] for x in cash if x["reverses_entry_id"] for key in ("entry_id", "reverses_entry_id")
    }
    entries = by_order(x for x in cash if x["entry_id"] not in undone)
    corrected = by_order(x for x in cash if x["entry_id"] in undone)
    reported = by_order(warehouse.rows("payments.settlements"))
    rows = []
    for order in {*entries, *reported}:
        payments = [x for x in reported[order] if x["status"] == "settled"]
        if entries[order] or payments:
            facts = {
                "corrected": order in corrected,
                "failed": len(reported[order]) > len(payments),
            }
            facts["refunded"] = any(x["kind"] == "refund" for x in payments)
            rows.append(reconciled(order, entries[order], payments) | facts)
    return Expected(
        warehouse,
        "fct_reconciliation",
        ["order_id"],
        rows,
        order_id="integer",
        ledger_cents="integer",
        settled_cents="integer",
        difference_cents="integer",
        first_posted_on="date",
        first_settled_on="date",
        status="text",
    )


@pytest.fixture(scope="module")
def summary(warehouse, orders):
    rows = (
        {
            "status": status,
            "orders": len(own),
            "unexplained_cents": sum(abs(x["difference_cents"]) for x in own),
        }
        for status, own in grouped(orders.rows, "status").items()
    )
    columns = {"status": "text", "orders": "integer", "unexplained_cents": "integer"}
    return Expected(warehouse, "rpt_reconciliation", ["status"], rows, **columns)


def test_orders_columns(orders):
    orders.has_its_columns()


def test_one_row_for_an_order(orders):
    orders.has_its_grain()


def test_orders_rows(orders):
    orders.has_its_rows()


def test_the_ledger_side(orders):
    orders.agrees("ledger_cents")


def test_the_processor_side(orders):
    orders.agrees("settled_cents")


def test_the_difference(orders):
    orders.agrees("difference_cents")


def test_the_first_dates(orders):
    orders.agrees("first_posted_on", "first_settled_on")


def test_a_correction_leaves_no_trace(orders):
    orders.agrees(where=lambda x: x["corrected"])


def test_a_failed_charge_does_not_count(orders):
    orders.agrees(where=lambda x: x["failed"])


def test_a_refund_is_money_out(orders):
    orders.agrees(where=lambda x: x["refunded"])


def test_one_cent_is_no_mismatch(orders):
    orders.agrees("status", where=lambda x: abs(x["difference_cents"]) == 1)


def test_two_cents_are_a_mismatch(orders):
    orders.agrees("status", where=lambda x: abs(x["difference_cents"]) == 2)


def test_a_net_of_zero_is_not_missing(orders):
    orders.agrees("status", where=lambda x: not (x["ledger_cents"] or x["settled_cents"]))


def test_orders_that_the_ledger_lacks(orders):
    orders.agrees(where=lambda x: x["status"] == "missing_in_ledger")


def test_orders_that_the_processor_lacks(orders):
    orders.agrees(where=lambda x: x["status"] == "missing_in_processor")


def test_the_turn_of_a_month(orders):
    orders.agrees("status", where=lambda x: x["status"] == "timing_difference")


def test_the_sources_are_declared(orders):
    orders.comes_from("finance.ledger_entries", "payments.settlements")


def test_the_facts_are_a_table(orders):
    orders.is_a("table")


def test_orders_after_a_second_build(orders):
    orders.is_the_same_again()


def test_summary_columns(summary):
    summary.has_its_columns()


def test_one_row_for_a_status(summary):
    summary.has_its_grain()


def test_summary_rows(summary):
    summary.has_its_rows()


def test_the_summary_figures(summary):
    summary.agrees()


def test_the_summary_is_a_view(summary):
    summary.is_a("view")


def test_the_summary_builds_on_the_facts(summary):
    summary.comes_from("fct_reconciliation")
