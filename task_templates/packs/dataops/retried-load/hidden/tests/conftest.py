from pathlib import Path

import pytest
import run

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def found():
    rows = run.report(run.load(HERE / "data"), HERE.parent / "pipelines/payments.sql")
    return [("{gateway}/{payment_id}/{account_id}/{paid_on}".format(**x), x["cents"]) for x in rows]


@pytest.fixture(scope="session")
def total(found):
    return sum(figure for _, figure in found)
