import os
from pathlib import Path

import pytest

from snowpr.git.store import Store
from snowpr.records.task import Trees
from snowpr.workspaces.capture import capture
from snowpr.workspaces.seal import breaches, seal
from tests.support import git, snapshot, write

BASE = {
    "a.py": "old\n",
    "dir/b.py": "b\n",
    ".gitignore": "*.log\n",
    ".gitattributes": "* text=auto eol=lf\n",
}


@pytest.fixture
def place(repo, tmp_path):
    base = repo.git("rev-parse", repo.commit("Start (#41)", BASE) + "^{tree}")
    write(repo.path, {"a.py": "the future\n", "needed.log": "x"})
    repo.git("add", "--force", "needed.log")
    merged = repo.git("rev-parse", repo.commit("Fix (#42)") + "^{tree}")
    store = Store.create(tmp_path / "store", "sha1", repo.path / ".git/objects")
    seal(store, base, tmp_path / "workspace")
    return store, Trees(base=base, solution=merged, merged=merged), tmp_path / "workspace"


def captured(place):
    tree = place[0].tree(capture(*place))
    return {
        path: place[0].git("cat-file", "blob", entry.oid) for path, entry in tree.entries.items()
    }


def test_a_workspace_holds_the_base_and_nothing_else(place, repo):
    _, trees, workspace = place
    assert git(workspace, "log", "--all", "--format=%T %s") == f"{trees.base} Starting point"
    held = git(workspace, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    reachable = git(workspace, "rev-list", "--objects", "--no-object-names", "HEAD").split()
    assert sorted(held) == sorted(reachable)
    assert git(workspace, "status", "--porcelain") == git(workspace, "remote") == ""
    files = (path for path in workspace.rglob("*") if path.is_file())
    assert not any(str(repo.path.parent).encode() in path.read_bytes() for path in files)
    assert capture(*place) == trees.base


def test_the_submission_is_byte_for_byte_what_the_agent_left(place):
    workspace = place[2]
    write(workspace, {"a.py": b"committed\r\n", "forced.log": "f"})
    git(workspace, "add", "--force", ".")
    git(workspace, "commit", "-m", "part")
    loose = {
        "new.py": b"caf\xe9\r\nno newline",
        "stray.bin": b"\0\1",
        "n\udce9": b"",
        "needed.log": b"y",
    }
    write(
        workspace,
        {**loose, "dir/b.py": None, "debug.log": "", "__pycache__/a.pyc": "", "link": Path("/etc")},
    )
    os.mkfifo(workspace / "pipe")
    before = snapshot(workspace)
    files = captured(place)
    assert {path: files[path] for path in files if not path.startswith(".git")} == {
        **loose,
        "a.py": b"committed\r\n",
        "forced.log": b"f",
        "link": b"/etc",
    }
    assert snapshot(workspace) == before


def test_nothing_is_read_through_a_link(place, tmp_path):
    write(tmp_path, {"outside/b.py": "private"})
    (place[2] / "dir/b.py").unlink()
    (place[2] / "dir").rmdir()
    (place[2] / "dir").symlink_to(tmp_path / "outside")
    assert "dir/b.py" not in captured(place)


def test_the_agents_git_has_no_say(place, tmp_path):
    workspace = place[2]
    git(workspace, "config", "core.fsmonitor", f"touch {tmp_path}/ran")
    write(workspace, {"inner/c.py": "c", ".git/index": "damaged"})
    git(workspace / "inner", "init")
    assert captured(place)["inner/c.py"] == b"c"
    assert not (tmp_path / "ran").exists()


def test_a_workspace_that_was_moved_behind_a_link(place, tmp_path):
    place[2].symlink_to(place[2].rename(tmp_path / "elsewhere"))
    assert capture(*place) == place[1].base


def test_a_new_module_counts_although_a_pattern_happens_to_match_it(place):
    modules = {"dir/build/c.py": "c", "dir/local.py": "l"}
    write(
        place[2],
        {**modules, ".gitignore": "build/\nlocal.*", "build/d.py": "", "dir/build/e.o": ""},
    )
    assert captured(place).keys() - BASE.keys() == modules.keys()


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (["status"], None),
        (["fetch", "../shop"], "objects that the base does not"),
        (["remote", "add", "origin", "../shop"], "the remote origin"),
        (["commit", "--allow-empty", "-m", "More"], "not the base alone"),
        (["rm", "a.py"], "differs from the base at a.py"),
    ],
)
@pytest.mark.slow
def test_each_breach_of_a_seal_is_found(place, spoil, expected):
    store, trees, workspace = place
    git(workspace, *spoil)
    found = " ".join(breaches(store, trees.base, workspace, []))
    assert expected in found if expected else found == ""
