"""Each check stops a task that deserves it."""

import pytest

from snowpr.benchmark import Benchmark
from snowpr.checks import run_checks
from snowpr.checks.context import CheckContext
from snowpr.checks.settings import CheckSettings
from snowpr.grading.testbed import open_testbed
from tests.shop import (
    CHANGE,
    FIX,
    FIXED,
    NEW_CASE,
    OLD_CASES,
    PRICE,
    make_shop,
    statuses,
    task_of,
    with_cases,
)

pytestmark = pytest.mark.slow


def failures_after(folder, edit):
    """Spoils a sound task in a way that no history could, and checks it again."""
    benchmark = Benchmark.open(folder)
    task = edit(benchmark.tasks.get("shop-1"))
    with (
        benchmark.machine.runner_context(benchmark.store.objects, "sha1") as context,
        open_testbed(context, task.suite.environment) as testbed,
    ):
        settings = CheckSettings.load(benchmark.data)
        results = run_checks(
            CheckContext(task, testbed, benchmark.layout(None), settings, 3)
        ).results
    assert all(bool(result.advice) == (result.status == "fail") for result in results.values())
    return [name for name, result in results.items() if result.status == "fail"]


def test_a_sound_task_passes_all_eleven(built):
    names = [
        "splits-cleanly",
        "fix-passes",
        "empty-fails",
        "new-case",
        "regression-cases",
        "stable",
        "main-change-tested",
        "sealed-workspace",
        "names-symbols",
        "states-wording",
        "no-leak",
    ]
    assert statuses(Benchmark.open(built).tasks.get("shop-1")) == dict.fromkeys(names, "pass")


def test_a_fix_that_is_lost(built):
    def edit(task):
        return task.replace(trees=task.trees.replace(solution=task.trees.base))

    assert failures_after(built, edit) == ["splits-cleanly", "fix-passes"]


@pytest.mark.parametrize("keep_the_real_one", [False, True])
def test_a_new_case_that_passes_without_the_fix(built, keep_the_real_one):
    def edit(task):
        new = task.cases.regression[:1] + task.cases.new * keep_the_real_one
        return task.replace(suite=task.suite.replace(cases=task.cases.replace(new=new)))

    assert failures_after(built, edit) == ["empty-fails"]


def test_production_code_on_the_test_side(tmp_path):
    change = CHANGE | {
        "src/shop/price.py": FIXED + "from .test import client\n",
        "src/shop/test/client.py": "import unittest\n",
    }
    repo = make_shop(tmp_path, change)
    task = task_of(repo)
    assert task.checks.failures == ["splits-cleanly"]
    assert "src/shop/test/client.py" in task.checks.results["splits-cleanly"].detail
    (repo.path / "snowpr.toml").write_text('paths.source = ["src/shop/test/"]')
    assert task_of(repo).state == "draft"


def test_no_new_case_leaves_nothing_to_try(tmp_path):
    change = {
        "src/shop/price.py": PRICE + "# tidy\n",
        "tests/test_price.py": OLD_CASES + "def test_more(): pass\n",
    }
    assert list(statuses(task_of(make_shop(tmp_path, change))).values()) == [
        "pass",
        "skipped",
        "skipped",
        "fail",
        "pass",
        *["skipped"] * 6,
    ]


def test_nine_regression_cases_are_too_few_unless_the_team_says_otherwise(tmp_path):
    old = OLD_CASES.replace("range(10)", "range(9)")
    repo = make_shop(
        tmp_path, FIX | {"tests/test_price.py": old + NEW_CASE}, {"tests/test_price.py": old}
    )
    assert task_of(repo).checks.failures == ["regression-cases"]
    shipped = Benchmark.open(repo.path).data.text("checks/checks.toml")
    repo.commit(
        "Tune",
        {
            "snowpr.toml": 'customize = "own"',
            "own/checks/checks.toml": shipped.replace("least = 10", "least = 9"),
        },
    )
    assert task_of(repo).state == "draft"


def test_a_task_whose_only_new_case_is_flaky(tmp_path):
    case = "import os\ndef test_half(): assert price.half(4) == 2 and os.environ['PYTHONHASHSEED'] != '2'"
    task = task_of(make_shop(tmp_path, FIX | {"tests/test_price.py": OLD_CASES + case}), repeats=3)
    assert task.checks.failures == ["new-case", "stable"]


def test_a_test_package_that_is_shipped(tmp_path):
    cases = OLD_CASES + NEW_CASE + "def test_client(): from shop.test import client"
    change = FIX | {"tests/test_price.py": cases, "src/shop/test/client.py": ""}
    assert task_of(make_shop(tmp_path, change)).checks.failures == ["splits-cleanly"]


@pytest.mark.parametrize(
    ("path", "failures"),
    [("samples/a.json", ["splits-cleanly"]), ("fixtures/a.json", []), ("src/shop/a.json", [])],
)
def test_test_data_on_the_fixs_side(tmp_path, path, failures):
    change = FIX | {path: "[]", "tests/test_price.py": OLD_CASES + NEW_CASE + f"    open({path!r})"}
    assert task_of(make_shop(tmp_path, change)).checks.failures == failures


@pytest.mark.parametrize(("target", "failures"), [("shop/src", ["sealed-workspace"]), ("else", [])])
def test_a_link_that_leads_from_the_workspace_back_to_the_repository(tmp_path, target, failures):
    repo = make_shop(tmp_path, start={"latest": tmp_path / target})
    assert task_of(repo).checks.failures == failures


def test_a_case_of_the_change_that_is_skipped_gets_a_warning(tmp_path):
    task = task_of(make_shop(tmp_path, with_cases("def test_plurals(): pytest.skip()")))
    assert "`test_plurals` had to be set aside" in task.checks.results["new-case"].warnings[0]
