"""Two billing systems, in two currencies and two formats, with some invoices in both."""

from collections import defaultdict
from datetime import date, timedelta
from random import Random

from snowpr.authoring.packs.dataops.truth import answer, truth
from snowpr.authoring.packs.pack import Generated, as_csv

_DAYS = [date(2025, 3, 3) + timedelta(n) for n in range(28)]
_US = ("account", "invoice", "issued", "amount_cents", "state")
_EU = ("account", "document", "date", "type", "amount_eur", "replaces")


def generate(seed: int, scale: int) -> Generated:
    random = Random(f"two-currencies {seed}")
    rates = {day: random.randrange(10_400, 11_200) for day in _DAYS if day.weekday() < 5}
    us: list[tuple[object, ...]] = []
    eu: list[tuple[object, ...]] = []
    cents: dict[str, int] = defaultdict(int)
    duplicated: dict[str, int] = defaultdict(int)
    for number in range(1, scale + 1):
        account, invoice = f"A{number:05}", f"US-{len(us) + 1}"
        dollars = random.randrange(2_000, 400_000)
        us.append((account, invoice, random.choice(_DAYS), dollars, "issued"))
        is_moved = number % 5 == 1
        (duplicated if is_moved else cents)[account] += dollars
        if random.random() < 0.2:
            void = random.randrange(2_000, 90_000)
            us.append((account, f"US-{len(us) + 1}", random.choice(_DAYS), void, "void"))
        for index in range(random.randrange(is_moved, 3)):
            day, euros = random.choice(_DAYS), random.randrange(1_000, 300_000)
            is_credit = index == 1 and random.random() < 0.5
            rate = rates[max(rate_day for rate_day in rates if rate_day <= day)]
            cents[account] += (euros * rate + 5_000) // 10_000 * (-1 if is_credit else 1)
            written = f"{euros / 100:,.2f}".translate(str.maketrans(",.", ".,"))
            kind = "credit" if is_credit else "invoice"
            replaces = invoice if is_moved and not index else ""
            eu.append((account, f"EU-{len(eu) + 1}", f"{day:%d.%m.%Y}", kind, written, replaces))
    for rows in (us, eu):
        random.shuffle(rows)
    rate_rows = ((day, f"{rate / 10_000:.4f}") for day, rate in rates.items())
    return Generated(
        start={
            "sources/us.csv": as_csv(_US, us),
            "sources/eu.csv": as_csv(_EU, eu, ";"),
            "rates.csv": as_csv(("date", "usd_per_eur"), rate_rows),
        },
        solution=_answer(cents),
        hidden=truth({name: amount / 100 for name, amount in cents.items()}, tolerance=0.02),
        wrong={"counts-both": _answer({name: cents[name] + duplicated[name] for name in cents})},
        shared_folders=["_answer"],
    )


def _answer(cents: dict[str, int]) -> dict[str, str]:
    accounts = {name: amount / 100 for name, amount in cents.items()}
    return answer({"accounts": accounts, "total": sum(cents.values()) / 100})
