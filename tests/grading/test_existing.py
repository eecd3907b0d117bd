"""Grading by the repository's other tests, within a budget of time."""

from types import SimpleNamespace

import pytest

from snowpr.benchmark import Benchmark
from snowpr.grading import regressions
from snowpr.pipeline.build import check
from snowpr.records.static import StaticCheck, StaticResult
from snowpr.review import approve, set_aside
from snowpr.trials.grade import grade_trial
from tests.shop import FIX, FIXED, SOURCE, ask, attempt, make_shop, share, snowpr, task_of
from tests.support import write

pytestmark = pytest.mark.slow

REFUND = "tests/test_refund.py::test_refund"
OTHERS = {
    "src/shop/refund.py": "SEEN = []\n\n\ndef refund(n):\n    return -n\n",
    "tests/test_refund.py": """
        import os
        from shop import price, refund
        def test_refund(): assert refund.refund(3) == -3
        def test_always_fails(): assert False
        def test_mended(): assert price.half(2) == 1
        def test_broken_by_the_fix(): assert price.half(2) == 2
        def test_by_seed(): assert os.environ["PYTHONHASHSEED"] != "0"
    """,
    "tests/test_unloadable.py": "import nothing_of_this_name",
    "tests/z/test_state.py": "from shop import refund\ndef test_clean(): assert not refund.SEEN",
}


def test_a_solution_must_keep_every_stable_test_passing(tmp_path):
    marks = tmp_path / "shared"
    counting = f"open({str(marks / 'runs')!r}, 'a').write('.')\ndef test_counted(): pass"
    repo = share(make_shop(tmp_path, start=OTHERS | {"tests/test_count.py": counting}), marks)
    task = task_of(repo)
    assert task.state == "draft"
    assert sorted(task.existing_ids) == [
        "tests/test_count.py::test_counted",
        REFUND,
        "tests/z/test_state.py::test_clean",
    ]
    shown = ask(repo.path, "show", "shop-1")
    assert (len(shown["regression_cases"]), shown["borrowed_cases"]) == (13, task.existing_ids)
    assert "tests/test_price.py  10" in snowpr(repo.path, "show", "shop-1").stdout

    def graded(files):
        write(place.workspace, files)
        write(marks, {"runs": ""})
        return grade_trial(place.root)

    def refunding(body):
        return graded({"src/shop/refund.py": f"import os\nSEEN = []\ndef refund(n):\n {body}\n"})

    place = attempt(repo.path)
    assert (graded({}).verdict, (marks / "runs").read_text()) == ("fail", "")
    right = graded(FIX)
    assert (right.reason, (marks / "runs").read_text()) == (
        "All 1 new and 13 regression cases pass.",
        ".",
    )
    wrong = refunding("return n")
    assert (wrong.verdict, wrong.broken, wrong.partial_credit) == ("fail", (REFUND,), 1)
    assert wrong.reason.startswith(f"1 of 13 regression cases do not pass, such as {REFUND}")
    polluting = refunding("SEEN.append(n); return -n")
    assert (polluting.verdict, polluting.broken) == ("fail", ("tests/z/test_state.py::test_clean",))
    once = str(marks / "once")
    flaky = refunding(f"return -n if os.path.exists({once!r}) else open({once!r}, 'w')")
    assert (flaky.verdict, flaky.flakes) == ("pass", (REFUND,))


def test_a_few_tests_that_the_real_fix_fails_are_excused_and_many_are_an_error(tmp_path):
    marks = tmp_path / "shared"
    picky = f"""
        import os, pytest
        def test_rotten(): assert not os.path.exists({str(marks / "rotten")!r})
        @pytest.mark.parametrize("n", range(6))
        def test_machine(n): assert not os.path.exists({str(marks / "broken")!r})
    """
    repo = share(make_shop(tmp_path, start={"tests/test_machine.py": picky}), marks)
    benchmark, before = Benchmark.open(repo.path), task_of(repo)
    approve(benchmark, ["shop-1"], "Ada")
    place, rotten = attempt(repo.path, FIX), "tests/test_machine.py::test_rotten"
    write(marks, {"rotten": ""})
    result = grade_trial(place.root)
    assert (result.verdict, result.excused) == ("pass", (rotten,))
    assert result.reason.startswith("All 1 new and 16 regression cases pass. That leaves out 1")
    write(marks, {"rotten": None, "broken": ""})
    result = grade_trial(place.root)
    assert (result.verdict, result.partial_credit, result.broken) == ("error", None, ())
    assert "test_machine" in result.reason

    set_aside(
        benchmark,
        "shop-1",
        [case for case in before.existing_ids if case != rotten],
        "It depends on the machine.",
    )
    (marks / "broken").unlink()
    [after] = check(benchmark, repeats=2)
    assert (after.state, after.existing_ids) == ("approved", [rotten])
    assert after.grading_digest != before.grading_digest


def test_the_doctests_that_a_solution_keeps_must_pass(tmp_path):
    tax = 'def tax(n):\n    """\n    >>> tax(2)\n    1\n    """\n    return 1\n'
    start = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "src/shop/tax.py": tax}
    repo = make_shop(tmp_path, start=start)
    assert task_of(repo).existing_ids == ["src/shop/tax.py::shop.tax.tax"]
    place = attempt(repo.path, FIX | {"src/shop/tax.py": tax.replace("return 1", "return 0")})
    assert grade_trial(place.root).broken == ("src/shop/tax.py::shop.tax.tax",)
    write(place.workspace, {"src/shop/tax.py": None, "src/shop/levy.py": tax})
    assert grade_trial(place.root).verdict == "pass"


def test_past_the_budget_a_trial_runs_the_tests_that_reach_its_own_files(tmp_path):
    slow = "import time\nfrom shop import {0}\ndef test_it():\n time.sleep({1}); assert {0}.ONE"
    start = {f"src/shop/{name}.py": "ONE = 1\n" for name in ("apple", "pear")}
    start |= {"src/shop/tax.py": "from shop import price\nONE = 1\n"}
    start |= {f"tests/test_a{n}.py": slow.format("apple", 1) for n in range(30)}
    start |= {"tests/test_y.py": slow.format("pear", 0), "tests/test_z.py": slow.format("tax", 0)}
    repo = make_shop(tmp_path, start=start)
    (repo.path / "snowpr.toml").write_text("tests.regression_seconds = 6")
    task = task_of(repo)
    units = list(task.suite.existing.cases)
    assert (units[0], "tests/test_y.py" in units) == ("tests/test_z.py", False)
    assert " of 33 test files" in task.checks.results["regression-cases"].detail
    assert task.coverage.replace(units_cut=1, suites_left_out=2).shortfall.endswith(
        "and 1 only in part. The tests of 2 of the repository's projects are not run."
    )
    place = attempt(repo.path, {SOURCE: FIXED, "src/shop/pear.py": "ONE = 0\n"})
    result = grade_trial(place.root)
    assert (result.verdict, result.broken) == ("fail", ("tests/test_y.py::test_it",))
    assert result.coverage.units == task.coverage.units + 1


@pytest.mark.parametrize(
    ("first", "again", "verdict"),
    [("error", "passed", "pass"), ("timeout", "timeout", "fail"), ("failed", "passed", "fail")],
)
def test_a_type_check_with_no_finding_gets_a_second_run(monkeypatch, first, again, verdict):
    check = StaticCheck(name="mypy", kind="types", command="mypy", limit=1)

    def result(outcome):
        return StaticResult(id=check.id, name=check.name, kind=check.kind, outcome=outcome)

    results = {"real fix": result("passed"), "submission": result(again)}
    monkeypatch.setattr(regressions, "run_static_check", lambda *given: results[given[-1]])
    task = SimpleNamespace(trees=SimpleNamespace(merged="real fix"))
    assert (
        regressions.grade_type_check(None, task, check, "submission", result(first)).verdict
        == verdict
    )
