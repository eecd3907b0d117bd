"""What a report says where the pass rates do not decide: saturation, cost and budgets."""

import pytest

from snowpr.reports import rendering
from tests.reports.tables import reported, rows


def passing(passes, tasks=20):
    return "1 " * passes + "0 " * (tasks - passes)


@pytest.mark.parametrize(
    ("results", "is_saturated"),
    [
        ({"a": passing(18)}, True),
        ({"a": passing(17)}, False),
        ({"a": passing(5, 5)}, False),
        ({"a": passing(20), "b": passing(18), "weak": passing(2)}, True),
        ({"a": passing(20), "weak": passing(2)}, False),
        ({"a": passing(10), "reference": passing(20)}, False),
        ({"reference": passing(20)}, False),
        ({"a": "1ee " * 20}, False),
    ],
)
def test_a_saturated_benchmark_is_said_to_be_so_first(tmp_path, results, is_saturated):
    found = reported(tmp_path, *(rows(*pair) for pair in results.items()))
    assert found.is_saturated == is_saturated == ("is saturated" in found.conclusion[0])
    if is_saturated:
        assert "snowpr harden" in found.conclusion[1] and "--select" in found.conclusion[1]


def test_a_clear_winner_at_the_ceiling_still_calls_for_harder_tasks(tmp_path):
    found = reported(tmp_path, rows("a", passing(20)), rows("b", passing(2)))
    assert found.conclusion[0] == "a is the best agent here."
    assert "little room for a better agent than a. `snowpr harden`" in " ".join(found.conclusion)


def test_many_trials_of_a_few_tasks_do_not_show_that_agents_are_equal(tmp_path):
    same = f"{'1' * 20} {'0' * 20} " * 4
    found = reported(tmp_path, rows("a", same, 1), rows("b", same, 2))
    advice = found.cost_advice
    assert (advice.cheapest.agent, advice.as_good_as_best) == ("a", None)
    assert advice.cheapest.worst_gap == pytest.approx(1 - 0.025 ** (1 / 8))
    assert "it may be up to 37 points worse." in " ".join(found.conclusion)


def test_an_unknown_cost_leaves_the_advice_for_the_others(tmp_path):
    same = passing(30, 60)
    found = reported(tmp_path, rows("a", same), rows("b", same, 2), rows("c", same, 1))
    text = " ".join(found.conclusion)
    assert (found.cost_advice.as_good_as_best.agent, found.cost_advice.left_out) == ("c", ["a"])
    assert "to within 6 points. That makes it the one to use. That leaves out a," in text
    assert found.routes[0].default == "c" and found.budgets[0].left_out == ["a"]


def test_the_cheapest_is_passed_over_if_it_may_be_much_worse(tmp_path):
    good, doubtful = passing(50, 100), "0 " * 15 + "1 " * 45 + "0 " * 40
    found = reported(
        tmp_path, rows("dear", good, 9), rows("mid", good, 3), rows("low", doubtful, 1)
    )
    advice = found.cost_advice
    assert (advice.cheapest.agent, advice.as_good_as_best.agent) == ("low", "mid")
    assert "mid is the cheapest that is shown to be as good" in " ".join(found.conclusion)


def test_equal_costs_name_nobody_and_easier_tasks_do_not_make_an_agent_cheap(tmp_path):
    same = passing(30, 60)
    assert reported(tmp_path, rows("a", same, 1), rows("b", same, 1)).cost_advice.cheapest is None
    easy = rows("b", "1 0 " * 100, 0.1, start=60)
    found = reported(tmp_path, rows("a", same, 1), rows("b", same, 2), easy)
    assert found.cost_advice.cheapest.agent == "a"


def test_a_curve_counts_the_passes_within_each_budget_and_weighs_tasks_alike(tmp_path):
    parts = (
        rows("a", "1100", 1, ",30"),
        rows("a", "1", 4, ",", start=1),
        rows("a", "0 e", 9, ",", start=2),
        rows("a", "0", "", ",", start=4),
        rows("noop", "0", 0, ",1"),
    )
    found = reported(tmp_path, *parts, more=",seconds")
    [usd] = found.budgets
    assert usd.curves == {"a": [(1, 0.125), (2, 0.125), (4, 0.375), (5, 0.375)]}
    [table] = (part for part in rendering.details(found) if "within" in part.title)
    assert table.rows == [["agent", "$1", "$2", "$5"], ["a", "12.5%", "12.5%", "37.5%"]]


def test_a_long_curve_is_thinned_and_ends_at_the_pass_rate(tmp_path):
    parts = (rows("a", str(n % 2), 0, f",{n}", start=n) for n in range(1000))
    usd, seconds = reported(tmp_path, *parts, more=",seconds").budgets
    assert (usd.curves, usd.round_budgets) == ({"a": [(0, 0.5)]}, [])
    curve = seconds.curves["a"]
    assert len(curve) < 110 and curve[-1] == (1000, 0.5)
    assert all(rate == (budget + 1) // 2 / 1000 for budget, rate in curve)
