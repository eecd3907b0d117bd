"""A task outlives the history that it came from."""

import shutil

import pytest

import snowpr
from snowpr import Benchmark
from snowpr.cli import _run
from snowpr.git.copied_trees import copy_trees
from snowpr.releases.create import left_out
from tests.crew import ran
from tests.git.rewriting import prune
from tests.rubrics.questions import questions
from tests.shop import CHANGE, FIX, START, graded
from tests.support import git, write


def force_push(folder, files):
    """Leaves a history of two commits that has none of the old ones' trees."""
    git(folder, "checkout", "--orphan", "new")
    for message, content in (("Start", START | {"NOTICE": "x"}), ("Halve prices (#1)", files)):
        write(folder, content)
        git(folder, "add", "--all")
        git(folder, "commit", "--allow-empty", "--message", message)
    git(folder, "branch", "-D", "main", "topic")
    prune(folder)


def only_borrow(folder):
    """As tasks were stored before they had their own objects."""
    store = folder / ".snowpr/store.git"
    (store / "info/held").unlink()
    shutil.rmtree(store / "objects/pack")


def test_trees_that_share_files_are_copied_once(repo):
    repo.commit("Start", {f"src/{number}.py": str(number) for number in range(30)})
    repo.commit("Edit", {"src/0.py": "other"})
    store, counts = Benchmark.open(repo.path).store, []
    old, new = (repo.git("rev-parse", f"{commit}^{{tree}}") for commit in ("HEAD~", "HEAD"))
    for wanted, lost in (({"a": [old]}, []), ({"b": [old, new], "c": ["1" * 40]}, ["c"])):
        assert copy_trees(store, wanted) == lost
        counts += [row for row in store.git.text("count-objects", "-v").split("\n") if "in-" in row]
    assert counts == ["in-pack: 32", "in-pack: 35"]


@pytest.mark.slow
def test_a_task_that_only_borrowed_is_protected_by_any_command(built, monkeypatch):
    monkeypatch.chdir(built)
    snowpr.approve(Benchmark.open(built), ["shop-1"], "Ada")
    [result] = ran(built, "reference").results
    only_borrow(built)
    assert _run(["status"]) == 0
    force_push(built, {})
    for line in ("show 1", "check 1 --repeats 2", "audit 1", "mine", "release create v1"):
        assert _run(line.split()) == 0, line
    assert snowpr.grade_trial(result.folder).verdict == graded(built, FIX).verdict == "pass"


@pytest.mark.slow
def test_a_broken_task_is_seen_blocks_no_other_and_is_built_again(built, monkeypatch, capsys):
    monkeypatch.chdir(built)
    snowpr.approve(Benchmark.open(built), ["shop-1"], "Ada")
    only_borrow(built)
    force_push(built, CHANGE)
    assert _run(["show", "1"]) == 0 and "gone from the repository" in capsys.readouterr().out
    benchmark = Benchmark.open(built)
    assert benchmark.tasks.get("shop-1").state == "error"

    questions(built, 1)
    snowpr.approve(benchmark, ["authored-q0"], "Ada")
    assert [entry.id for entry in snowpr.create_release(benchmark, "v1").tasks] == ["authored-q0"]
    assert "shop-1" in left_out([benchmark])[0]

    snowpr.build(benchmark, repeats=2, audit=False)
    task = benchmark.tasks.get("shop-1")
    assert (task.state, len(task.decisions)) == ("draft", 1)
    assert benchmark.tasks.ids() == ["authored-q0", "shop-1"]
