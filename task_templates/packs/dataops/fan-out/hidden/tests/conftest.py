from pathlib import Path

import pytest
import run

HERE = Path(__file__).parent
FIGURES = ("orders", "revenue_cents", "postage_cents")


@pytest.fixture(scope="session")
def found():
    rows = run.report(run.load(HERE / "data"), HERE.parent / "pipelines/revenue.sql")
    return [(f"{x['customer_id']}/{x['region']}/{y}", x[y]) for x in rows for y in FIGURES]


@pytest.fixture(scope="session")
def total(found):
    return sum(figure for _, figure in found)
