"""Windows, and every kind of clone."""

from datetime import UTC, datetime, timedelta

import pytest

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.mining import mine
from snowpr.mining.window import Window
from tests.mining.helpers import feature, mined, rules
from tests.support import Repo, git, snapshot


@pytest.fixture
def repo(repo):
    for day, name in enumerate("bcd", start=10):
        repo.clock = datetime(2025, 6, day, 12, tzinfo=UTC)
        repo.pr(f"Add {name} (#{day})", feature(name))
    repo.git("config", "uploadpack.allowFilter", "true")
    return repo


def clone(repo, *options):
    git(repo.path.parent, "clone", *options, repo.path.as_uri(), "copy")
    return repo.path.parent / "copy"


@pytest.mark.parametrize(
    ("window", "prs"),
    [
        ({"since": "2025-06-11"}, [11, 12]),
        ({"until": "2025-06-11"}, [10, 11]),
        ({"since": "2025-06-11T13:00"}, [12]),
        ({"last": 2}, [11, 12]),
        ({"last": 1, "until": "2025-06-11"}, [11]),
        ({"branch": "main~1"}, [10, 11]),
    ],
)
def test_windows(repo, window, prs):
    assert [change.origin.pr for change in mined(repo.path, **window)] == prs


def test_an_age_counts_from_now_and_an_empty_window_names_the_newest_change(repo):
    found = mine(Benchmark.open(repo.path), Window.parse(since="30d"))
    assert (found.changes, found.notes) == (
        [],
        ["No change is in this window. The newest is from 2025-06-12."],
    )
    repo.clock = datetime.now(UTC).replace(microsecond=0) - timedelta(days=29)
    repo.commit("e", feature("e"))
    assert len(mined(repo.path, since="30d")) == 1


def test_mining_adds_to_what_was_mined(repo):
    benchmark = Benchmark.open(repo.path)
    assert [mine(benchmark, Window(last=n)).new for n in (1, 3, 2)] == [1, 2, 0]
    assert len(benchmark.changes.all()) == 3


def test_a_long_history_is_read_as_far_as_needed(repo, monkeypatch):
    monkeypatch.setattr("snowpr.mining.landings._SLACK", 1)
    assert len(mined(repo.path, since="2025-01-01")) == 3
    assert [change.origin.pr for change in mined(repo.path, until="2025-06-10", last=1)] == [10]


@pytest.mark.parametrize("since", ["soon", "2025-13-01", "01/02/2025", "", "99999999y"])
def test_a_bad_date(since):
    with pytest.raises(InputError, match=r"--since.*2026-05-12"):
        Window.parse(since=since)


@pytest.mark.parametrize(
    "options",
    [[], ["--bare"], ["--filter=blob:none", "--no-checkout"], ["--filter=tree:0", "--bare"]],
    ids=["plain", "bare", "blobless", "treeless"],
)
def test_clones_work_and_are_only_read(repo, options):
    folder = clone(repo, *options)
    before = snapshot(folder)
    assert rules(folder) == [None, None, None]
    assert snapshot(folder) == before


def test_the_state_ignores_itself_and_is_found_from_below(repo):
    mined(repo.path / "src")
    assert (repo.path / ".snowpr/changes.jsonl").exists()
    assert repo.git("status", "--porcelain") == ""


def test_a_linked_worktree(repo, tmp_path):
    repo.git("worktree", "add", "--detach", tmp_path / "linked")
    assert rules(tmp_path / "linked") == [None, None, None]


def test_sha256(tmp_path):
    repo = Repo(tmp_path / "wide", "--object-format=sha256")
    repo.commit("start")
    repo.pr("Add b (#1)", feature("b"))
    assert rules(repo.path) == [None]


def test_a_shallow_boundary_is_never_a_change(repo):
    found = mine(Benchmark.open(clone(repo, "--depth=2")))
    assert [change.origin.pr for change in found.changes] == [12]
    assert "shallow" in found.notes[0]


def test_what_cannot_be_mined_says_why(repo, tmp_path):
    with pytest.raises(InputError, match=r"shallow clone.*--unshallow"):
        mined(clone(repo, "--depth=1"))
    with pytest.raises(InputError, match="no commits"):
        mined(Repo(tmp_path / "empty").path)
    with pytest.raises(InputError, match="not in a git repository"):
        mined(tmp_path)
    with pytest.raises(InputError, match="no branch, tag or commit named '--all'"):
        mined(repo.path, branch="--all")
