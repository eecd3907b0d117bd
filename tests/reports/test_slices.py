from collections import Counter

import pytest

from snowpr import Benchmark, Task, mine
from snowpr.records.change import CaseName
from snowpr.records.run import Environment
from snowpr.records.suite import Case, Cases, Suite
from snowpr.records.task import Sides, Trees
from snowpr.records.task_parts import Size
from snowpr.reports.attributes import TaskClassifier
from tests.reports.tables import reported, rows
from tests.support import Repo

FIX = ["api/shop/price.py", "api/shop/mail/receipt.html", "deploy/k8s/a.yaml"]
WEB = ["web/src/a.ts", "web/src/b.ts", "web/src/c.js", "web/src/style.css"]
TEST = "api/tests/test_price.py"


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("slices") / "shop")
    repo.commit("Start")
    files = dict.fromkeys([*FIX, *WEB], "x = 1\n") | {TEST: "def test_x():\n    assert x == 1\n"}
    repo.commit("Price it (#1)", files)
    mine(benchmark := Benchmark.open(repo.path))
    return benchmark


def graded_by(benchmark, *tests):
    change = benchmark.changes.find("shop-1")
    cases = (Case(id=path, unit=path, source=CaseName(path=path, name="x")) for path in tests)
    suite = Suite.model_construct(
        environment=Environment.model_construct(), cases=Cases(new=(*cases,))
    )
    return Task(
        id=change.id,
        origin=change.origin,
        dated=change.origin.merged_at,
        mined_area=change.area,
        traits=change.traits,
        runner="pytest",
        sides=Sides(tests=()),
        trees=Trees(base="", solution="", merged=""),
        size=Size(files=len(change.source)),
    ).replace(suite=suite)


@pytest.mark.parametrize(
    ("tests", "kinds"),
    [
        ([TEST], ["api/shop", "python", "no", "2 to 3"]),
        (["web/a.test.ts"], ["web/src", "javascript + typescript", "yes", "4 to 9"]),
        ([TEST, "web/a.test.ts"], ["web/src", "javascript + python + typescript", "yes", "4 to 9"]),
        (["e2e/cli_test.go"], ["web/src", "javascript + python + typescript", "yes", "4 to 9"]),
    ],
)
def test_only_the_files_that_graded_cases_reach_count(benchmark, tests, kinds):
    found = TaskClassifier(benchmark).attributes_of(graded_by(benchmark, *tests))
    assert [found[by] for by in ("area", "language", "cross-language", "files changed")] == kinds


def test_without_the_history_nothing_is_said_of_ungraded_files(benchmark):
    found = TaskClassifier(None).attributes_of(graded_by(benchmark, TEST))
    assert found == {"language": "python", "cross-language": "no", "services": "none"}


def test_the_slices_by_each_thing_add_up_to_the_tasks(tmp_path):
    found = reported(
        tmp_path,
        rows("a", "1 1 1", more=",web,5"),
        rows("a", "0", more=",Web,", start=3),
        rows("a", "0 0", more=",,40", start=4),
        rows("noop", "0 " * 7, more=",,"),
        more=",area,scale",
    )
    totals = Counter()
    for part in found.slices:
        totals[part.by] += part.tasks
    assert totals == {"area": found.tasks, "scale": found.tasks} and found.tasks == 7
    assert [(part.value, part.tasks) for part in found.slices] == [("web", 4), ("unknown", 3), ("5", 3), ("40", 2), ("unknown", 2)]  # fmt: skip
