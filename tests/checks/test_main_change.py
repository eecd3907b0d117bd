import pytest

from tests.shop import CHANGE, FIXED, OLD_CASES, PRICE, SOURCE, TESTS, make_shop, task_of

pytestmark = pytest.mark.slow


def function(name, lines):
    return f"\n\ndef {name}(n):\n" + "".join(f"    n += {k}\n" for k in range(lines))


def result(tmp_path, untested):
    """The tested piece has two changed lines."""
    task = task_of(make_shop(tmp_path, CHANGE | {"src/shop/price.py": FIXED + untested}))
    return task.checks.results["main-change-tested"]


def test_a_fix_that_is_mostly_untested_is_stopped(tmp_path):
    found = result(tmp_path, function("tax", 7))
    assert (found.status, found.detail) == (
        "fail",
        "The new cases need at most 2 of 9 changed lines of code. "
        "They pass without `tax` in src/shop/price.py (7).",
    )


def test_a_quarter_is_enough_and_comments_do_not_count(tmp_path):
    found = result(tmp_path, function("tax", 6) + "    # Why.\n" * 20)
    assert (found.status, found.warnings) == ("pass", ())


def test_undecided_after_six_runs_passes_with_a_warning(tmp_path):
    found = result(tmp_path, "".join(function(f"f{n}", 3) for n in range(9)))
    assert (found.status, found.detail, len(found.warnings)) == (
        "pass",
        "Undecided after 6 runs.",
        1,
    )


@pytest.mark.parametrize(
    ("untested", "status"), [("VERSION = 2\n", "pass"), (function("tax", 7), "fail")]
)
def test_a_fix_that_lies_in_data(tmp_path, untested, status):
    case = "def test_rate(): assert open('src/shop/rate.txt').read() == '2'"
    change = {"src/shop/rate.txt": "2", SOURCE: PRICE + untested, TESTS: OLD_CASES + case}
    task = task_of(make_shop(tmp_path, change, {"src/shop/rate.txt": "1"}))
    assert task.checks.results["main-change-tested"].status == status
