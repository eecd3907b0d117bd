import os
from pathlib import Path

import pytest

from snowpr.git.checkout import Checkout
from snowpr.git.diffs import line_edits
from snowpr.git.store import Store
from snowpr.records.change import Entry
from tests.support import snapshot, write


@pytest.fixture
def store(repo, tmp_path):
    return Store.create(tmp_path / "sto:re", "sha1", repo.path / ".git/objects")


def tree_after(repo, files):
    return repo.git("rev-parse", repo.commit("c", files) + "^{tree}")


def test_composing_replaces_what_is_in_the_way_and_leaves_the_lender_alone(repo, store):
    tree = tree_after(repo, {"a/b": "1", "link": Path("/etc"), "gone": "2"})
    before = snapshot(repo.path)
    file = Entry(mode="100644", oid=store.write(b"new"))
    composed = store.tree(store.compose(tree, {"a": file, "link/x": file, "gone": None}))
    assert list(composed) == ["a", "link/x"]
    assert snapshot(repo.path) == before


def test_a_checkout_is_exact_whatever_the_attributes_say(repo, store, tmp_path):
    files = {"a.txt": b"1\n$Id$\n", "hidden": b"x", "caf\udce9": b"y"}
    tree = tree_after(
        repo, {**files, ".gitattributes": "*.txt eol=crlf ident\nhidden export-ignore"}
    )
    checkout = Checkout(store, tmp_path / "out")
    checkout.show(tree)
    assert {name: (checkout.folder / name).read_bytes() for name in files} == files


def test_showing_a_tree_undoes_what_a_run_did(repo, store, tmp_path):
    tree = tree_after(repo, {"a": "1", "b": "2", "c/d": "", ".gitignore": "junk"})
    checkout = Checkout(store, tmp_path / "out")
    checkout.show(tree)
    clean = snapshot(checkout.folder)
    write(checkout.folder, {"a": "9", "b": None, "junk/x": "3", ".git/HEAD": "", "c/.git": ""})
    os.mkfifo(checkout.folder / "c/pipe")
    checkout.show(tree)
    assert sorted(one.name for one in checkout.folder.rglob("*")) == [".gitignore", *"abcd"]
    assert snapshot(checkout.folder) == clean
    (checkout.folder / "c").rename(checkout.folder / "moved")
    (checkout.folder / "c").symlink_to("moved")
    checkout.show(tree)
    assert snapshot(checkout.folder) == clean


def test_a_pack_stands_alone(repo, store, tmp_path):
    tree = tree_after(repo, {"a/b": "kept"})
    later = tree_after(repo, {"a/b": "later"})
    store.pack([tree], tmp_path / "objects")
    alone = Store.create(tmp_path / "alone", "sha1", tmp_path / "objects")
    assert alone.tree(tree).read("a/b") == b"kept"
    assert alone.sizes([later]) == {}


def test_line_edits():
    edits = line_edits(b"a\nb\n", b"a\nc\nd")
    assert (edits.removed, edits.added) == ((b"b\n",), (b"c\n", b"d"))
    assert line_edits(b"", b"\0\1").added == (b"\0\1",)
