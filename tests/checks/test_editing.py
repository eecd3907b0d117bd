"""What reviewers do about a failing check."""

import pytest

from tests.shop import FIXED, ask, make_shop, share, snowpr, with_cases

pytestmark = pytest.mark.slow

ROUND = "tests/test_price.py::test_round"


@pytest.fixture
def shop(tmp_path):
    change = with_cases(
        "@pytest.mark.parametrize('n', [1, 2])\ndef test_round(n): assert price.rounded(n)"
    )
    change["src/shop/price.py"] = FIXED + "def rounded(n): return n\n"
    counting = {"conftest.py": f"open({str(tmp_path / 'shared/runs')!r}, 'a').write('.')"}
    folder = share(make_shop(tmp_path, change, counting), tmp_path / "shared").path
    ask(folder, "build", "--no-audit", "--repeats=2")
    return folder


def describe(shop, text):
    return snowpr(shop, "describe", 1, "--file", "-", input=text).stdout


def test_an_edit_runs_the_text_checks_and_no_test(shop, tmp_path):
    runs = (tmp_path / "shared/runs").read_text()
    assert "The tests use `rounded`, which the description never names." in describe(shop, "Halve.")
    assert "names-symbols" in ask(shop, "approve", 1, code=1)["error"]
    assert describe(shop, "Halve, and add `rounded`.").startswith(
        "shop-1: draft\n  Logged: describe\n  Warning"
    )
    assert ask(shop, "approve", 1)[0]["state"] == "approved"
    assert (tmp_path / "shared/runs").read_text() == runs


def test_a_case_that_is_set_aside_demands_nothing_and_stays_aside(shop):
    describe(shop, "Halve.")
    assert "no graded case" in ask(shop, "set-aside", 1, "round", "--reason=x", code=2)["error"]
    task = ask(shop, "set-aside", 1, "test_round", "--reason", "An odd name.")
    assert (task["state"], len(task["new_cases"])) == ("draft", 1)
    assert task["set_aside"] == [
        {"id": f"{ROUND}[{n}]", "reason": "reviewer", "detail": "An odd name."} for n in (1, 2)
    ]
    assert ask(shop, "draft", 1)[0]["set_aside"] == task["set_aside"]
    task = ask(shop, "set-aside", 1, f"{ROUND}[1]", "--undo")
    assert (task["state"], len(task["new_cases"])) == ("failed", 2)
