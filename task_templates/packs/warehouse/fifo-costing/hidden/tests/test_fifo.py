from collections import Counter

import pytest
from expected import Expected, grouped


@pytest.fixture(scope="module")
def stocks(warehouse):
    """Each as its outgoing movements and what is left, worked out unit by unit."""
    real = [x for x in warehouse.rows("inventory.movements") if not x["is_void"]]
    real.sort(key=lambda x: (x["moved_at"], x["movement_id"]))
    found = {}
    for place, own in grouped(real, "product_id", "site").items():
        units = [x for x in own if x["kind"] == "receipt" for _ in range(x["quantity"])]
        moments, out = Counter(x["moved_at"] for x in own), []
        for one in (x for x in own if x["kind"] != "receipt"):
            taken, units = units[: one["quantity"]], units[one["quantity"] :]
            figures = {
                "layers": len({x["movement_id"] for x in taken}),
                "cost_cents": sum(x["unit_cost_cents"] for x in taken),
                "uncovered_quantity": one["quantity"] - len(taken),
                "waited": any(x["moved_at"] > one["moved_at"] for x in taken),
                "tied": moments[one["moved_at"]] > 1,
                "never_stocked": all(x["kind"] != "receipt" for x in own),
            }
            out.append(one | figures)
        found[place] = out, units
    return found


@pytest.fixture(scope="module")
def costs(warehouse, stocks):
    return Expected(
        warehouse,
        "fct_cost_of_goods",
        ["movement_id"],
        (x for out, _ in stocks.values() for x in out),
        movement_id="integer",
        kind="text",
        layers="integer",
        cost_cents="integer",
        uncovered_quantity="integer",
    )


@pytest.fixture(scope="module")
def values(warehouse, stocks):
    rows = (
        {
            "product_id": product,
            "site": site,
            "on_hand": len(units),
            "value_cents": sum(x["unit_cost_cents"] for x in units),
            "oldest_layer_at": units[0]["moved_at"] if units else None,
            "untouched": not out,
        }
        for (product, site), (out, units) in stocks.items()
    )
    return Expected(
        warehouse,
        "rpt_stock_value",
        ["product_id", "site"],
        rows,
        product_id="integer",
        site="text",
        on_hand="integer",
        value_cents="integer",
        oldest_layer_at="timestamp",
    )


def test_costs_columns(costs):
    costs.has_its_columns()


def test_one_row_for_a_movement(costs):
    costs.has_its_grain()


def test_costs_rows(costs):
    costs.has_its_rows()


def test_the_kinds(costs):
    costs.agrees("kind")


def test_a_sale_from_one_layer(costs):
    costs.agrees(where=lambda x: x["layers"] == 1)


def test_a_sale_across_layers(costs):
    costs.agrees("cost_cents", where=lambda x: x["layers"] > 1)


def test_a_layer_that_is_only_touched_does_not_count(costs):
    costs.agrees("layers")


def test_a_write_off_takes_units_too(costs):
    costs.agrees(where=lambda x: x["kind"] == "write_off")


def test_movements_in_the_same_moment(costs):
    costs.agrees(where=lambda x: x["tied"])


def test_units_that_were_sold_before_they_came(costs):
    costs.agrees(where=lambda x: x["waited"])


def test_a_sale_that_is_covered_in_part(costs):
    costs.agrees(where=lambda x: x["uncovered_quantity"] and x["layers"])


def test_a_product_that_never_arrived(costs):
    costs.agrees(where=lambda x: x["never_stocked"])


def test_the_source_is_declared(costs):
    costs.comes_from("inventory.movements")


def test_the_costs_are_a_table(costs):
    costs.is_a("table")


def test_costs_after_a_second_build(costs):
    costs.is_the_same_again()


def test_values_columns(values):
    values.has_its_columns()


def test_one_row_for_a_product_and_site(values):
    values.has_its_grain()


def test_values_rows(values):
    values.has_its_rows()


def test_the_units_on_hand(values):
    values.agrees("on_hand")


def test_the_newest_layers_are_left(values):
    values.agrees("value_cents")


def test_the_oldest_layer(values):
    values.agrees("oldest_layer_at")


def test_a_stock_that_is_sold_out(values):
    values.agrees(where=lambda x: not x["on_hand"])


def test_a_stock_that_never_sold(values):
    values.agrees(where=lambda x: x["untouched"])


def test_the_values_are_a_view(values):
    values.is_a("view")
