"""`release create --select`."""

import pytest

import snowpr as api
from snowpr.errors import InputError
from snowpr.mining import mine
from snowpr.pipeline.build.ranking import best_first
from snowpr.records.change import Signs
from snowpr.releases.selection import Candidate, Result, choose
from tests.crew import SOLVE, define, ran, sh
from tests.proofs import MISS, SOLUTION, prove
from tests.releases.test_evidence import benchmark  # noqa: F401
from tests.shop import snowpr


def task(key, trials="", area="a", kind="change", lines=10, is_given_away=False):
    """`trials` has a word for each agent, with 1 for a pass."""
    words = enumerate(trials.split())
    results = [Result(str(agent), mark == "1") for agent, word in words for mark in word]
    return Candidate(key, area, kind, results, Signs(lines=lines, is_given_away=is_given_away))


def order(*tasks):
    return "".join(chosen.id for chosen in choose(tasks[::-1], len(tasks)))


def test_a_steady_gap_beats_one_trial_and_any_gap_beats_a_tie():
    trials = ["111 000", "111 100", "1 0", "111 110", "", "1 1", "111 111"]
    assert order(*map(task, "abcdefg", trials)) == "abcdefg"


def test_with_one_agent_a_mixed_result_is_best():
    assert order(task("a", "1010"), task("b", "1110"), task("c", "1111")) == "abc"


@pytest.mark.parametrize("other", [{"area": "b"}, {"kind": "tests"}])
def test_the_choice_is_spread_but_not_onto_tasks_that_all_agents_pass(other):
    tasks = [
        task("a", "11 00", lines=30),
        task("b", "11 00", **other),
        task("c", "11 00", lines=20),
    ]
    assert order(*tasks, task("d", "11 11", area="z", kind="z")) == "abcd"


def test_with_no_trials_the_signs_decide():
    given_away = task("c", area="b", lines=2, is_given_away=True)
    assert order(task("a", lines=90), task("b", lines=2), given_away) == "abc"


def test_candidates_are_built_by_their_signs_and_a_line_that_is_given_away_last(repo):
    changes = [
        ("Odd prices are split wrongly", "x = floor(n / 2)\n"),
        ("Use floor for a half", "n = n / 2\nx = floor(n)\n"),
        ("Use floor for a half", "# Down.\nx = floor(n / 2)\n"),
        ("Fix an off-by-one", "x = round(n / 2) - 1\n"),
    ]
    paths = ["a/m1.py", "a/m2.py", "b/m3.py", "c/m4.py"]
    repo.commit("Start", dict.fromkeys(paths, "x = round(n / 2)\n"))
    for n, (path, (title, code)) in enumerate(zip(paths, changes, strict=True), start=1):
        repo.commit(f"{title} (#{n})", {path: code, f"tests/test_{n}.py": f"def test_{n}(): {n}"})
    ranked = best_first(mine(api.Benchmark.open(repo.path)).candidates)
    found = [
        (change.origin.pr, change.signs.lines, change.signs.is_given_away) for change in ranked
    ]
    assert found == [(2, 3, False), (1, 2, False), (4, 2, True), (3, 2, True)]


def test_a_task_that_is_not_selected_is_not_retired(benchmark):  # noqa: F811
    api.create_release(benchmark, "v1")
    prove(benchmark, "shop-7", "solved", attempts=(SOLUTION, MISS.replace(agent="weak")))
    manifest = api.create_release(benchmark, "v2", select=1)
    assert [entry.id for entry in manifest.tasks] == ["shop-7"]
    assert (manifest.selection.proof_trials, manifest.selection.differing) == (2, 1)
    for changes in (manifest.changes, api.diff_releases(benchmark, "v1", "v2")):
        assert (changes.retired, changes.unselected) == ((), ("shop-1", "shop-8"))
    assert "able (m-1), weak (m-1)" in benchmark.home.release("v2").datasheet.read_text()
    assert not api.verify_release(benchmark, "v2")


def test_no_trials_and_too_few_tasks_are_said(benchmark):  # noqa: F811
    with pytest.raises(InputError, match="asks for 4 tasks, and 3 can be released"):
        api.create_release(benchmark, "v1", select=4)
    done = snowpr(benchmark.home.root, "release", "create", "v1", "--select", 2)
    assert "chosen from 3 approved tasks, by signs of hardness alone" in done.stdout


@pytest.mark.slow
def test_the_trials_that_chose_a_release_are_neither_scored_nor_used_again(built):
    define(built, mine=sh(SOLVE.replace("// 2", ">> 1")))
    found = api.Benchmark.open(built)
    api.approve(found, ["shop-1"])
    api.create_release(found, "v1")
    [old] = ran(built, "mine").results
    assert len(api.create_release(found, "v2", select=1).selection.run_trials) == 1
    with pytest.raises(InputError, match="used to choose the tasks of release v2: 1"):
        api.report(found)
    [fresh] = ran(built, "mine").results
    assert (old.trial, fresh.trial) == (1, 2)
    scored = [api.report(found, release=v).agents[0].trials for v in (None, "v2", "v1")]
    assert scored == [1, 1, 2]
