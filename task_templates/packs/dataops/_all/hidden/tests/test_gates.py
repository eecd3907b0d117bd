"""The gates. Each scenario's conftest.py reads a submission as items, each with a figure."""

import json
import math
from pathlib import Path

import pytest

SHARES = [0.5, 0.9, 1.0]


@pytest.fixture(scope="session")
def truth():
    return json.loads(Path(__file__).with_name("truth.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def right(found, truth):
    """An item that is given twice is right once."""
    items, tolerance = truth["items"], truth["tolerance"] + 1e-9
    return len({x for x, figure in found if x in items and abs(figure - items[x]) <= tolerance})


@pytest.mark.parametrize("least", SHARES)
def test_recall(right, truth, least):
    count = len(truth["items"])
    if right < least * count:
        pytest.fail(f"Recall is {right / count:.4f}: {right} of {count}.", pytrace=False)


@pytest.mark.parametrize("least", SHARES)
def test_precision(right, found, least):
    count = max(len(found), 1)
    if right < least * count:
        pytest.fail(f"Precision is {right / count:.4f}: {right} of {len(found)}.", pytrace=False)


def test_total(total, truth):
    wanted = math.fsum(truth["items"].values())
    if not abs(total - wanted) <= truth["tolerance"] * len(truth["items"]) + 1e-6:
        pytest.fail(f"The total is off by {total - wanted:+,.2f}.", pytrace=False)
