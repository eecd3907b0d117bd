"""The rest of the warehouse, which no task needs. An agent has to find its way through it."""

from collections.abc import Iterator
from itertools import islice, product
from random import Random

from snowpr.authoring.packs.warehouse.shop import Shop
from snowpr.authoring.packs.warehouse.table import DAY, START, Row, Table, moment

_SUBJECTS = {
    "legacy": "orders ledger_entries exchange_rates customers movements touches",
    "stores": "stores tills shifts displays leases openings",
    "staff": "employees teams contracts absences trainings payslips",
    "procurement": "suppliers purchase_orders tenders deliveries claims samples",
    "support": "tickets calls chats surveys articles escalations",
    "loyalty": "members rewards vouchers tiers referrals challenges",
    "pricing": "price_lists markdowns bundles promotions rival_prices tax_rules",
    "compliance": "consents audits recalls licences incidents requests",
    "planning": "budgets forecasts targets scenarios seasons assortments",
    "partners": "marketplaces resellers listings commissions payouts agreements",
    "web": "pages sessions searches experiments banners redirects",
    "sales": "quotes carts gift_cards subscriptions returns preorders",
    "customers": "households preferences wishlists devices contacts companies",
    "catalog": "brands variants images reviews attributes collections",
    "finance": "cost_centres assets accruals bank_accounts tax_filings loans",
    "payments": "disputes mandates terminals instalments fees wallets",
    "inventory": "bins counts transfers reservations batches pallets",
    "logistics": "carriers routes depots pickups customs_forms lockers",
    "marketing": "campaigns creatives audiences newsletters keywords placements",
}
_FACETS = {
    "": (
        "Current {}.",
        "customer_id integer, product_id integer, status varchar, opened_at timestamp",
    ),
    "_history": ("Changes to {}.", "subject_id integer, changed_at timestamp, status varchar"),
    "_daily": ("Figures of {} by day.", "day date, entries integer, amount_cents integer"),
    "_orders": ("Links from {} to orders.", "subject_id integer, order_id integer, share double"),
    "_imports": ("Loads of {}.", "started_at timestamp, rows_read integer, is_complete boolean"),
}
_STATUSES = ("open", "active", "active", "held", "closed")
_ROWS = 400


def generate(random: Random, shop: Shop, count: int) -> Iterator[Table]:
    for facet, index, schema in islice(product(_FACETS, range(6), _SUBJECTS), max(count, 0)):
        subject, (description, columns) = _SUBJECTS[schema].split()[index], _FACETS[facet]
        description = description.format(subject.replace("_", " "))
        description = "From a system that was switched off." if schema == "legacy" else description
        rows = [(n, *_row(random, shop, facet, n)) for n in range(1, _ROWS + 1)]
        yield Table(f"{schema}.{subject}{facet}", description, f"id integer, {columns}", rows)


def _row(random: Random, shop: Shop, facet: str, n: int) -> Row:
    def among(count: int) -> int:
        return random.randrange(count) + 1

    match facet:
        case "_history":
            return among(_ROWS), moment(random), random.choice(_STATUSES)
        case "_daily":
            return (START + (365 - n) * DAY).date(), among(90), among(900_000)
        case "_orders":
            return among(_ROWS), among(len(shop.orders)), among(100) / 100
        case "_imports":
            return moment(random), among(5000), among(20) > 1
    return among(shop.customers), among(shop.products), random.choice(_STATUSES), moment(random)
