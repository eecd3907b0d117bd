import pytest
from expected import SALES, Expected, grouped, require, total


def documents(warehouse):
    testers = {x["customer_id"] for x in warehouse.rows("customers.customers") if x["is_test"]}
    lines = grouped(warehouse.rows("sales.order_lines"), "order_id")
    refunds = grouped(warehouse.rows("sales.refunds"), "order_id")
    for order in warehouse.rows("sales.orders"):
        if order["status"] in SALES and order["customer_id"] not in testers:
            own = lines[order["order_id"]]
            minor = sum(x["quantity"] * x["unit_price_minor"] for x in own) - total(
                own, "discount_minor"
            )
            yield order, "sale", order["order_id"], order["ordered_at"].date(), minor
            for one in refunds[order["order_id"]]:
                yield (
                    order,
                    "refund",
                    one["refund_id"],
                    one["refunded_at"].date(),
                    -one["amount_minor"],
                )


@pytest.fixture(scope="module")
def bookings(warehouse):
    digits = {x["currency"]: x["minor_digits"] for x in warehouse.rows("finance.currencies")}
    rates, rows = grouped(warehouse.rows("finance.exchange_rates"), "currency"), []
    for order, kind, number, day, minor in documents(warehouse):
        known = [x for x in rates[order["currency"]] if x["rate_date"] <= day]
        rate = max(known, key=lambda x: (x["rate_date"], x["published_at"]), default={})
        rows.append(
            {
                "kind": kind,
                "document_id": number,
                "booked_on": day,
                "month": day.replace(day=1),
                "currency": order["currency"],
                "amount_minor": minor,
                "rate_date": rate.get("rate_date"),
                "amount_usd": minor * rate.get("usd_rate", 1) / 10 ** digits[order["currency"]],
                "guest": order["customer_id"] is None,
                "corrected": sum(x["rate_date"] == rate["rate_date"] for x in known) > 1,
            }
        )
    return Expected(
        warehouse,
        "fct_revenue",
        ["kind", "document_id"],
        rows,
        kind="text",
        document_id="integer",
        booked_on="date",
        currency="text",
        amount_minor="integer",
        rate_date="date",
        amount_usd="number",
    )


@pytest.fixture(scope="module")
def months(warehouse, bookings):
    rows = []
    for (month, currency), own in grouped(bookings.rows, "month", "currency").items():
        sales, refunds = ([x for x in own if x["kind"] == kind] for kind in ("sale", "refund"))
        gross, back = total(sales, "amount_usd"), -total(refunds, "amount_usd")
        figures = {"gross_usd": gross, "refunds_usd": back, "net_usd": gross - back}
        rows.append({"month": month, "currency": currency, "sales": len(sales), **figures})
    return Expected(
        warehouse,
        "rpt_monthly_revenue",
        ["month", "currency"],
        rows,
        month="date",
        currency="text",
        sales="integer",
        gross_usd="number",
        refunds_usd="number",
        net_usd="number",
    )


def test_bookings_columns(bookings):
    bookings.has_its_columns()


def test_one_row_for_a_document(bookings):
    bookings.has_its_grain()


def test_bookings_rows(bookings):
    bookings.has_its_rows()


def test_the_amounts_as_paid(bookings):
    bookings.agrees("amount_minor", "currency", "booked_on")


def test_a_guest_is_no_tester(bookings):
    bookings.agrees("amount_minor", where=lambda x: x["guest"])


def test_a_free_order_is_a_sale(bookings):
    bookings.agrees(where=lambda x: not x["amount_minor"])


def test_dollars_need_no_rate(bookings):
    bookings.agrees(where=lambda x: x["currency"] == "USD")


def test_euros_and_pounds(bookings):
    bookings.agrees(where=lambda x: x["currency"] in ("EUR", "GBP"))


def test_a_currency_with_no_minor_unit(bookings):
    bookings.agrees(where=lambda x: x["currency"] == "JPY")


def test_a_currency_with_three_digits(bookings):
    bookings.agrees(where=lambda x: x["currency"] == "KWD")


def test_a_day_with_no_rate(bookings):
    bookings.agrees("rate_date", where=lambda x: x["rate_date"] not in (None, x["booked_on"]))


def test_a_corrected_rate(bookings):
    bookings.agrees(where=lambda x: x["corrected"] and x["currency"] in ("EUR", "GBP"))


def test_a_refund_has_its_own_day(bookings):
    bookings.agrees("booked_on", "rate_date", where=lambda x: x["kind"] == "refund")


def test_the_sources_are_declared(bookings):
    bookings.comes_from("sales.order_lines", "sales.refunds", "finance.exchange_rates")


def test_the_facts_are_a_table(bookings):
    bookings.is_a("table")


def test_bookings_after_a_second_build(bookings):
    bookings.is_the_same_again()


def test_the_macro_converts(warehouse):
    models = {"fct_revenue", *(x for x in warehouse.model("fct_revenue").upstream if "." not in x)}
    require(any("to_usd" in warehouse.model(x).macros for x in models), "No model calls to_usd.")


def test_months_columns(months):
    months.has_its_columns()


def test_one_row_for_a_month_and_currency(months):
    months.has_its_grain()


def test_months_rows(months):
    months.has_its_rows()


def test_the_count_of_sales(months):
    months.agrees("sales")


def test_gross_revenue(months):
    months.agrees("gross_usd")


def test_refunds_and_the_net(months):
    months.agrees("refunds_usd", "net_usd")


def test_the_report_is_a_table(months):
    months.is_a("table")


def test_the_report_builds_on_the_facts(months):
    months.comes_from("fct_revenue")
