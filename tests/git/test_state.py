"""A benchmark outlives whatever git does to the work tree."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from snowpr import Benchmark, mine
from snowpr.cli import _run
from snowpr.errors import InputError
from snowpr.git.state import owner_of
from snowpr.storage import copying
from tests.crew import ran
from tests.mining.helpers import feature
from tests.shop import SNOWPR, ask
from tests.support import git, need, snapshot, write

OLD = {".gitignore": "*\n", "tasks/notes": "mine", "releases/v1/a": "a", "trials/b/c": "c"}


@pytest.fixture
def repo(repo):
    repo.commit("Start", {".gitignore": ".snowpr/\n"})
    repo.commit("Add b (#1)", feature("b"))
    return repo


def mined_ids(folder):
    return [change.id for change in Benchmark.open(folder).changes.all()]


def clean(folder):
    git(folder, "clean", "-ffdxq")


def holds_the_old_files(folder):
    return all((folder / ".snowpr" / name).read_text() == text for name, text in OLD.items())


def test_approvals_releases_trials_and_the_config_outlive_a_clean(built, monkeypatch):
    monkeypatch.chdir(built)
    write(built, {"snowpr.toml": "tests.timeout = 77\n"})
    assert _run(["approve", "1"]) == _run(["release", "create", "v1"]) == 0
    ran(built, "reference")
    before = snapshot(built / ".snowpr", without="locks")
    clean(built)
    assert not os.path.lexists(built / ".snowpr")
    assert _run(["release", "verify", ".snowpr/releases/v1"]) == 0
    assert snapshot(built / ".snowpr", without="locks") == before
    assert git(built, "status", "--porcelain") == "?? snowpr.toml"
    assert Benchmark.open(built).config.tests.timeout == 77

    # The trial names the place where its benchmark used to be.
    monkeypatch.chdir(built.parent)
    moved = built.rename(built.with_name("moved"))
    assert [grade["verdict"] for grade in ask(".", "grade", moved / ".snowpr/trials")] == ["pass"]


def test_a_config_that_was_deleted_or_committed_does_not_come_back(repo):
    for is_committed in (False, True):
        write(repo.path, {"snowpr.toml": "tests.timeout = 77\n"})
        mine(Benchmark.open(repo.path))
        if is_committed:
            repo.commit("Configure")
            Benchmark.open(repo.path)
            repo.git("checkout", "HEAD~")
        else:
            write(repo.path, {"snowpr.toml": None})
            Benchmark.open(repo.path)
        clean(repo.path)
        assert mined_ids(repo.path) and repo.git("status", "--porcelain") == ""


def test_looking_creates_nothing_and_a_clean_does_not_disturb_a_command(repo):
    benchmark = Benchmark.open(repo.path)
    assert not os.path.lexists(repo.path / ".snowpr") and not (repo.path / ".git/snowpr").exists()
    mine(benchmark)
    clean(repo.path)
    assert mine(benchmark).new == 0


def test_a_stash_of_all_files_takes_only_the_link(repo):
    write(repo.path, {"snowpr.toml": "tests.timeout = 77\n", "notes": "mine"})
    mine(Benchmark.open(repo.path))
    repo.git("stash", "--all")
    assert mined_ids(repo.path) == ["shop-1"]
    # git says that the link is there already, and brings back the rest.
    subprocess.run(["git", "stash", "pop"], cwd=repo.path, capture_output=True, check=False)
    assert mined_ids(repo.path) == ["shop-1"] and repo.read("notes") == "mine"


def test_a_real_folder_is_moved_once_by_commands_that_start_together(repo, tmp_path):
    write(repo.path / ".snowpr", OLD | {"replies": Path("../../disk")})
    write(tmp_path, {"disk/reply": "yes"})
    rivals = [subprocess.Popen([*SNOWPR, "tasks"], cwd=repo.path) for _ in range(3)]
    assert [rival.wait() for rival in rivals] == [0, 0, 0]
    assert repo.git("status", "--porcelain") == ""
    clean(repo.path)
    Benchmark.open(repo.path)
    assert holds_the_old_files(repo.path) and repo.read(".snowpr/replies/reply") == "yes"


def test_a_move_to_another_disk_resumes_after_an_interruption(repo, monkeypatch):
    disk = Path("/dev/shm")
    need(disk.is_dir() and disk.stat().st_dev != repo.path.stat().st_dev, "needs a second disk")
    copy, copied = shutil.copy2, []

    def interrupted(old, new):
        copied.append(copy(old, new))
        if len(copied) == 3:
            raise KeyboardInterrupt

    with tempfile.TemporaryDirectory(dir=disk) as name:
        repo.git("worktree", "add", "--detach", linked := Path(name, "linked"))
        write(linked / ".snowpr", OLD)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(copying.shutil, "copy2", interrupted)
            Benchmark.open(linked)
        assert holds_the_old_files(linked)
        Benchmark.open(linked)
        assert (linked / ".snowpr").is_symlink() and holds_the_old_files(linked)
    Benchmark.open(repo.path)
    assert holds_the_old_files(repo.path)


def test_worktrees_share_a_benchmark_that_outlives_them(repo, tmp_path):
    repo.git("worktree", "add", "--detach", linked := tmp_path / "linked")
    mine(benchmark := Benchmark.open(linked))
    assert repo.path / ".git" in benchmark.machine.under(benchmark.config, tmp_path).hidden
    assert owner_of(benchmark.home.state, linked) == linked
    repo.git("worktree", "remove", linked)
    assert mined_ids(repo.path) == ["linked-1"]
    assert owner_of(benchmark.home.state, linked) == repo.path


def test_worktrees_that_had_a_benchmark_each_keep_their_own(repo, tmp_path):
    repo.git("worktree", "add", "--detach", linked := tmp_path / "linked")
    for folder in (linked, repo.path):
        write(folder / ".snowpr", {"tasks/notes": folder.name})
    for folder in (linked, repo.path) * 2:
        Benchmark.open(folder)
        assert (folder / ".snowpr/tasks/notes").read_text() == folder.name
        clean(folder)


def test_a_submodule_and_a_folder_each_have_their_own(repo, tmp_path):
    git(tmp_path, "clone", repo.path, "part")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "part")
    repo.commit("Take a part")
    write(repo.path, {"our/bench/snowpr.toml": 'repo = "../.."\n'})
    for name in ("part", "our/bench"):
        mine(Benchmark.open(repo.path / name))
    clean(repo.path)
    clean(repo.path / "part")
    assert not (repo.path / "our").exists()
    assert mined_ids(repo.path / "part") == ["part-1"]
    assert "shop-1" in mined_ids(repo.path / "our/bench")
    assert Benchmark.open(repo.path / "our/bench").config.repo == "../.."
    assert mined_ids(repo.path) == []


@pytest.mark.parametrize("symlinks", [True, False])
def test_a_copy_of_the_clone_has_its_own(repo, tmp_path, symlinks):
    mine(Benchmark.open(repo.path))
    copy = shutil.copytree(repo.path, tmp_path / "copy", symlinks=symlinks)
    assert mined_ids(copy) == ["shop-1"]
    assert (copy / ".snowpr").resolve().is_relative_to(copy / ".git")


def test_two_benchmarks_in_one_place_are_told_and_both_kept(repo):
    mine(Benchmark.open(repo.path))
    clean(repo.path)
    write(repo.path / ".snowpr", {"benchmark.json": "{}"})
    with pytest.raises(InputError, match=r"another benchmark.*benchmark.json differs"):
        Benchmark.open(repo.path)
    (repo.path / ".snowpr/benchmark.json").rename(repo.path / ".snowpr/other.json")
    assert mined_ids(repo.path) == ["shop-1"] and repo.read(".snowpr/other.json") == "{}"


def test_a_link_that_is_moved_to_a_folder_of_its_own_takes_the_benchmark_along(repo, tmp_path):
    mine(Benchmark.open(repo.path))
    (bench := tmp_path / "bench").mkdir()
    (repo.path / ".snowpr").rename(bench / ".snowpr")
    with pytest.raises(InputError, match="which is not there"):
        Benchmark(bench)
    write(bench, {"snowpr.toml": 'repo = "../shop"\n'})
    assert mined_ids(bench) == ["shop-1"] and not (bench / ".snowpr").is_symlink()


def test_the_users_own_link_is_restored(repo, tmp_path):
    (tmp_path / "disk").mkdir()
    write(repo.path, {".snowpr": tmp_path / "disk"})
    mine(Benchmark.open(repo.path))
    clean(repo.path)
    assert mined_ids(repo.path) == ["shop-1"] and (tmp_path / "disk/changes.jsonl").exists()
    (tmp_path / "disk").rename(tmp_path / "unplugged")
    with pytest.raises(InputError, match="disk, which is not there"):
        Benchmark.open(repo.path)


def test_committed_files_stay_and_the_rest_outlives_a_clean(repo, monkeypatch):
    write(repo.path / ".snowpr", OLD)
    repo.git("add", "--force", ".snowpr/releases")
    repo.commit("Share a release")
    monkeypatch.chdir(repo.path)
    assert _run(["mine"]) == 0
    clean(repo.path)
    assert "shop-1" in mined_ids(repo.path) and holds_the_old_files(repo.path)
    assert repo.git("status", "--porcelain") == ""
    write(repo.path / ".snowpr", {"trials/b/c": None})
    Benchmark.open(repo.path)
    repo.git("checkout", "HEAD~")
    clean(repo.path)
    assert "shop-1" in mined_ids(repo.path) and not (repo.path / ".snowpr/trials/b/c").exists()
    repo.git("checkout", "main")
    assert "shop-1" in mined_ids(repo.path) and repo.read(".snowpr/releases/v1/a") == "a"
    repo.commit("Add c (#2)", feature("c"))
    assert _run(["mine"]) == 0
    repo.git("checkout", "HEAD~2")
    assert "shop-2" in mined_ids(repo.path) and (repo.path / ".snowpr").is_symlink()


def test_removing_what_the_link_leads_to_starts_afresh(repo):
    mine(Benchmark.open(repo.path))
    shutil.rmtree((repo.path / ".snowpr").resolve())
    assert mine(Benchmark.open(repo.path)).new == 1
    assert (repo.path / ".snowpr/changes.jsonl").exists()
