"""A case that needs a private name is set aside, and a right solution without that name passes."""

import pytest

from snowpr import review
from snowpr.benchmark import Benchmark
from snowpr.pipeline.build import check
from tests.shop import (
    FIXED,
    HALF,
    OLD_CASES,
    PRICE,
    SOURCE,
    TESTS,
    aside,
    graded,
    ids,
    make_shop,
    task_of,
)

pytestmark = pytest.mark.slow

OLD = PRICE + "\n\ndef _sign(n):\n    return n >= 0\n"
ROUNDING = (
    OLD.replace("return n\n", "return _floor(n / 2)\n") + "\n\ndef _floor(x):\n    return int(x)\n"
)
HIDDEN = f"""\
from shop.price import _floor
{OLD_CASES}

def test_half():
    assert price._sign(4) and price.half(4) == 2


def test_floor():
    assert _floor(2.5) == 2


def test_patched(monkeypatch):
    monkeypatch.setattr(price, "_sign", bool)
    assert price.half(6) == 3
"""


def test_with_pytest(tmp_path):
    repo = make_shop(tmp_path, {SOURCE: ROUNDING, TESTS: HIDDEN}, {SOURCE: OLD})
    task = task_of(repo)
    assert (task.state, ids(task.cases.new), len(task.cases.regression)) == ("draft", [HALF], 10)
    assert aside(task) == {"test_floor": "private", "test_patched": "private"}
    assert ["`_floor`" in case.detail for case in task.private.cases] == [True, False]
    assert "_floor" not in task.description.text
    benchmark = Benchmark.open(repo.path)
    # The exports take their test patch from these trees.
    assert "_floor" not in benchmark.store.patch(task.trees.solution, task.trees.merged)
    assert graded(repo.path, {SOURCE: OLD.replace(PRICE, FIXED)}).verdict == "pass"

    review.take_back(benchmark, task.id, ["test_floor"])
    [back] = check(benchmark, [task.id], repeats=2)
    assert (back.state, aside(back)) == ("draft", {"test_patched": "private"})
    assert [name.word for name in back.checks.demands.names] == ["_floor"]
    assert "_floor" in back.description.text
    assert benchmark.store.tree(back.trees.merged).text(TESTS) == HIDDEN
