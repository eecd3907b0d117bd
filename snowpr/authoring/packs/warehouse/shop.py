"""Customers, products and orders. Rare cases depend on ids, so that every seed has them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from snowpr.authoring.packs.warehouse.table import DAY, Row, Table, moment, numbered

CURRENCIES = {
    "USD": (2, 1.0),
    "EUR": (2, 1.08),
    "GBP": (2, 1.27),
    "JPY": (0, 0.0067),
    "KWD": (3, 3.25),
}
"""Each currency's digits after the point, and its usual value in dollars."""
_COUNTRIES = ("US", "US", "DE", "GB", "JP", "KW")
_CATEGORIES = ("kitchen", "garden", "office", "toys", "sport")
_STATUSES = ("delivered",) * 6 + ("shipped", "shipped", "cancelled", "pending")
_QUARTERS = (
    datetime(2024, 12, 1),
    datetime(2025, 4, 1),
    datetime(2025, 7, 1),
    datetime(2025, 10, 1),
)


@dataclass(frozen=True)
class Order:
    id: int
    customer: int | None
    at: datetime
    status: str
    currency: str
    lines: Sequence[tuple[int, int, int, int | None]]
    """Product, quantity, unit price and discount."""

    @property
    def minor(self) -> int:
        """Its total, in the minor unit of its currency."""
        return sum(count * price - (discount or 0) for _, count, price, discount in self.lines)

    @property
    def usd_cents(self) -> int:
        digits, rate = CURRENCIES[self.currency]
        return int(self.minor * rate * 100 // 10**digits)

    @property
    def is_sale(self) -> bool:
        return self.status in ("delivered", "shipped")


@dataclass(frozen=True)
class Shop:
    customers: int
    products: int
    orders: Sequence[Order]
    tables: Sequence[Table]


def generate(random: Random, size: int) -> Shop:
    customers, prices = 5 * size, [random.randrange(5, 200) * 100 - 1 for _ in range(size)]
    orders = [_order(random, n, customers, prices) for n in range(1, 30 * size + 1)]
    tables = [
        Table(
            "customers.customers",
            "Accounts. `merged_into` names the account that took this one over.",
            "customer_id integer, country varchar, signed_up_on date, is_test boolean, "
            "merged_into integer",
            [*_customers(random, customers)],
        ),
        Table(
            "catalog.products",
            "What is for sale.",
            "product_id integer, category varchar, list_price_cents integer",
            [(n, random.choice(_CATEGORIES), price) for n, price in enumerate(prices, start=1)],
        ),
        Table(
            "catalog.product_costs",
            "What a unit costs us, from `valid_from` up to and not including `valid_to`.",
            "product_id integer, valid_from date, valid_to date, unit_cost_cents integer",
            [*_costs(random, prices)],
        ),
        Table(
            "sales.orders",
            "A guest's has no `customer_id`. `quoted_usd_cents` is the checkout's estimate.",
            "order_id integer, customer_id integer, ordered_at timestamp, status varchar, "
            "currency varchar, quoted_usd_cents integer",
            [
                (order.id, order.customer, order.at, order.status, order.currency, order.usd_cents)
                for order in orders
            ],
        ),
        Table(
            "sales.order_lines",
            "In the minor unit of the order's currency. A discount is on the whole line.",
            "order_id integer, line_number integer, product_id integer, quantity integer, "
            "unit_price_minor integer, discount_minor integer",
            [
                (order.id, n, *line)
                for order in orders
                for n, line in enumerate(order.lines, start=1)
            ],
        ),
        Table(
            "sales.refunds",
            "In the minor unit of the order's currency. An order can have several.",
            "refund_id integer, order_id integer, refunded_at timestamp, amount_minor integer",
            numbered(random, [*_refunds(random, orders)]),
        ),
        Table(
            "logistics.shipments",
            "Parcels. A label that was voided was never paid for.",
            "shipment_id integer, order_id integer, cost_cents integer, is_voided boolean",
            numbered(random, [*_shipments(random, orders)]),
        ),
    ]
    return Shop(customers, size, orders, tables)


def _customers(random: Random, count: int) -> Iterator[Row]:
    for n in range(1, count + 1):
        # An account that took one over may have been taken over in turn, and that one again.
        merged = n - 1 if n % 17 == 0 or n % 34 == 33 or n % 68 == 66 else None
        signed_up = (moment(random) - 400 * DAY).date()
        yield n, random.choice(_COUNTRIES), signed_up, n % 29 == 0, merged


def _costs(random: Random, prices: Sequence[int]) -> Iterator[Row]:
    for product, price in enumerate(prices, start=1):
        for since, until in zip(_QUARTERS, (*_QUARTERS[1:], None), strict=True):
            cost = price * random.randrange(35, 70) // 100
            yield product, since.date(), until and until.date(), cost


def _order(random: Random, n: int, customers: int, prices: Sequence[int]) -> Order:
    currency = "USD" if n % 2 else random.choice([*CURRENCIES])
    digits, rate = CURRENCIES[currency]
    lines = []
    for product in random.sample(range(len(prices)), random.randrange(1, 4)):
        price, count = round(prices[product] * 10**digits / 100 / rate), random.randrange(1, 4)
        discount = count * price if n % 53 == 0 else random.choice((None, None, 0, price // 10))
        lines.append((product + 1, count, price, discount))
    at = random.choice(_QUARTERS[1:]) + timedelta(seconds=n) if n % 31 == 0 else moment(random)
    # Some buy often and some never. The last tenth have no order.
    customer = 1 + int(random.random() * random.uniform(0.3, 0.9) * customers)
    customer = {1: 68, 3: 58, 5: 34}.get(n % 200, customer)
    status = "delivered" if n % 53 == 0 or n % 200 < 6 else random.choice(_STATUSES)
    return Order(n, None if n % 23 == 0 else customer, at, status, currency, lines)


def _refunds(random: Random, orders: Sequence[Order]) -> Iterator[Row]:
    for order in (order for order in orders if order.minor and order.id % 7 == 0):
        for _ in range(1 + (order.id % 3 == 0)):
            yield order.id, order.at + random.randrange(1, 45) * DAY, order.minor // 4


def _shipments(random: Random, orders: Sequence[Order]) -> Iterator[Row]:
    for order in (order for order in orders if order.is_sale):
        for index in range(order.id % 9 % 4):
            yield order.id, random.choice((495, 495, 850)), (order.id + index) % 11 == 0
