import pytest
from expected import Expected, grouped


def replayed(customer, feed):
    moments = {x["changed_at"]: x for x in sorted(feed, key=lambda x: x["change_id"])}
    found, address, repeats = [], None, False
    for at, change in sorted(moments.items()):
        new = (change["city"], change["postcode"]) if change["operation"] == "upsert" else None
        repeats |= new == address
        if address and new != address:
            found[-1] |= {"valid_to": at, "is_current": False}
        if new and new != address:
            place = {
                "customer_id": customer,
                "stay": len(found) + 1,
                "city": new[0],
                "postcode": new[1],
            }
            found.append(place | {"valid_from": at, "valid_to": None, "is_current": True})
        address = new
    facts = {
        "tied": len(moments) < len(feed),
        "repeats": repeats,
        "deleted": any(x["operation"] == "delete" for x in feed),
        "bare": any(x["postcode"] is None for x in found),
        "came_back": len({x["postcode"] for x in found}) < len(found),
    }
    return [one | facts for one in found]


@pytest.fixture(scope="module")
def stays(warehouse):
    feeds = grouped(warehouse.rows("customers.address_changes"), "customer_id")
    return Expected(
        warehouse,
        "dim_addresses",
        ["customer_id", "stay"],
        (one for customer, feed in feeds.items() for one in replayed(customer, feed)),
        customer_id="integer",
        stay="integer",
        city="text",
        postcode="text",
        valid_from="timestamp",
        valid_to="timestamp",
        is_current="boolean",
    )


@pytest.fixture(scope="module")
def orders(warehouse, stays):
    history, rows = grouped(stays.rows, "customer_id"), []
    for order in warehouse.rows("sales.orders"):
        at, own = order["ordered_at"], history[order["customer_id"]]
        begun = [x for x in own if x["valid_from"] <= at]
        held = next((x for x in begun if x["is_current"] or at < x["valid_to"]), {})
        facts = {
            "in_a_gap": begun and not held,
            "on_an_edge": any(at in (x["valid_from"], x["valid_to"]) for x in own),
        }
        rows.append(order | facts | {"stay": held.get("stay"), "city": held.get("city")})
    columns = {"order_id": "integer", "stay": "integer", "city": "text"}
    return Expected(warehouse, "fct_order_addresses", ["order_id"], rows, **columns)


def test_stays_columns(stays):
    stays.has_its_columns()


def test_one_row_for_a_stay(stays):
    stays.has_its_grain()


def test_stays_rows(stays):
    stays.has_its_rows()


def test_first_stays(stays):
    stays.agrees("city", "postcode", "valid_from", where=lambda x: x["stay"] == 1)


def test_a_stay_ends_as_the_next_begins(stays):
    stays.agrees("valid_to", "is_current", where=lambda x: not x["bare"])


def test_a_change_that_changes_nothing(stays):
    stays.agrees(where=lambda x: x["repeats"] and not x["bare"])


def test_a_return_is_a_new_stay(stays):
    stays.agrees(where=lambda x: x["came_back"] and not x["bare"])


def test_a_null_postcode(stays):
    stays.agrees(where=lambda x: x["bare"])


def test_a_delete_ends_a_stay(stays):
    stays.agrees(where=lambda x: x["deleted"])


def test_changes_in_the_same_moment(stays):
    stays.agrees(where=lambda x: x["tied"])


def test_the_source_is_declared(stays):
    stays.comes_from("customers.address_changes")


def test_the_stays_are_a_table(stays):
    stays.is_a("table")


def test_stays_after_a_second_build(stays):
    stays.is_the_same_again()


def test_orders_columns(orders):
    orders.has_its_columns()


def test_one_row_for_an_order(orders):
    orders.has_its_grain()


def test_orders_rows(orders):
    orders.has_its_rows()


def test_the_city_at_the_time(orders):
    orders.agrees("city")


def test_the_stay_at_the_time(orders):
    orders.agrees("stay")


def test_an_order_in_the_moment_of_a_move(orders):
    orders.agrees("city", where=lambda x: x["on_an_edge"])


def test_an_order_after_a_delete(orders):
    orders.agrees(where=lambda x: x["in_a_gap"])


def test_a_guest_has_no_address(orders):
    orders.agrees(where=lambda x: x["customer_id"] is None)


def test_the_orders_build_on_the_project(orders):
    orders.comes_from("stg_orders", "dim_addresses")


def test_the_orders_are_a_view(orders):
    orders.is_a("view")
