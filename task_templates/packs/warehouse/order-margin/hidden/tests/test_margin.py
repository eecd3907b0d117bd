import pytest
from expected import SALES, Expected, grouped, total


def with_margin(row):
    revenue, margin = row["revenue_cents"], row["margin_cents"]
    return row | {"margin_percent": 100 * margin / revenue if revenue else None}


def worked_out(order, lines, refunds, parcels, costs):
    day, goods, on_an_edge = order["ordered_at"].date(), 0, False
    for line in lines:
        begun = (x for x in costs[line["product_id"]] if x["valid_from"] <= day)
        cost = max(begun, key=lambda x: x["valid_from"])
        goods += line["quantity"] * cost["unit_cost_cents"]
        on_an_edge |= cost["valid_from"] == day
    listed = sum(x["quantity"] * x["unit_price_minor"] for x in lines)
    revenue = listed - total(lines, "discount_minor") - total(refunds, "amount_minor")
    shipping = sum(x["cost_cents"] for x in parcels if not x["is_voided"])
    return order | {
        "ordered_on": day,
        "month": day.replace(day=1),
        "revenue_cents": revenue,
        "goods_cents": goods,
        "shipping_cents": shipping,
        "margin_cents": revenue - goods - shipping,
        "on_an_edge": on_an_edge,
        "undiscounted": any(x["discount_minor"] is None for x in lines),
        "refunds": len(refunds),
        "parcels": len(parcels),
        "voided": any(x["is_voided"] for x in parcels),
    }


@pytest.fixture(scope="module")
def orders(warehouse):
    names = ("sales.order_lines", "sales.refunds", "logistics.shipments")
    parts = [grouped(warehouse.rows(name), "order_id") for name in names]
    costs = grouped(warehouse.rows("catalog.product_costs"), "product_id")
    rows = (
        with_margin(worked_out(one, *(x[one["order_id"]] for x in parts), costs))
        for one in warehouse.rows("sales.orders")
        if one["status"] in SALES and one["currency"] == "USD"
    )
    return Expected(
        warehouse,
        "fct_order_margin",
        ["order_id"],
        rows,
        order_id="integer",
        ordered_on="date",
        revenue_cents="integer",
        goods_cents="integer",
        shipping_cents="integer",
        margin_cents="integer",
        margin_percent="number",
    )


@pytest.fixture(scope="module")
def months(warehouse, orders):
    sums = ("revenue_cents", "margin_cents")
    rows = (
        with_margin({"month": month, "orders": len(own), **{x: total(own, x) for x in sums}})
        for month, own in grouped(orders.rows, "month").items()
    )
    return Expected(
        warehouse,
        "rpt_monthly_margin",
        ["month"],
        rows,
        month="date",
        orders="integer",
        revenue_cents="integer",
        margin_cents="integer",
        margin_percent="number",
    )


def test_orders_columns(orders):
    orders.has_its_columns()


def test_one_row_for_an_order(orders):
    orders.has_its_grain()


def test_orders_rows(orders):
    orders.has_its_rows()


def test_a_line_with_no_discount(orders):
    orders.agrees("revenue_cents", where=lambda x: x["undiscounted"] and not x["on_an_edge"])


def test_two_equal_refunds(orders):
    orders.agrees("revenue_cents", where=lambda x: x["refunds"] > 1 and not x["on_an_edge"])


def test_the_cost_of_the_day(orders):
    orders.agrees("goods_cents", where=lambda x: not x["on_an_edge"])


def test_the_first_day_of_a_new_cost(orders):
    orders.agrees("goods_cents", "revenue_cents", where=lambda x: x["on_an_edge"])


def test_a_voided_parcel(orders):
    orders.agrees("shipping_cents", where=lambda x: x["voided"])


def test_an_order_with_no_parcel(orders):
    orders.agrees("shipping_cents", where=lambda x: not x["parcels"])


def test_several_parcels(orders):
    orders.agrees("shipping_cents", where=lambda x: x["parcels"] > 1)


def test_the_margins(orders):
    orders.agrees("margin_cents", "margin_percent")


def test_a_free_order_has_no_percentage(orders):
    orders.agrees("margin_percent", where=lambda x: not x["revenue_cents"])


def test_the_orders_are_a_table(orders):
    orders.is_a("table")


def test_the_sources_are_declared(orders):
    orders.comes_from("sales.refunds", "catalog.product_costs", "logistics.shipments")


def test_orders_after_a_second_build(orders):
    orders.is_the_same_again()


def test_months_columns(months):
    months.has_its_columns()


def test_one_row_for_a_month(months):
    months.has_its_grain()


def test_months_rows(months):
    months.has_its_rows()


def test_the_orders_of_a_month(months):
    months.agrees("orders")


def test_the_sums_of_a_month(months):
    months.agrees("revenue_cents", "margin_cents")


def test_the_percentage_is_no_average(months):
    months.agrees("margin_percent")


def test_the_months_are_a_view(months):
    months.is_a("view")
