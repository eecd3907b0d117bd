"""dbt tasks on one retail warehouse. Its scale is the number of its tables."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from random import Random

from snowpr.authoring.packs.pack import Generated, Pack, Texts
from snowpr.authoring.packs.warehouse import books, others, shop, streams
from snowpr.authoring.packs.warehouse.table import Table

# The tasks' rare cases need this many rows to occur.
_LEAST_SIZE = 30
_IGNORED = "target/\nlogs/\ndbt_packages/\n*.duckdb\n*.duckdb.wal\n.user.yml\n"


def tables(seed: int, scale: int) -> list[Table]:
    """Those that the tasks read are there at any scale, and their rows grow with it."""
    random, size = Random(f"warehouse {seed}"), max(scale, _LEAST_SIZE)
    sold = shop.generate(random, size)
    core = [*sold.tables, *books.generate(random, sold), *streams.generate(random, sold)]
    return [*core, *others.generate(random, sold, scale - len(core))]


@lru_cache(1)
def _files(seed: int, scale: int) -> Texts:
    every = sorted(tables(seed, scale), key=lambda one: one.name)
    listed = (f"| `{one.name}` | {one.about} |\n" for one in every)
    return {
        ".gitignore": _IGNORED,
        "warehouse/load.sql": "".join(_statements(every)),
        "warehouse/tables.md": "".join(("| Table | What it holds |\n|---|---|\n", *listed)),
        **{one.path: one.text for one in every},
    }


def _statements(every: Sequence[Table]) -> Iterator[str]:
    yield "begin;\n"
    yield from (f"create schema {x};\n" for x in sorted({one.schema for one in every}))
    for one in every:
        yield f"create table {one.name} ({one.columns});\n"
        yield f"copy {one.name} from '{one.path}' (header, auto_detect false);\n"
    yield "commit;\n"


def _task(shares: Sequence[str], seed: int, scale: int) -> Generated:
    return Generated(_files(seed, scale), shares=shares)


_GREENFIELD, _BROWNFIELD = partial(_task, ()), partial(_task, ["_staged"])

PACK = Pack(
    name="warehouse",
    tasks={
        "ledger-reconciliation": _GREENFIELD,
        "multi-currency-revenue": _GREENFIELD,
        "fifo-costing": _GREENFIELD,
        "attribution": _BROWNFIELD,
        "rfm-segments": _BROWNFIELD,
        "address-history": _BROWNFIELD,
        "order-margin": _BROWNFIELD,
        "late-events": _GREENFIELD,
    },
    scale=60,
    most_scale=579,
)
