"""The tables that arrive as streams: marketing touches, changes of address and web events."""

from collections.abc import Iterator
from datetime import timedelta
from random import Random

from snowpr.authoring.packs.warehouse.shop import Shop
from snowpr.authoring.packs.warehouse.table import DAY, Row, Table, moment, numbered

_CHANNELS = ("search", "social", "email", "display", "affiliate", "direct", "direct")
_CITIES = ("Austin", "Bremen", "Leeds", "Osaka", "Porto", "Quebec")
_EVENTS = ("view", "view", "cart", "checkout")


def generate(random: Random, shop: Shop) -> list[Table]:
    return [
        Table(
            "marketing.touches",
            "Each time that a customer came to us through a channel.",
            "touch_id integer, customer_id integer, touched_at timestamp, channel varchar",
            numbered(random, [*_touches(random, shop)]),
        ),
        Table(
            "customers.address_changes",
            "A feed of changes. `operation` is upsert or delete.",
            "change_id integer, customer_id integer, changed_at timestamp, operation varchar, "
            "city varchar, postcode varchar",
            numbered(random, [*_addresses(random, shop)]),
        ),
        Table(
            "web.events",
            "A row for each delivery of an event. `loaded_at` is when it reached the warehouse.",
            "event_id integer, occurred_at timestamp, loaded_at timestamp, event_type varchar, "
            "value_cents integer, is_deleted boolean",
            [*_events(random, len(shop.orders))],
        ),
    ]


def _touches(random: Random, shop: Shop) -> Iterator[Row]:
    for order in (order for order in shop.orders if order.customer):
        ages = [random.randrange(60, 40 * 86_400) for _ in range(order.id % 6)]
        ages += {1: [30 * 86_400], 2: [0], 3: ages[:1]}.get(order.id % 13, [])
        for age in ages:
            row = order.customer, order.at - timedelta(seconds=age), random.choice(_CHANNELS)
            yield from [row] * (1 + (random.random() < 0.08))


def _addresses(random: Random, shop: Shop) -> Iterator[Row]:
    ordered = {order.customer: order.at for order in shop.orders}
    for customer in (n for n in range(1, shop.customers + 1) if n % 19):
        a, b = ((city, f"{random.randrange(10**5):05}") for city in random.sample(_CITIES, 2))
        partial, deleted = (a[0], None), (None, None)
        scenarios = (
            *([a], [a, b], [a, b, a], [a, a, b], [partial, a, partial], [partial, partial, b]),
            *([a, deleted], [a, deleted, a], [deleted, a, deleted, deleted, b]),
        )
        scenario = scenarios[customer % len(scenarios)]
        times = [moment(random) - 40 * DAY for _ in scenario]
        if customer % 4 == 0:
            times[-1] = ordered.get(customer, times[-1])
        for at, address in zip(sorted(times), scenario, strict=True):
            yield customer, at, "delete" if address == deleted else "upsert", *address
        if customer % 10 == 0:
            yield customer, times[0], "upsert", "Turin", "10121"


def _events(random: Random, count: int) -> Iterator[Row]:
    for n in range(1, count + 1):
        at, kind, cents = moment(random, 120), random.choice(_EVENTS), random.randrange(9000)
        loaded = (at + (9 if n % 14 == 0 else 1) * DAY).replace(hour=2, minute=0, second=0)
        yield from [(n, at, loaded, kind, cents, False)] * (1 + (n % 25 == 0))
        if n % 10 == 0:
            yield n, at - DAY * (n % 20 == 0), loaded + 2 * DAY, kind, cents + 100, n % 30 == 0
