"""Some of many pipelines name a table or a column that the catalog does not have."""

from random import Random

from snowpr.authoring.packs.dataops.truth import answer, truth
from snowpr.authoring.packs.pack import Generated, as_csv

_SCHEMAS = ("raw", "core", "mart")
_TABLES = ("orders", "invoices", "accounts", "visits", "parcels", "tickets", "plans", "coupons")
_COLUMNS = ("status", "amount", "channel", "country", "opened_at", "closed_at", "owner", "grade")
_FAULTS = ("missing table", "dropped table", "missing column")
_DECOYS = ("comment", "string", "capitals", "deprecated", None)

Catalog = dict[str, tuple[str, list[str]]]
"""By table, its status and its columns."""


def generate(seed: int, scale: int) -> Generated:
    random = Random(f"broken-references {seed}")
    names = [f"{schema}.{table}" for schema in _SCHEMAS for table in _TABLES]
    statuses = [*["absent"] * 4, *["dropped"] * 3, *["deprecated"] * 3, *["live"] * 14]
    random.shuffle(statuses)
    catalog = {x: (y, random.sample(_COLUMNS, 4)) for x, y in zip(names, statuses, strict=True)}
    broken = random.sample(range(1, scale + 1), min(scale, max(3, scale // 12)))
    # The first is one that a look at the tables alone would miss.
    faults = {number: _FAULTS[(place + 2) % 3] for place, number in enumerate(broken)}
    start: dict[str, str] = {}
    found: dict[str, list[str]] = {}
    for number in range(1, scale + 1):
        text, missing = _pipeline(random, catalog, faults.get(number))
        start[f"pipelines/p{number:05}.sql"] = text
        found |= {f"p{number:05}": missing} if missing else {}
    listed = ((x, y, " ".join(["id", *z])) for x, (y, z) in catalog.items() if y != "absent")
    tables = {x: own for x, all_ in found.items() if (own := [y for y in all_ if y in catalog])}
    return Generated(
        start=start | {"catalog.csv": as_csv(("table", "status", "columns"), listed)},
        solution=answer(found),
        hidden=truth({f"{name}/{one}": 1 for name, own in found.items() for one in own}),
        wrong={"tables-only": answer(tables)},
        shares=["_answer"],
    )


def _pipeline(random: Random, catalog: Catalog, fault: str | None) -> tuple[str, list[str]]:
    def table(status: str) -> str:
        return random.choice([name for name, (own, _) in catalog.items() if own == status])

    decoy, missing = random.choice(_DECOYS), []
    first = table("deprecated" if decoy == "deprecated" else "live")
    second = table({"missing table": "absent", "dropped table": "dropped"}.get(str(fault), "live"))
    kept, shown = random.choice(catalog[first][1]), random.choice(catalog[second][1])
    if fault == "missing column":
        shown = random.choice([one for one in _COLUMNS if one not in catalog[second][1]])
        missing.append(f"{second}.{shown}")
    elif fault:
        missing.append(second)
    note = f"-- This once read from {table('dropped')}.\n" * (decoy == "comment")
    label = f", 'from {table('absent')}' as origin" * (decoy == "string")
    first, second = (x.upper() if decoy == "capitals" else x for x in (first, second))
    step = random.choice(_TABLES)
    text = (
        f"{note}with {step} as (select a.id, a.{kept} as picked from {first} a)\n"
        f"select {step}.picked, b.{shown}{label}\n"
        f"from {step} join {second} b on b.id = {step}.id\n"
    )
    return text, missing
