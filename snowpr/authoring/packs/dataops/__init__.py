"""The dataops pack: seeded defects, and gates that compare what a submission finds with them."""

from snowpr.authoring.packs.dataops import currencies, drift, loads, references, rename
from snowpr.authoring.packs.pack import Pack

PACK = Pack(
    name="dataops",
    tasks={
        "retried-load": loads.retried_load,
        "fan-out": loads.fan_out,
        "renamed-column": rename.generate,
        "broken-references": references.generate,
        "two-currencies": currencies.generate,
        "metric-drift": drift.generate,
    },
    scale=40,
    max_scale=20_000,
)
