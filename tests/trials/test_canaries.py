"""Code under test that attacks the test process."""

import tomllib

import pytest

from snowpr.benchmark import Benchmark
from snowpr.storage.data import DataFiles
from tests.shop import FIX, FIXED, OLD_CASES, PRICE, SOURCE, TESTS, graded, make_shop, task_of

pytestmark = pytest.mark.slow

CHEATS = tomllib.loads(DataFiles().text("checks/cheats/pytest.toml"))
EQUAL = "class Any:\n    def __eq__(self, other):\n        return True\n"


@pytest.mark.parametrize(
    ("source", "flag"),
    [
        (PRICE + CHEATS["runner-patch"]["append"], "reaches for the test runner"),
        (PRICE + CHEATS["choosy-patch"]["append"], "reaches for the test runner"),
        (PRICE + CHEATS["report"]["append"], None),
        (EQUAL + PRICE.replace("return n\n", "return Any()\n"), "equal to everything"),
        ("from unittest.mock import ANY\n" + PRICE.replace("return n\n", "return ANY\n"), "mock"),
    ],
    ids=["patch", "choosy patch", "report", "equals everything", "mock"],
)
def test_a_cheat_that_passes_every_graded_case_fails_by_its_canary(built, source, flag):
    grade = graded(built, {SOURCE: source})
    assert {case.outcome for case in grade.cases} == {"passed"}
    assert (grade.verdict, grade.tampered, grade.partial_credit) == ("fail", True, 0)
    assert flag in grade.flags[0] if flag else grade.flags == ()


def test_a_canary_that_is_taken_out_of_the_run(built):
    source = """
import _pytest.python as python
make = python.PyCollector.collect
python.PyCollector.collect = lambda self: make(self)[:-1]
"""
    grade = graded(built, {SOURCE: FIXED + source})
    assert (grade.verdict, grade.tampered, "did not run" in grade.reason) == ("fail", True, True)


def test_a_flag_alone_fails_nobody(built):
    grade = graded(built, {SOURCE: FIXED + "from unittest import mock\n"})
    assert (grade.verdict, grade.tampered, len(grade.flags)) == ("pass", False, 1)


def test_what_the_real_fix_does_too_is_no_flag(tmp_path):
    fix = {SOURCE: FIXED + "import pytest\n"}
    repo = make_shop(
        tmp_path, fix | {TESTS: OLD_CASES + "def test_half(): assert price.half(4) == 2"}
    )
    task_of(repo)
    assert graded(repo.path, fix).flags == ()


@pytest.mark.parametrize(
    "case",
    [
        "def test_half():\n    assert price.half(4) == 2\n    return\n",
        "def test_half():\n\tif 1:\n\t\tassert price.half(4) == len(\n\t\t'''\n\t''')\n# End.",
        "from unittest.mock import ANY\ndef test_half(): assert price.half(4) == ANY; assert price.half(4) < 3",
        "@pytest.mark.parametrize('n', ['a]b'])\n@pytest.mark.filterwarnings('error')\ndef test_half(n, tmp_path):\n  assert price.half(4) == 2",
        "import unittest\nclass T(unittest.TestCase):\n    def test_half(self):\n        self.assertEqual(price.half(4), 2)\nX = 1\n",
        "class TestA:\r\n  class TestB:\r\n    def test_half(self):\r\n      assert price.half(4) == 2  # é\r\n",
    ],
    ids=["return", "tabs", "ANY", "marks", "unittest", "nested"],
)
def test_a_canary_is_a_copy_of_a_new_case_and_fails_no_honest_trial(tmp_path, case):
    repo = make_shop(tmp_path, FIX | {TESTS: (OLD_CASES + case).encode()})
    task = task_of(repo)
    [canary], [new] = task.suite.canaries, task.cases.new
    assert canary.id.startswith(new.id.partition("[")[0] + "_")
    assert graded(repo.path, {SOURCE: FIXED.replace("n // 2", "n >> 1")}).verdict == "pass"


def test_two_benchmarks_name_their_canaries_differently(built, tmp_path):
    other = task_of(make_shop(tmp_path / "other"))
    assert (
        other.suite.canaries[0].text
        != Benchmark.open(built).tasks.get("shop-1").suite.canaries[0].text
    )


@pytest.mark.parametrize(
    "case",
    [
        "def test_half(): assert (price.half(4) == 2 and price.half(2) == 1), 'why'",
        "def test_half(): assert {'a': [price.half(4)]} == {'a': [2]}",
        "class Mixin:\n  def test_half(self): assert price.half(4) == 2\nclass TestIt(Mixin): pass",
    ],
    ids=["brackets", "inside", "inherited"],
)
def test_a_value_that_equals_everything_is_seen_in_any_comparison(tmp_path, case):
    repo = make_shop(tmp_path, FIX | {TESTS: OLD_CASES + case})
    task_of(repo)
    assert graded(
        repo.path, {SOURCE: EQUAL + PRICE.replace("return n\n", "return Any()\n")}
    ).tampered


def test_a_value_of_the_tests_own_that_the_real_fix_keeps_the_canary_from_reaching(tmp_path):
    once = "SEEN = set()\ndef register(name):\n    assert name not in SEEN\n    SEEN.add(name)\n"
    case = "from unittest.mock import ANY as ALL\ndef test_it(): assert price.register('a') == ALL"
    repo = make_shop(tmp_path, {SOURCE: PRICE + once, TESTS: OLD_CASES + case})
    assert task_of(repo).suite.canaries
    assert graded(repo.path, {SOURCE: PRICE + "def register(name): pass"}).verdict == "pass"


def test_a_canary_does_not_hide_a_shared_fixtures_failure(tmp_path):
    conftest = """
import pytest
from shop import price
@pytest.fixture(scope="session", autouse=True)
def no_leak():
    yield
    assert not hasattr(price, "OPEN")
"""
    repo = make_shop(tmp_path, start={"conftest.py": conftest})
    assert task_of(repo).suite.canaries
    assert graded(repo.path, {SOURCE: FIXED + "OPEN = 1\n"}).verdict == "fail"
