import re

import pytest

from tests.mining.helpers import feature, mined
from tests.shop import ask


def prs(repo, **window):
    return [change.origin.pr for change in mined(repo.path, **window)]


def test_merges_squashes_and_direct_pushes(repo):
    repo.pr("Merge pull request #1 from a/b\n\nAdd b", feature("b"))
    repo.pr("Add c (#2)", feature("c"))
    repo.commit("Add d (#3)", feature("d"))
    direct = repo.commit("Add e", feature("e"))
    changes = mined(repo.path)
    assert [change.id for change in changes[:3]] == ["shop-1", "shop-2", "shop-3"]
    assert [change.origin.title for change in changes] == ["Add b", "Add c", "Add d", "Add e"]
    assert re.fullmatch(r"shop-[0-9a-f]{12}", changes[3].id)
    assert changes[3].id.removeprefix("shop-") not in direct
    assert not any(change.drop for change in changes)


def test_the_base_is_the_first_parent_not_the_fork_point(repo):
    repo.git("checkout", "-b", "work")
    repo.commit("b", feature("b"))
    repo.git("checkout", "main")
    gained = repo.commit("c", feature("c"))
    repo.merge("work", "Add b (#1)")
    change = mined(repo.path)[-1]
    assert change.origin.base == gained
    assert (change.source, [case.name for case in change.cases.added]) == (
        ("src/b.py",),
        ["test_b"],
    )


@pytest.mark.parametrize(
    "sync",
    ["Merge stable into main (#9)", "Merge branch 'stable'", "Merge pull request #9 from o/stable"],
)
@pytest.mark.parametrize("squashed", [False, True])
def test_prs_that_arrive_through_a_maintenance_branch(repo, sync, squashed):
    repo.git("branch", "stable")
    repo.pr("Add b (#1)", feature("b"))
    repo.git("checkout", "stable")
    land = repo.commit if squashed else repo.pr
    first = land("Fix c (#2)", feature("c"))
    land("Fix d (#3)", feature("d"))
    repo.git("checkout", "main")
    repo.merge("stable", sync)
    assert prs(repo) == [1, 2, 3]
    assert mined(repo.path)[2].origin.base == first


def test_a_sync_through_a_branch_that_resolves_conflicts(repo):
    repo.git("branch", "stable")
    repo.pr("Add b (#1)", feature("b"))
    repo.git("checkout", "stable")
    repo.pr("Fix c (#2)", feature("c"))
    repo.git("checkout", "-b", "sync", "main")
    repo.merge("stable", "resolve")
    repo.git("checkout", "main")
    repo.merge("sync", "Catch up (#3)")
    assert prs(repo) == [1, 2]


def test_an_issue_number_inside_a_pr_makes_no_second_change(repo):
    repo.pr("Fix b (#2)", feature("b"), inner="Fix b (#1)")
    assert prs(repo) == [2]


def test_a_pr_that_took_in_main_is_still_one_change(repo):
    repo.git("checkout", "-b", "work")
    repo.commit("b", feature("b"))
    repo.git("checkout", "main")
    repo.pr("Add c (#1)", feature("c"))
    repo.git("checkout", "work")
    repo.merge("main", "Merge pull request #77 from upstream/main")
    repo.git("checkout", "main")
    repo.merge("work", "Add b (#2)")
    assert prs(repo) == [1, 2]


def test_from_git_alone_a_rebase_merge_is_one_change_a_commit(repo):
    fix, test = ({path: text} for path, text in feature("b").items())
    repo.commit("Fix b", fix)
    repo.commit("Test b", test)
    assert [change.drop.rule for change in mined(repo.path)] == ["no-tests", "no-source"]


def test_a_plain_merge_takes_an_inner_subject_but_no_inner_body(repo):
    repo.pr("Merge branch 'topic'", feature("b"), inner="Add b\n\nBy returning 1.")
    [change] = mined(repo.path)
    assert (change.origin.title, change.origin.text) == ("Add b", "")


def test_ids_never_change_and_a_taken_number_gets_a_digest(repo):
    repo.commit("Add b (#1)", feature("b"))
    repo.commit("Add c (#1)", feature("c"))
    assert [change.id for change in mined(repo.path, last=1)] == ["shop-1"]
    moved = repo.path.rename(repo.path.with_name("renamed"))
    older, newer = mined(moved)
    assert newer.id == "shop-1"
    assert re.fullmatch(r"shop-[0-9a-f]{12}", older.id)


@pytest.mark.parametrize(
    ("inner", "sync"),
    [
        ("Merged in fix (pull request #{})\n\nFix", "Merged in stable (pull request #3)"),
        ("Merged PR {}: Fix", "Merged PR 3: Catch up"),
    ],
)
def test_squashes_behind_a_sync_on_other_forges(repo, inner, sync):
    repo.git("checkout", "-b", "stable")
    for number, name in enumerate("bc", start=1):
        repo.commit(inner.format(number), feature(name))
    repo.git("checkout", "main")
    repo.merge("stable", sync)
    assert prs(repo) == [1, 2]


def test_a_pr_from_a_forks_main_that_pulled_on_the_way(repo):
    repo.git("checkout", "-b", "fork")
    repo.pr("Merge branch 'tidy'", feature("b"))
    repo.commit("c", feature("c"))
    repo.git("checkout", "main")
    repo.merge("fork", "Merge pull request #5 from bob/main")
    assert prs(repo) == [5]


def test_a_pushed_pull_merge_does_not_fuse_what_it_pulled(repo):
    repo.git("branch", "mine")
    repo.commit("c", feature("c"))
    repo.commit("d", feature("d"))
    repo.git("checkout", "mine")
    repo.commit("b", feature("b"))
    repo.merge("main", "Merge branch 'main' of example.com:acme/shop")
    assert [change.origin.title for change in mined(repo.path)] == ["c", "d", "b"]


def test_a_number_that_two_changes_have_names_neither(repo):
    repo.commit("Add b (#1)", feature("b"))
    repo.commit("Add c (#1)", feature("c"))
    first, second = mined(repo.path)
    assert f"{second.id} (Add c); shop-1 (Add b)" in ask(repo.path, "show", 1, code=2)["error"]
    assert ask(repo.path, "show", first.id)["title"] == "Add b"
