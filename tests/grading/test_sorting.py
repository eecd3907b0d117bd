"""New, regression, borrowed and set-aside cases, from real runs."""

import re

import pytest

from snowpr.benchmark import Benchmark
from snowpr.mining import mine
from snowpr.pipeline.build import check, draft
from snowpr.records.run import Limits
from tests.shop import (
    FIX,
    FIXED,
    HALF,
    NEW_CASE,
    OLD_CASES,
    PRICE,
    aside,
    ids,
    make_shop,
    share,
    statuses,
    task_of,
    with_cases,
)

pytestmark = pytest.mark.slow

TESTS = "tests/test_price.py"


def names(cases):
    return [case.id.partition("::")[2] for case in cases]


def test_cases_that_cannot_be_graded_are_set_aside_and_the_task_stands(tmp_path):
    cases = """\
import datetime, os, time, uuid

@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_xfail(): assert False
def test_fails(): assert False
def test_seed_with_fix(): assert os.environ["PYTHONHASHSEED"] != "2"
def test_seed_when_graded(): assert os.environ["PYTHONHASHSEED"] != "0"
def test_seed_on_base(): assert price.half(2) == 1 or os.environ["PYTHONHASHSEED"] == "2"

@pytest.mark.parametrize("x", [str(uuid.uuid4()), str(time.time()), str(datetime.date.today())])
def test_id(x): assert price.half(2) == 1
"""
    task = task_of(make_shop(tmp_path, with_cases(cases)), repeats=3)
    assert (task.state, ids(task.cases.new), len(task.cases.regression)) == ("draft", [HALF], 10)
    reasons = aside(task)
    assert [reasons.pop(name) for name in list(reasons) if "test_id" in name] == ["unstable-id"] * 3
    assert reasons == {
        "test_skipped": "skipped",
        "test_xfail": "expected-failure",
        "test_fails": "fails-with-fix",
        "test_seed_with_fix": "flaky",
        "test_seed_when_graded": "flaky",
        "test_seed_on_base": "flaky",
    }


def test_a_draft_never_counts_a_changing_id_as_new(tmp_path):
    cases = "import uuid\n@pytest.mark.parametrize('x', [str(uuid.uuid4())])\ndef test_id(x): pass"
    benchmark = Benchmark.open(make_shop(tmp_path, with_cases(cases)).path)
    mine(benchmark)
    [task] = draft(benchmark).tasks
    assert (task.state, ids(task.cases.new)) == ("unchecked", [HALF])
    [symptom] = task.cases.symptoms
    assert symptom.id == HALF and re.fullmatch(r"(?s)assert .*\ntest_price.py:\d+", symptom.message)


def test_a_case_that_was_seen_to_be_flaky_stays_aside(tmp_path):
    cases = "import os\ndef test_seed(): assert os.environ['PYTHONHASHSEED'] != '2'"
    repo = make_shop(tmp_path, with_cases(cases))
    task_of(repo, repeats=3)
    [task] = check(Benchmark.open(repo.path), ["shop-1"], repeats=2)
    assert aside(task) == {"test_seed": "flaky"}
    (repo.path / "snowpr.toml").write_text("tests.timeout = 1000")
    assert aside(task_of(repo, repeats=2)) == {"test_seed": "flaky"}


def test_a_new_import_does_not_make_a_whole_file_new(tmp_path):
    old = """
def test_kept(): pass
def test_to_rename(): assert 1
def test_reworded(): assert price.double(1) == 2
def test_new_meaning(): assert price.half(4) == 4
def test_mended(): assert price.half(2) == 1
"""
    new = (
        old.replace("test_to_rename", "test_renamed")
        .replace("price.double(1) == 2", "2 == price.double(1)")
        .replace("half(4) == 4", "half(4) == 2")
    )
    change = {
        "src/shop/price.py": FIXED + "RATE = 1\n",
        TESTS: None,
        "tests/moved/test_moved.py": "from shop.price import RATE\n"
        + OLD_CASES.replace("range(10)", "range(11)")
        + new
        + "def test_added(): assert RATE\n",
    }
    task = task_of(make_shop(tmp_path, change, {TESTS: OLD_CASES + old}))
    assert names(task.cases.new) == [
        "test_double[10]",
        "test_new_meaning",
        "test_mended",
        "test_added",
    ]
    assert names(task.cases.regression)[10:] == ["test_kept", "test_renamed", "test_reworded"]
    assert all(case.unbuilt for case in task.cases.graded)
    assert task.state == "draft"


def test_a_constant_that_the_tests_only_import_makes_no_new_case(tmp_path):
    marked = OLD_CASES.replace(
        "@pytest", "from shop.price import MAC\n@pytest.mark.skipif(MAC, reason='')\n@pytest"
    )
    task = task_of(
        make_shop(tmp_path, {"src/shop/price.py": PRICE + "MAC = False\n", TESTS: marked})
    )
    assert (task.state, task.cases.new, len(task.cases.regression)) == ("failed", (), 10)
    assert statuses(task)["new-case"] == "fail"


def test_regression_cases_are_borrowed_from_the_nearest_tests(tmp_path):
    start = {
        TESTS: OLD_CASES
        + "def test_broken(): assert False\ndef test_mended(): assert price.half(2) == 1",
        "tests/far/test_a.py": "def test_far(): pass",
    }
    change = FIX | {"tests/test_half.py": "from shop import price" + NEW_CASE}
    task = task_of(make_shop(tmp_path, change, start))
    assert (task.state, names(task.cases.new)) == ("draft", ["test_half"])
    assert [(case.unit, case.borrowed) for case in task.cases.regression] == [(TESTS, True)] * 10
    assert task.suite.selection.avoid == (f"{TESTS}::test_broken", f"{TESTS}::test_mended")


def test_a_row_in_a_fixture_file_makes_a_new_case(tmp_path):
    cases = """
import pathlib
ROWS = pathlib.Path(__file__).with_name("halves.txt").read_text().split()
@pytest.mark.parametrize("n", ROWS)
def test_row(n): assert price.half(int(n)) * 2 == int(n)
"""
    start = {TESTS: OLD_CASES + cases, "tests/halves.txt": "0\n"}
    task = task_of(make_shop(tmp_path, FIX | {"tests/halves.txt": "0\n8\n"}, start))
    assert (task.state, names(task.cases.new)) == ("draft", ["test_row[8]"])


def test_unfixed_code_that_hangs_fails_within_a_limit_from_the_fixs_time(tmp_path, monkeypatch):
    monkeypatch.setattr("snowpr.grading.case_finder._LIMIT_FACTOR", 1)
    start = {"src/shop/price.py": PRICE.replace("return n\n", "while True: pass\n")}
    change = FIX | {TESTS: OLD_CASES.replace("@pytest", NEW_CASE + "@pytest")}
    task = task_of(make_shop(tmp_path, change, start))
    assert (task.state, ids(task.cases.new), len(task.cases.regression)) == ("draft", [HALF], 10)
    assert not any(case.unbuilt for case in task.cases.graded)
    assert task.suite.limits.step < 60


def test_a_task_takes_one_run_of_each_side_for_each_repeat(tmp_path):
    counter = tmp_path / "shared/runs"
    start = {"conftest.py": f"open({str(counter)!r}, 'a').write('.')"}
    assert (
        task_of(share(make_shop(tmp_path, start=start), counter.parent), repeats=3).state == "draft"
    )
    assert counter.read_text() == "." * 6


def test_cases_behind_many_that_hang_still_get_their_turn(tmp_path, monkeypatch):
    monkeypatch.setattr("snowpr.grading.case_finder._LIMIT_FACTOR", 1)
    monkeypatch.setattr("snowpr.grading.case_finder._LIMIT_MARGIN", Limits(run=6, step=4))
    start = {"src/shop/price.py": PRICE.replace("return n\n", "while True: pass\n")}
    cases = "def test_two(): price.half(2)\ndef test_three(): price.half(3)\ndef test_works(): pass"
    benchmark = Benchmark.open(make_shop(tmp_path, with_cases(cases), start).path)
    mine(benchmark)
    [task] = draft(benchmark).tasks
    assert names(task.cases.new) == ["test_half", "test_two", "test_three"]
    assert not any(case.unbuilt for case in task.cases.graded)


def test_a_shared_fixture_that_needs_the_fix_does_not_make_old_cases_new(tmp_path):
    conftest = (
        "import pytest\n@pytest.fixture(autouse=True)\ndef rate(): from shop.price import RATE"
    )
    change = with_cases("") | {
        "src/shop/price.py": FIXED + "RATE = 1\n",
        "tests/conftest.py": conftest,
    }
    task = task_of(make_shop(tmp_path, change))
    assert (task.state, ids(task.cases.new), len(task.cases.regression)) == ("draft", [HALF], 10)


def test_an_unbuilt_case_whose_data_changed_is_new(tmp_path):
    golden = "def test_golden(): assert price.half(8) == int(open('tests/golden.txt').read())\n"
    change = {
        "src/shop/price.py": FIXED + "RATE = 1\n",
        "tests/golden.txt": "4",
        TESTS: "from shop.price import RATE\n" + OLD_CASES + golden,
    }
    task = task_of(
        make_shop(tmp_path, change, {TESTS: OLD_CASES + golden, "tests/golden.txt": "8"})
    )
    assert (task.state, names(task.cases.new)) == ("draft", ["test_golden"])
