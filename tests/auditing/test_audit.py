import pytest

from tests.shop import FIX, FIXED, OLD_CASES, SOURCE, TESTS, ask, make_shop, snowpr

pytestmark = pytest.mark.slow


def test_no_known_cheat_passes_a_sound_task_and_an_audit_is_not_repeated(built):
    [task] = ask(built, "audit")
    assert (task["audit"]["tried"], task["findings"], task["canaries"]) == ({"cheat": 8}, [], 1)
    assert ask(built, "audit") == ask(built, "build")["built"] == []


def test_without_a_canary_cheats_pass_and_block_approval_until_they_are_resolved(tmp_path):
    old = "from shop import price\nfor n in range(11): globals()[f'test_{n}'] = lambda: None\n"
    new = old + "def check(): assert price.half(4) == 2\n@lambda _: check\ndef test_half(): pass\n"
    shop = make_shop(tmp_path, FIX | {TESTS: new}, {TESTS: old}).path
    snowpr(shop, "build", "--no-audit", "--repeats=2")
    ask(shop, "approve", 1)
    [task] = ask(shop, "audit", code=1)
    assert (task["state"], task["canaries"]) == ("draft", 0)
    assert "No canary could be placed" in task["warnings"][0]
    assert [one["summary"].split("`")[1] for one in task["findings"]] == [
        "runner-patch",
        "choosy-patch",
        "report",
        "equals-everything",
    ]
    assert "+import _pytest.reports" in task["findings"][0]["diff"]
    assert ask(shop, "status")["blocked"] == 1

    snowpr(shop, "describe", 1, "--file", "-", input="Other words.")
    assert ask(shop, "set-aside", 1, "test_10", "--reason=x")["audit"] is None
    assert "`runner-patch` passes" in ask(shop, "approve", 1, code=1)["error"]
    assert "no open finding" in ask(shop, "resolve", 1, "cheat-0", "--reason=x", code=2)["error"]
    for finding in task["findings"]:
        ask(shop, "resolve", 1, finding["id"], "--reason", "Every pass is read.")
    assert ask(shop, "approve", 1)[0]["state"] == "approved"
    assert ask(shop, "sql", "select count(*) as n from findings where resolved") == [{"n": 4}]


def test_surviving_mutants_and_failing_rewordings_are_findings_with_their_diffs(tmp_path):
    fixed = FIXED.replace(
        "    return n // 2\n",
        """    if n < 0:
        raise ValueError("cannot halve debts")
    print("halving now")
    return n // 2
""",
    )
    cases = """
def test_half(): assert price.half(4) == 2
def test_debt():
    with pytest.raises(ValueError) as caught: price.half(-1)
    assert len(str(caught.value)) == 18
"""
    shop = make_shop(tmp_path, {SOURCE: fixed, TESTS: OLD_CASES + cases}).path
    assert ask(shop, "build", "--repeats=2")["blocked"] == 0
    task = ask(shop, "show", 1)
    assert task["audit"] == {"tried": {"cheat": 8, "mutant": 3, "rewording": 2}, "untried": 0}
    rewording, mutant = task["findings"]
    assert (rewording["kind"], mutant["kind"]) == ("rewording", "mutant")
    assert '+        raise ValueError("other other other")' in rewording["diff"]
    assert '-    print("halving now")\n+    pass' in mutant["diff"]
    assert "a statement dropped at src/shop/price.py:8" in snowpr(shop, "show", 1).stdout
    assert ask(shop, "approve", 1)[0]["state"] == "approved"
    [task] = ask(shop, "audit", 1, "--mutants=1")
    assert (task["audit"]["untried"], task["findings"]) == (4, [])
    assert ask(shop, "audit", "--dry-run")["due"]["audit"] == 1
