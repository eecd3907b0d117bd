import json
import random

import pytest

from snowpr import SnowPRError, compare
from snowpr.reports import agent_pair
from snowpr.reports.comparisons import tiers
from snowpr.reports.gates import check_gate
from snowpr.reports.selection import select
from tests.reports.tables import reported, rows, table
from tests.shop import ask, snowpr


def test_each_task_weighs_the_same_and_errors_are_left_out(tmp_path):
    found = reported(tmp_path, rows("a", "1111 1000 00e ee", 0.6), rows("b", "e"))
    a, b = found.agents
    assert (a.tasks, a.trials, a.errors, a.k) == (3, 10, 3, 4)
    assert (a.pass_at_1, a.pass_at_k, a.pass_hat_k) == pytest.approx((1.25 / 3, 1, 0.5))
    assert (a.cost_per_trial, a.cost_per_solved) == pytest.approx((0.6, 1.44))
    assert (b.pass_at_1, b.interval, b.tier, b.pareto, b.errors) == (None, None, None, None, 1)
    assert (found.unsolved, found.always_solved) == (["t2"], ["t0"])
    [a] = reported(tmp_path, rows("a", "1111 1000 00e ee"), k=2).agents
    assert (a.k_tasks, a.pass_at_k, a.pass_hat_k, a.cost_per_trial) == (3, 0.5, 1 / 3, None)


def test_more_trials_that_agree_do_not_narrow_an_interval(tmp_path):
    once, often = reported(
        tmp_path, rows("a", "1 0 " * 5), rows("b", f"{'1' * 50} {'0' * 50} " * 5)
    ).agents
    assert once.interval == pytest.approx(often.interval)


def test_one_task_gives_no_verdict(tmp_path):
    found = reported(tmp_path, rows("a", "1" * 500, 1), rows("b", "0" * 500, 9))
    [pair] = found.comparisons
    assert (pair.verdict, pair.cost.verdict, pair.detectable_gap) == ("unclear", "unclear", None)
    assert [score.tier for score in found.agents] == [1, 1] and "no verdict" in found.conclusion[0]


def test_a_comparison_is_over_the_tasks_and_revisions_that_both_ran(tmp_path):
    path = table(
        tmp_path,
        rows("a", "1 " * 10 + "0 " * 40, more=",r1"),
        rows("a", "0", more=",r2"),
        rows("b", "0 " * 8, more=",r1"),
        rows("b", "1 1", more=",r2", start=8),
        rows("b", "1 " * 30, more=",r1", start=100),
        more=",revision",
    )
    found = compare("a", "b", sources=[path])
    assert (found.tasks, found.difference, found.verdict) == (8, 1, "better")
    assert found.left_out == {"only_a": 40, "only_b": 30, "errors": 0, "other_revision": 2}
    with pytest.raises(SnowPRError, match="no scored trials of the same task"):
        compare("a", "b", sources=[table(tmp_path, rows("a", "1"), rows("b", "e"))])


def test_a_gap_that_one_comparison_finds_does_not_survive_many(tmp_path):
    pair = [rows("a", "1 " * 7 + "0 " * 13), rows("b", "0 " * 20)]
    found = reported(tmp_path, *pair, *(rows(f"c{n}", "1 1 1 " + "0 " * 17) for n in range(4)))
    assert compare("a", "b", sources=[tmp_path / "results.csv"]).verdict == "better"
    assert {pair.verdict for pair in found.comparisons} == {
        "unclear"
    } and "do not show" in found.conclusion[0]


def test_tiers_the_front_and_the_conclusion(tmp_path):
    good, like, poor = "1 " * 30 + "0 " * 10, "0 " * 2 + "1 " * 29 + "0 " * 9, "1 " * 5 + "0 " * 35
    found = reported(
        tmp_path,
        rows("dear", good, 3),
        rows("fair", like, 1),
        rows("bad", poor, 2),
        rows("mute", poor),
    )
    assert [(score.agent, score.tier, score.pareto) for score in found.agents] == [("dear", 1, True), ("fair", 1, True), ("bad", 2, False), ("mute", 2, None)]  # fmt: skip
    assert (
        "best of dear and fair" in found.conclusion[0]
        and "fair is the cheapest" in found.conclusion[3]
    )
    assert (
        reported(tmp_path, rows("x", good), rows("y", poor)).conclusion[0]
        == "x is the best agent here."
    )
    assert tiers("abcd", {("a", "b"), ("b", "c"), ("c", "a"), ("d", "a")}) == {
        "a": 1,
        "b": 1,
        "c": 1,
        "d": 2,
    }


def test_a_variant_is_compared_with_the_same_agent(tmp_path):
    parts = (
        rows("a", "1 " * 9, more=","),
        rows("a", "0 " * 9, more=",terse"),
        rows("b", "0 " * 9, more=","),
    )
    [effect] = reported(tmp_path, *parts, more=",variant").variants
    assert (effect.variant, effect.comparison.b, effect.comparison.verdict) == (
        "terse",
        "a",
        "worse",
    )


def test_routing_finds_a_real_saving_and_no_gain_in_noise(tmp_path):
    def area(name, start, dear, cheap):
        return [
            *rows("dear", dear, 4, f",{name}", start),
            *rows("cheap", cheap, 1, f",{name}", start),
        ]

    found = reported(
        tmp_path,
        area("web", 0, "1 " * 20, "1 " * 20),
        area("core", 20, "1 " * 20, "0 " * 20),
        more=",area",
    )
    assert [(part.value, part.tasks, part.agents["cheap"].pass_at_1) for part in found.slices] == [
        ("core", 20, 0),
        ("web", 20, 1),
    ]
    single, routed = found.routes
    assert (single.saving, routed.saving, routed.difference) == (0, 0.375, 0)
    assert (routed.choices, routed.default) == ({"core": "dear", "web": "cheap"}, "dear")

    # Chosen and judged on the same tasks, the best of eight coins in each area would pass 70%.
    chance = random.Random(1)
    noise = (
        rows(f"a{n}", " ".join(chance.choices("01", k=12)), 1, f",{x}", 12 * x)
        for n in range(8)
        for x in range(30)
    )
    assert 0.4 < reported(tmp_path, *noise, more=",area").routes[1].pass_at_1 < 0.6


@pytest.mark.slow
def test_the_gate_and_the_keys_that_scripts_rely_on(tmp_path):
    table(tmp_path, rows("new", "1 " * 9), rows("old", "0 " * 9), rows("same", "0 " * 9))
    for a, b, rule, code in [("new", "old", "not-better", 0), ("same", "old", "not-better", 1), ("same", "old", "worse", 0), ("old", "new", "worse", 1)]:  # fmt: skip
        answer = ask(tmp_path, "compare", a, b, "results.csv", "--fail-if", rule, code=code)
    assert (answer["difference"], answer["verdict"]) == (-1, "worse") and {
        "interval",
        "p_value",
        "detectable_gap",
    } < answer.keys()
    keys = "agent tasks trials errors pass_at_1 pass_at_k pass_hat_k interval cost_per_trial pareto tier"
    assert set(keys.split()) < ask(tmp_path, "report", "results.csv")["agents"][0].keys()
    assert (
        "nearest is new" in snowpr(tmp_path, "compare", "neww", "old", "results.csv", code=2).stderr
    )
    assert (
        "overwritten"
        in snowpr(tmp_path, "report", "results.csv", "--csv", "results.csv", code=2).stderr
    )
    assert "no trials here" in json.dumps(ask(tmp_path, "report", code=2))


def test_a_stray_trial_and_a_baseline_take_no_part(tmp_path):
    parts = (rows("a", "1 " * 20 + "0 " * 5, 2), rows("b", "0 " * 25, 1), rows("stray", "1", 0))
    found = reported(tmp_path, *parts, rows("reference", "1 " * 25, 0), rows("noop", "0 " * 25, 0))
    assert (
        found.conclusion[0] == "a is the best agent here."
        and found.routes
        and found.power.tasks == 25
    )
    assert [(score.agent, score.tier, score.pareto) for score in found.agents] == [("a", 1, True), ("b", 2, True), ("reference", 1, None), ("stray", None, None), ("noop", 2, None)]  # fmt: skip


def test_easier_tasks_do_not_put_an_agent_first(tmp_path):
    found = reported(
        tmp_path, rows("a", "1 " * 4 + "0 " * 6), rows("b", "1 " + "0 " * 9 + "1 " * 50)
    )
    assert (
        found.agents[0].agent == "a"
        and "40.0% against 10.0%. That may be chance" in found.conclusion[2]
    )


def test_errors_cannot_win_the_headline_or_a_gate(tmp_path):
    found = reported(
        tmp_path, rows("new", "1 " * 10 + "e " * 40), rows("old", "0 " * 8 + "1 " * 42)
    )
    assert found.conclusion[0].startswith("Do not rely on this yet: errors left new")
    with pytest.raises(SnowPRError, match="40 of 50 tasks") as refusal:
        gated(tmp_path, "1 " * 10 + "e " * 40, "0 " * 8 + "1 " * 42, "worse")
    assert refusal.value.exit_code == 3


def test_agents_that_agree_do_not_make_a_benchmark_look_sharp(tmp_path):
    found = reported(tmp_path, rows("a", "0 " * 20), rows("b", "0 " * 20))
    assert found.conclusion[
        0
    ] == "No agent solved any task." and found.power.detectable_gap == pytest.approx(0.395)


def gated(folder, a, b, fail_if):
    path = table(folder, rows("a", a), rows("b", b))
    columns = agent_pair("a", "b", select(None, [path], (), None))
    return check_gate(compare("a", "b", sources=[path]), *columns, fail_if)


@pytest.mark.parametrize(
    ("a", "b", "fail_if", "why"),
    [
        ("1ee " * 20, "100 " * 20, "not-better", "a's trials are errors"),
        ("1 " * 6, "1 " * 40, "worse", "no result on 34 of b's 40 tasks"),
        ("0 " * 5, "1 " * 5, "worse", "could not fail"),
    ],
)
def test_a_gate_does_not_pass_on_what_is_missing(tmp_path, a, b, fail_if, why):
    with pytest.raises(SnowPRError, match=why) as raised:
        gated(tmp_path, a, b, fail_if)
    assert raised.value.exit_code == (3 if "errors" in why else 2)


def test_errors_in_every_task_put_the_conclusion_in_doubt(tmp_path):
    found = reported(tmp_path, rows("a", "1ee " * 20), rows("b", "100 " * 20))
    assert found.conclusion[0].startswith("Do not rely on this yet")


def test_nobody_is_cheaper_for_lacking_the_costs_of_its_long_trials(tmp_path):
    blank = (row.replace(",a,", ",a,1") for row in rows("a", "00 " * 25))
    found = reported(tmp_path, rows("a", "1 " * 25, 1), blank, rows("b", "100 " * 25, 2))
    assert (found.comparisons[0].cost, found.routes) == (None, [])
    assert {score.agent: score.pareto for score in found.agents} == {"a": None, "b": True}
    assert any("compared with nobody's: 50." in note for note in found.notes)


@pytest.mark.parametrize(("tasks", "is_advised"), [(20, False), (60, True)])
def test_a_few_ties_do_not_make_the_cheaper_agent_the_one_to_use(tmp_path, tasks, is_advised):
    same = "1 0 " * (tasks // 2)
    found = reported(tmp_path, rows("a", same, 1), rows("b", same, 2))
    assert ("the one to use" in " ".join(found.conclusion)) == is_advised
