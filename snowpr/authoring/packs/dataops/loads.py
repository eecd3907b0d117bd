"""Pipelines that count rows twice. They are graded on other data than the agent sees."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from random import Random

from snowpr.authoring.packs.dataops.truth import truth
from snowpr.authoring.packs.pack import Generated, as_csv

_FIRST_DAY = date(2025, 1, 1)
_GATEWAYS = ("card", "bank", "wallet")
_REGIONS = ("north", "south", "east", "west")

Sample = tuple[dict[str, str], dict[str, float]]
"""The input tables, and the figures that a correct pipeline computes from them."""


def retried_load(seed: int, scale: int) -> Generated:
    return _shown_and_hidden(_batches, f"retried-load {seed}", scale)


def fan_out(seed: int, scale: int) -> Generated:
    return _shown_and_hidden(_orders, f"fan-out {seed}", scale)


def _shown_and_hidden(sample: Callable[[Random, int], Sample], seed: str, scale: int) -> Generated:
    """Generates one sample that the agent sees, and another for grading."""
    (shown, _), (unseen, items) = (sample(Random(f"{seed} {use}"), scale) for use in "ab")
    return Generated(
        start={f"data/{name}.csv": text for name, text in shown.items()},
        hidden={f"tests/data/{name}.csv": text for name, text in unseen.items()} | truth(items),
        shared_folders=["_sql"],
    )


def _batches(random: Random, scale: int) -> Sample:
    """Generates batches that load whole, start again, or resume just before where they broke."""
    rows: list[tuple[object, ...]] = []
    items: dict[str, float] = {}
    for batch in range(scale + 3):
        gateway, day = _GATEWAYS[batch % 3], _FIRST_DAY + timedelta(batch // 3 % 365)
        payments = [(random.randrange(100, 900), random.randrange(5, 400) * 50) for _ in range(9)]
        # Someone pays the same sum twice in a day, and both count.
        payments.append(payments[0])
        broke_at = random.randrange(4, 8)
        scenario = batch if batch < 4 else random.randrange(6)
        attempts = {
            1: [range(broke_at), range(10)],
            2: [range(broke_at), range(broke_at - 2, 10)],
            3: [range(2), range(broke_at), range(1, 10)],
        }.get(scenario, [range(10)])
        for attempt, indexes in enumerate(attempts, start=1):
            for index in indexes:
                account, cents = payments[index]
                if attempt > 1 and index == broke_at - 1:
                    cents += random.choice((-75, 125))
                # Each gateway counts its payments from 1.
                number = batch // 3 * 10 + index + 1
                rows.append((batch + 1, attempt, gateway, number, account, day, cents))
                items[f"{gateway}/{number}/{account}/{day}"] = cents
    random.shuffle(rows)
    header = ("batch_id", "attempt", "gateway", "payment_id", "account_id", "paid_on", "cents")
    return {"landed_payments": as_csv(header, rows)}, items


def _orders(random: Random, scale: int) -> Sample:
    tables: dict[str, list[tuple[object, ...]]] = defaultdict(list)
    items: dict[str, float] = defaultdict(int)
    for customer in range(1, scale + 4):
        before, after = random.sample(_REGIONS, 2)
        moved = _FIRST_DAY + timedelta(random.randrange(60, 300)) if customer % 3 == 1 else None
        tables["regions"].append((customer, before, _FIRST_DAY, moved))
        tables["regions"] += [(customer, after, moved, None)] if moved else []
        price = random.randrange(20, 300) * 100
        for index in range(random.randrange(3, 6)):
            day = _FIRST_DAY + timedelta(random.randrange(365))
            day = moved if moved and not index else day
            # Orders of one size, and parcels of one cost, defeat `sum(distinct ...)`.
            cents = price if index < 3 else random.randrange(20, 300) * 100
            tables["orders"].append((order := len(tables["orders"]) + 1, customer, day, cents))
            parcels = [random.choice((450, 450, 790)) for _ in range(order % 4)]
            for cost in parcels:
                tables["parcels"].append((len(tables["parcels"]) + 1, order, cost))
            row = f"{customer}/{after if moved and day >= moved else before}"
            items[f"{row}/orders"] += 1
            items[f"{row}/revenue_cents"] += cents
            items[f"{row}/postage_cents"] += sum(parcels)
    headers = {
        "regions": ("customer_id", "region", "valid_from", "valid_to"),
        "orders": ("order_id", "customer_id", "ordered_on", "cents"),
        "parcels": ("parcel_id", "order_id", "postage_cents"),
    }
    return {name: as_csv(header, tables[name]) for name, header in headers.items()}, items
