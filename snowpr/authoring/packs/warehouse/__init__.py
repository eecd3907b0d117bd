"""The warehouse pack: dbt tasks on one retail warehouse. Its scale is the number of tables."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from random import Random

from snowpr.authoring.packs.pack import Generated, Pack, Texts
from snowpr.authoring.packs.warehouse import filler, finance, shop, streams
from snowpr.authoring.packs.warehouse.table import Table

# The tasks' rare cases need this many rows to occur.
_MIN_SIZE = 30
_IGNORED = "target/\nlogs/\ndbt_packages/\n*.duckdb\n*.duckdb.wal\n.user.yml\n"


def tables(seed: int, scale: int) -> list[Table]:
    """Returns the tables. Those that the tasks read exist at any scale, and grow with it."""
    random, size = Random(f"warehouse {seed}"), max(scale, _MIN_SIZE)
    sales = shop.generate(random, size)
    core = [*sales.tables, *finance.generate(random, sales), *streams.generate(random, sales)]
    return [*core, *filler.generate(random, sales, scale - len(core))]


@lru_cache(1)
def _files(seed: int, scale: int) -> Texts:
    ordered = sorted(tables(seed, scale), key=lambda table: table.name)
    listed = (f"| `{table.name}` | {table.description} |\n" for table in ordered)
    return {
        ".gitignore": _IGNORED,
        "warehouse/load.sql": "".join(_statements(ordered)),
        "warehouse/tables.md": "".join(("| Table | What it holds |\n|---|---|\n", *listed)),
        **{table.path: table.text for table in ordered},
    }


def _statements(tables: Sequence[Table]) -> Iterator[str]:
    yield "begin;\n"
    for schema in sorted({table.schema for table in tables}):
        yield f"create schema {schema};\n"
    for table in tables:
        yield f"create table {table.name} ({table.columns});\n"
        yield f"copy {table.name} from '{table.path}' (header, auto_detect false);\n"
    yield "commit;\n"


def _task(shared_folders: Sequence[str], seed: int, scale: int) -> Generated:
    return Generated(_files(seed, scale), shared_folders=shared_folders)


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
    max_scale=579,
)
