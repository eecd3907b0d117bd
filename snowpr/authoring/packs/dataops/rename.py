"""Two columns were renamed at the source. The truth is what each pipeline gave before that."""

import hashlib
import sqlite3
from contextlib import closing
from random import Random

from snowpr.authoring.packs.dataops.truth import truth
from snowpr.authoring.packs.pack import Generated, as_csv

Rows = dict[str, list[tuple[int | str, ...]]]

_REGIONS = ("north", "south", "east", "west")
_HEADERS = {
    "customers": "customer_id,{region},tier",
    "stores": "store_id,region,size",
    "orders": "order_id,customer_id,store_id,{amount}",
    "refunds": "refund_id,order_id,amount",
}
_OLD = {"region": "region", "amount": "amount"}
_NEW = {"region": "sales_region", "amount": "gross_cents"}
# Braces mark where a pipeline reads a renamed column. The first of each pair names the output too.
_BROKEN = _OLD | {"region_as": "region", "amount_as": "amount", "all": "*"}
_FIXED = _NEW | {
    "region_as": "sales_region as region",
    "amount_as": "gross_cents as amount",
    "all": "customer_id, sales_region as region, tier",
}
_AFFECTED = (
    "create view picked as select customer_id, {region_as} from customers where tier >= {k};\n"
    "create view report as select region, count(*) as customers from picked group by region;\n",
    "create view picked as select {all} from customers where customer_id % 7 <> {k};\n"
    "create view report as select * from picked where tier < 4;\n",
    "create view big as select store_id, {amount_as} from orders where {amount} > {n};\n"
    "create view report as select s.region, sum(b.amount) as amount\n"
    "from big b join stores s using (store_id) group by s.region;\n",
    "create view pairs as select c.{region} as home, s.region as shop from orders o\n"
    "join customers c using (customer_id) join stores s using (store_id) where o.store_id > {k};\n"
    "create view report as select home, shop, count(*) as orders from pairs group by 1, 2;\n",
    "create view net as select o.order_id, o.{amount} - r.amount as kept\n"
    "from orders o join refunds r using (order_id);\n"
    "create view report as select order_id, kept from net where kept > {n};\n",
)
_UNAFFECTED = (
    "create view picked as select store_id, region from stores where size >= {k};\n"
    "create view report as select region, count(*) as stores from picked group by region;\n",
    "create view picked as select order_id, amount from refunds where amount < {n};\n"
    "create view report as select count(*) as refunds, sum(amount) as amount from picked;\n",
    "create view picked as select * from customers where tier <> {k};\n"
    "create view report as select tier, count(*) as customers from picked group by tier;\n",
    "create view picked as select 'region' as level, customer_id from orders\n"
    "where store_id > {k};\n"
    "create view report as select level, count(distinct customer_id) as buyers from picked\n"
    "group by level;\n",
)


def generate(seed: int, scale: int) -> Generated:
    random = Random(f"renamed-column {seed}")
    shown, unseen = _rows(random), _rows(random)
    start, solution, replaced, items, before = {}, {}, {}, {}, {}
    with closing(_database(unseen)) as old:
        for number in range(1, scale + 1):
            is_affected = number == 1 or random.random() < 0.25
            template = random.choice(_AFFECTED if is_affected else _UNAFFECTED)
            numbers = {"k": random.randrange(1, 4), "n": random.randrange(1000, 4000)}
            name = f"p{number:05}"
            start[path := f"pipelines/{name}.sql"] = text = template.format_map(_BROKEN | numbers)
            replaced[path] = text.replace("region", "sales_region").replace("amount", "gross_cents")
            digest, count = _output(old, text)
            if is_affected:
                solution[path] = template.format_map(_FIXED | numbers)
                items[f"{name}/{digest}"] = count
            else:
                before[name] = digest
    return Generated(
        start=start | _files("data", shown),
        solution=solution,
        hidden=_files("tests/data", unseen) | truth(items, sound=before),
        wrong={"search-and-replace": replaced},
        shared_folders=["_sql"],
    )


def _rows(random: Random) -> Rows:
    pick = random.randrange
    return {
        "customers": [(n, random.choice(_REGIONS), n % 5) for n in range(1, 21)],
        "stores": [(n, random.choice(_REGIONS), n % 5) for n in range(1, 9)],
        "orders": [(n, pick(1, 21), n % 8 + 1, pick(500, 20_000)) for n in range(1, 41)],
        "refunds": [(n, n * 3, pick(100, 900)) for n in range(1, 13)],
    }


def _files(folder: str, tables: Rows) -> dict[str, str]:
    headers = {name: header.format_map(_NEW).split(",") for name, header in _HEADERS.items()}
    return {f"{folder}/{name}.csv": as_csv(headers[name], rows) for name, rows in tables.items()}


def _database(tables: Rows) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    for name, rows in tables.items():
        connection.execute(f"create table {name} ({_HEADERS[name].format_map(_OLD)})")
        connection.executemany(f"insert into {name} values ({','.join('?' * len(rows[0]))})", rows)
    return connection


def _output(connection: sqlite3.Connection, script: str) -> tuple[str, int]:
    """Returns the digest of a pipeline's rows, as the task's conftest.py does, and their count."""
    connection.executescript(f"begin; {script}")
    cursor = connection.execute("select * from report")
    columns = [column[0] for column in cursor.description]
    rows = [sorted(zip(columns, row, strict=True)) for row in cursor]
    connection.rollback()
    return hashlib.sha256(repr(sorted(map(repr, rows))).encode()).hexdigest()[:12], len(rows)
