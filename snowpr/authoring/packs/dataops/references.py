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
"""The status and the columns of each table."""


def generate(seed: int, scale: int) -> Generated:
    random = Random(f"broken-references {seed}")
    names = [f"{schema}.{table}" for schema in _SCHEMAS for table in _TABLES]
    statuses = [*["absent"] * 4, *["dropped"] * 3, *["deprecated"] * 3, *["live"] * 14]
    random.shuffle(statuses)
    catalog = {
        name: (status, random.sample(_COLUMNS, 4))
        for name, status in zip(names, statuses, strict=True)
    }
    broken = random.sample(range(1, scale + 1), min(scale, max(3, scale // 12)))
    # The first is one that a look at the tables alone would miss.
    faults = {number: _FAULTS[(index + 2) % 3] for index, number in enumerate(broken)}
    start: dict[str, str] = {}
    by_pipeline: dict[str, list[str]] = {}
    for number in range(1, scale + 1):
        text, missing = _pipeline(random, catalog, faults.get(number))
        start[f"pipelines/p{number:05}.sql"] = text
        by_pipeline |= {f"p{number:05}": missing} if missing else {}
    rows = (
        (name, status, " ".join(["id", *columns]))
        for name, (status, columns) in catalog.items()
        if status != "absent"
    )
    tables = {name: missing for name, missing in by_pipeline.items() if missing[0] in catalog}
    return Generated(
        start=start | {"catalog.csv": as_csv(("table", "status", "columns"), rows)},
        solution=answer(by_pipeline),
        hidden=truth({f"{name}/{missing[0]}": 1 for name, missing in by_pipeline.items()}),
        wrong={"tables-only": answer(tables)},
        shared_folders=["_answer"],
    )


def _pipeline(random: Random, catalog: Catalog, fault: str | None) -> tuple[str, list[str]]:
    """Returns a pipeline's SQL, and the one broken reference in it if it has a fault."""

    def table(status: str) -> str:
        return random.choice([name for name in catalog if catalog[name][0] == status])

    decoy, missing = random.choice(_DECOYS), []
    first = table("deprecated" if decoy == "deprecated" else "live")
    second = table({"missing table": "absent", "dropped table": "dropped"}.get(str(fault), "live"))
    picked, shown = random.choice(catalog[first][1]), random.choice(catalog[second][1])
    if fault == "missing column":
        shown = random.choice([column for column in _COLUMNS if column not in catalog[second][1]])
        missing.append(f"{second}.{shown}")
    elif fault:
        missing.append(second)
    # Both are drawn even if they are not used, so that a seed always gives the same tasks.
    dropped, absent = table("dropped"), table("absent")
    note = f"-- This once read from {dropped}.\n" if decoy == "comment" else ""
    label = f", 'from {absent}' as origin" if decoy == "string" else ""
    first, second = (name.upper() if decoy == "capitals" else name for name in (first, second))
    step = random.choice(_TABLES)
    text = (
        f"{note}with {step} as (select a.id, a.{picked} as picked from {first} a)\n"
        f"select {step}.picked, b.{shown}{label}\n"
        f"from {step} join {second} b on b.id = {step}.id\n"
    )
    return text, missing
