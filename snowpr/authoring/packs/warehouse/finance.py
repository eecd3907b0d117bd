"""The finance tables: exchange rates, the ledger, the processor's settlements and the stock."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from random import Random

from snowpr.authoring.packs.warehouse.shop import CURRENCIES, Order, Shop
from snowpr.authoring.packs.warehouse.table import DAY, START, Row, Table, moment, numbered

_SPELLINGS = ("ORD-{}", "ORD-{:06}", "ord-{}", " ORD-{} ", "ORD {:05}")
_CASH, _REVENUE = "1010", "4000"


def generate(random: Random, shop: Shop) -> list[Table]:
    paid = [order for order in shop.orders if order.is_sale and order.usd_cents]
    return [
        Table(
            "finance.currencies",
            "`minor_digits` says how many digits of an amount stand after the point.",
            "currency varchar, minor_digits integer",
            [(name, digits) for name, (digits, _) in CURRENCIES.items()],
        ),
        Table(
            "finance.exchange_rates",
            "Dollars for one unit, on banking days. A correction is a row published later.",
            "currency varchar, rate_date date, published_at timestamp, usd_rate double",
            [*_rates(random)],
        ),
        Table(
            "finance.ledger_entries",
            "The general ledger. Each entry has a debit or a credit, and the other is null.",
            "entry_id integer, posted_on date, account varchar, reference varchar, "
            "debit_cents integer, credit_cents integer, reverses_entry_id integer",
            _ledger(random, paid),
        ),
        Table(
            "payments.settlements",
            "What the payment processor reports. `kind` is charge or refund.",
            "settlement_id integer, settled_on date, reference varchar, kind varchar, "
            "amount_cents integer, status varchar",
            numbered(random, [*_settlements(random, paid)]),
        ),
        Table(
            "inventory.movements",
            "Stock in and out. `kind` is receipt, sale or write_off. Only a receipt has a cost.",
            "movement_id integer, product_id integer, site varchar, moved_at timestamp, "
            "kind varchar, quantity integer, unit_cost_cents integer, is_void boolean",
            numbered(random, [*_movements(random, shop.products)]),
        ),
    ]


def _rates(random: Random) -> Iterator[Row]:
    for currency, (_, usual) in [*CURRENCIES.items()][1:]:
        for n in range(-5, 420):
            day = START + n * DAY
            if day.weekday() < 5 and n % 37:
                for published in (day + DAY / 2, day + 2 * DAY)[: 1 + (n % 6 == 0)]:
                    rate = round(usual * random.uniform(0.95, 1.05), 6)
                    yield currency, day.date(), published, rate


def _reference(random: Random, order: Order) -> str:
    return random.choice(_SPELLINGS).format(order.id)


def _ledger(random: Random, orders: Sequence[Order]) -> list[Row]:
    rows: list[Row] = []

    def post(order: Order, days: int, cents: int, undoes: int | None = None) -> int:
        day, text = (order.at + days * DAY).date(), _reference(random, order)
        sides = (cents, None) if cents > 0 else (None, -cents)
        rows.append((cash := len(rows) + 1, day, _CASH, text, *sides, undoes))
        rows.append((cash + 1, day, _REVENUE, text, *reversed(sides), undoes and undoes + 1))
        return cash

    for order in orders:
        scenario = order.id % 19
        if scenario in (1, 2):
            post(order, 1, -order.usd_cents * 10, post(order, -35, order.usd_cents * 10))
        if scenario not in (2, 3):
            post(order, 0, order.usd_cents + {4: 1, 5: -2, 6: 500}.get(scenario, 0))
        if scenario in (7, 8):
            post(order, 9, -(order.usd_cents // (scenario - 6)))
    for text in ("BANK FEE", None, "PAYROLL-12", "INV-7", "ORD-"):
        rows.append((len(rows) + 1, moment(random).date(), _CASH, text, None, 2500, None))
    return rows


def _settlements(random: Random, orders: Sequence[Order]) -> Iterator[Row]:
    for order in orders:
        scenario, cents = order.id % 19, order.usd_cents
        charges = {9: [], 10: [], 11: [cents // 2] * 2, 12: [cents] * 2}.get(scenario, [cents])
        rows = [(random.randrange(4), "charge", amount, "settled") for amount in charges]
        rows += [(-33, "charge", cents, "failed")] if scenario in (10, 13) else []
        rows += [(10, "refund", cents // (scenario - 6), "settled")] if scenario in (7, 8) else []
        for days, *rest in rows:
            yield (order.at + days * DAY).date(), _reference(random, order), *rest


def _movements(random: Random, products: int) -> Iterator[Row]:
    for product in range(1, products + 1):
        for site in ("east", "west"):
            scenario, at = (product + (site == "west")) % 7, moment(random, 30)
            receipt_share = {0: 0, 1: 1, 2: 0.15}.get(scenario, 0.4)
            for _ in range(random.randrange(10, 20)):
                at += timedelta(hours=random.choice((0, 30, 100, 400)))
                is_void = random.random() < 0.06
                if random.random() < receipt_share:
                    count, cost = random.randrange(4, 30), random.randrange(200, 4000)
                    yield product, site, at, "receipt", count, cost, is_void
                else:
                    kind = "write_off" if random.random() < 0.12 else "sale"
                    yield product, site, at, kind, random.randrange(1, 16), None, is_void
