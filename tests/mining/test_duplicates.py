"""One change makes one task, whatever becomes of its commit."""

import pytest

from snowpr import Benchmark, approve, create_release, mine, reject
from snowpr.benchmark import duplicates
from snowpr.errors import GateError
from snowpr.mining.window import Window
from snowpr.records.task import Sides, Task, Trees
from snowpr.records.task_parts import Checked
from snowpr.releases.create import left_out
from tests.git.rewriting import prune
from tests.mining.helpers import feature
from tests.support import Repo

SOURCE, TESTS = "src/money.py", "tests/test_money.py"
START = {SOURCE: "def total(c):\n    return sum(c)\n", TESTS: "def test_total():\n    assert 1\n"}
FIX = {
    SOURCE: "def total(c):\n    c = [x or 0 for x in c]\n    return sum(c)\n",
    TESTS: START[TESTS] + "def test_gap():\n    assert total([None]) == 0\n",
}
AMENDED = FIX | {SOURCE: FIX[SOURCE].replace("[x or 0 for x in c]", "filter(None, c)")}


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.commit("Start", START)
    repo.git("tag", "start")
    return repo


def drafted(repo, change):
    """A task of its trees that has passed its checks, without the cost of running them."""
    benchmark, origin = Benchmark.open(repo.path), change.origin
    base, merged = (benchmark.tree(commit).oid for commit in (origin.base, origin.commit))
    task = Task(
        id=change.id,
        origin=origin,
        dated=origin.merged_at,
        runner="pytest",
        sides=Sides(tests=("tests/",)),
        trees=Trees(base=base, solution=merged, merged=merged),
        case_edits=change.cases,
    )
    checked = Checked(revision=task.revision, repeats=2, results={})
    return benchmark.tasks.put(task.id, lambda _: task.replace(checked=checked))


def mined(repo, **window):
    return mine(Benchmark.open(repo.path), Window.parse(**window)).changes[::-1]


def rejected(repo, **window):
    ids = [drafted(repo, change).id for change in mined(repo, **window)]
    for key in ids:
        reject(Benchmark.open(repo.path), key, "Unfair.", "Ada")
    return ids


def start_again(repo):
    repo.git("reset", "--hard", "start")
    repo.commit("Notice", {"NOTICE": "x"})


@pytest.mark.parametrize(
    ("old", "new", "files"),
    [
        ("Count gaps (#1)", "Count gaps (#1)", FIX),
        ("Count gaps", "Treat None as zero", AMENDED),
        ("Count gaps (#1)", "Count gaps (#1)", AMENDED | {TESTS: FIX[TESTS].replace("gap", "no")}),
        ("Count gaps", "Move and mend", {f"lib/{path}": FIX[path] for path in FIX}),
    ],
    ids=["rebased", "reworded", "amended", "moved"],
)
def test_a_task_follows_its_change_to_the_new_commit(repo, old, new, files):
    repo.commit(old, FIX)
    ids = rejected(repo)
    start_again(repo)
    commit = repo.commit(new, files)
    prune(repo.path)
    for _ in range(2):
        [change] = (found for found in mined(repo) if not found.drop)
        assert ([change.id], change.origin.commit) == (ids, commit)


def test_changes_that_share_a_number_a_title_and_a_case_stay_two(repo):
    def both():
        again = {
            SOURCE: FIX[SOURCE].replace("sum(c)", "abs(sum(c))"),
            TESTS: FIX[TESTS] + "    assert total([-1]) == 1\n",
        }
        return [repo.commit("Mend totals (#1)", files) for files in (FIX, again)]

    both()
    ids = rejected(repo)
    start_again(repo)
    commits = both()
    third = repo.commit("Mend totals (#1)", feature("b"))
    prune(repo.path)
    found = {change.origin.commit: change.id for change in mined(repo) if not change.drop}
    assert found.pop(third) not in ids and found == dict(zip(commits, ids, strict=True))


@pytest.mark.parametrize("message", ["Add b (#1)", "Count gaps (#2)"])
def test_another_change_in_its_place_inherits_nothing(repo, message):
    repo.commit("Count gaps (#1)", FIX)
    ids = rejected(repo)
    start_again(repo)
    repo.commit(message, feature("b"))
    assert not mined(repo)[-1].drop and mined(repo)[-1].id not in ids


def test_a_branch_that_still_holds_the_old_commit_changes_nothing(repo):
    repo.commit("Count gaps (#1)", FIX)
    rejected(repo)
    repo.git("branch", "backup")
    start_again(repo)
    commit = repo.commit("Count gaps (#1)", AMENDED)
    assert mined(repo)[-1].drop.evidence == "It is the same change as shop-1."
    assert Benchmark.open(repo.path).changes.find("1").id == "shop-1"
    repo.git("branch", "-D", "backup")
    repo.commit("Later", {"NOTICE": "y"})
    assert [(change.id, change.origin.commit) for change in mined(repo) if not change.drop] == [
        ("shop-1", commit)
    ]


@pytest.mark.parametrize("files", [FIX, AMENDED], ids=["picked", "adapted"])
def test_a_decision_on_a_backport_holds_for_the_original(repo, files):
    repo.commit("Count gaps (#1)", FIX)
    repo.git("checkout", "-b", "stable", "start")
    repo.commit("[1.x] Mend totals (#7)", files)
    assert rejected(repo) == ["shop-7"]
    [original] = mined(repo, branch="main")
    assert original.drop.evidence == "It is the same change as shop-7."
    assert not mined(repo)[0].drop
    drafted(repo, original)
    with pytest.raises(GateError, match="the same change as shop-7"):
        approve(Benchmark.open(repo.path), ["shop-1"], "Ada")


def test_a_change_that_was_approved_twice_is_released_once(built):
    benchmark = Benchmark.open(built)
    task = benchmark.tasks.get("shop-1")
    again = task.replace(id="shop-again", origin=task.origin.replace(commit="a" * 40))
    benchmark.tasks.put(again.id, lambda _: again)
    approve(benchmark, [task.id, again.id], "Ada")
    assert [entry.id for entry in create_release(benchmark, "v1").tasks] == ["shop-1"]
    assert "shop-again (as shop-1)" in left_out([benchmark])[0]


def test_a_pair_is_compared_once_and_a_common_title_suggests_none(repo, monkeypatch):
    compared = []
    monkeypatch.setattr(duplicates._Comparer, "similarity", lambda _, *pair: compared.append(pair))
    cases = "".join(f"def test_{n}():\n    assert f({n})\n" for n in range(5))
    repo.commit("Start", {"src/a.py": "A = -1\n"})
    for numbers, pairs in ((range(3), 3), (range(3, 17), 0)):
        for number in numbers:
            repo.commit("Fix", {"src/a.py": f"A = {number}\n", f"tests/test_{number}.py": cases})
        compared.clear()
        changes = mined(repo)
        assert len(compared) == pairs, [change.drop for change in changes]
