from datetime import timedelta

import pytest
from expected import SALES, Expected, grouped, total

MODELS = ("last", "linear", "position", "decay")
WINDOW = timedelta(days=30)
EXACT = 1e-6


def journey(order, touches, previous):
    at = order["ordered_at"]
    near = [x for x in touches if at - WINDOW <= x["touched_at"] < at]
    own = [x for x in near if previous is None or x["touched_at"] >= previous]
    chosen = [x for x in own if x["channel"] != "direct"] or own
    chosen = chosen or [{"touch_id": None, "channel": "unattributed", "touched_at": at}]
    weights = [0.5 ** ((at - x["touched_at"]) / timedelta(days=7)) for x in chosen]
    count = len(chosen)
    ends = [1 / count] * count if count < 3 else [0.4, *[0.2 / (count - 2)] * (count - 2), 0.4]
    for place, touch in enumerate(chosen):
        yield touch | {
            "order_id": order["order_id"],
            "cents": order["quoted_usd_cents"],
            "step": place + 1,
            "steps": count,
            "last_share": float(place == count - 1),
            "linear_share": 1 / count,
            "position_share": ends[place],
            "decay_share": weights[place] / sum(weights),
            "cut_short": len(own) < len(near),
            "had_direct": len(chosen) < len(own),
            "on_an_edge": any(x["touched_at"] in (at, at - WINDOW) for x in touches),
        }


@pytest.fixture(scope="module")
def steps(warehouse):
    logged = grouped(warehouse.rows("marketing.touches"), "customer_id", "touched_at", "channel")
    once = [min(x, key=lambda y: y["touch_id"]) | {"twice": len(x) > 1} for x in logged.values()]
    touches = grouped(sorted(once, key=lambda x: (x["touched_at"], x["touch_id"])), "customer_id")
    sales = [x for x in warehouse.rows("sales.orders") if x["status"] in SALES and x["customer_id"]]
    rows, previous = [], {}
    for order in sorted(sales, key=lambda x: (x["ordered_at"], x["order_id"])):
        customer = order["customer_id"]
        rows += journey(order, touches[customer], previous.get(customer))
        previous[customer] = order["ordered_at"]
    shares = {f"{one}_share": "number" for one in MODELS}
    return Expected(
        warehouse,
        "fct_attribution",
        ["order_id", "step"],
        rows,
        order_id="integer",
        step="integer",
        touch_id="integer",
        channel="text",
        **shares,
    )


@pytest.fixture(scope="module")
def channels(warehouse, steps):
    rows = (
        {
            "channel": channel,
            "conversions": len({x["order_id"] for x in own}),
            "cents": total(own, "cents"),
        }
        | {f"{one}_cents": sum(x[f"{one}_share"] * x["cents"] for x in own) for one in MODELS}
        for channel, own in grouped(steps.rows, "channel").items()
    )
    cents = {f"{one}_cents": "number" for one in MODELS}
    columns = {"channel": "text", "conversions": "integer", **cents}
    return Expected(warehouse, "rpt_channel_revenue", ["channel"], rows, **columns)


def test_steps_columns(steps):
    steps.has_its_columns()


def test_one_row_for_a_step(steps):
    steps.has_its_grain()


def test_steps_rows(steps):
    steps.has_its_rows()


def test_the_order_of_the_touches(steps):
    steps.agrees("touch_id", "channel")


def test_a_touch_that_was_logged_twice(steps):
    steps.agrees("touch_id", where=lambda x: x.get("twice"))


def test_the_edges_of_the_window(steps):
    steps.agrees("touch_id", "linear_share", where=lambda x: x["on_an_edge"])


def test_a_journey_starts_after_the_last_conversion(steps):
    steps.agrees("touch_id", where=lambda x: x["cut_short"])


def test_direct_gives_way(steps):
    steps.agrees("touch_id", where=lambda x: x["had_direct"])


def test_direct_alone_stays(steps):
    steps.agrees("touch_id", where=lambda x: x["channel"] == "direct")


def test_a_conversion_with_no_touch(steps):
    steps.agrees(where=lambda x: x["touch_id"] is None)


def test_the_last_touch(steps):
    steps.agrees("last_share", within=EXACT)


def test_linear_shares(steps):
    steps.agrees("linear_share", within=EXACT)


def test_position_with_one_step(steps):
    steps.agrees("position_share", where=lambda x: x["steps"] == 1, within=EXACT)


def test_position_with_two_steps(steps):
    steps.agrees("position_share", where=lambda x: x["steps"] == 2, within=EXACT)


def test_position_with_more_steps(steps):
    steps.agrees("position_share", where=lambda x: x["steps"] > 2, within=EXACT)


def test_time_decay(steps):
    steps.agrees("decay_share", within=EXACT)


def test_it_builds_on_the_staged_orders(steps):
    steps.comes_from("stg_orders", "marketing.touches")


def test_the_steps_are_a_table(steps):
    steps.is_a("table")


def test_steps_after_a_second_build(steps):
    steps.is_the_same_again()


def test_channels_columns(channels):
    channels.has_its_columns()


def test_one_row_for_a_channel(channels):
    channels.has_its_grain()


def test_channels_rows(channels):
    channels.has_its_rows()


def test_an_order_counts_once_for_a_channel(channels):
    channels.agrees("conversions")


def test_the_report_is_a_view(channels):
    channels.is_a("view")


def test_the_report_builds_on_the_steps(channels):
    channels.comes_from("fct_attribution")


@pytest.mark.parametrize("model", MODELS)
def test_the_cents_of_a_channel(channels, model):
    """Shares that were rounded to six decimals are good enough."""
    channels.agrees(f"{model}_cents", within=0.5 + EXACT * max(x["cents"] for x in channels.rows))
