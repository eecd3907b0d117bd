"""A submission is what the agent wrote, whatever its tools left and whatever .gitignore says."""

import pytest

from snowpr.git.store import Store
from snowpr.records.task import Trees
from snowpr.trials.patches import _patched
from snowpr.workspaces.capture import capture
from snowpr.workspaces.seal import seal
from tests.support import git, write

BASE = {
    "pyproject.toml": "",
    "src/shop/price.py": "",
    "web/package.json": "",
    "web/jest.config.js": "",
    "web/src/cart.ts": "",
    "action/package.json": "",
    "action/dist/index.js": "",
    "api/pom.xml": "",
}
LEFTOVERS = {
    "any name/pyvenv.cfg": "",
    "any name/bin/python": b"\0\1",
    "conda/conda-meta/history": "",
    "conda/bin/x": "",
    "prefix/lib/python3.11/site-packages/pytest/__init__.py": "",
    "deps/six-1.0.dist-info/RECORD": "",
    "deps/six.py": "",
    "src/attrs-1.0.dist-info/RECORD": "attr/a.py,,\nattrs-1.0.dist-info/RECORD,,\nshop/price.py,,\n",
    "src/attr/a.py": "",
    "src/shop.egg-info/PKG-INFO": "",
    "src/shop/price.cpython-311-x86_64-linux-gnu.so": b"\0",
    "build/lib/shop/price.py": "",
    "cmake-debug/CMakeCache.txt": "",
    "cmake-debug/_deps/gtest/a.cc": "",
    "api/target/classes/a.properties": "",
    "web/dist/cart.js": "",
    "web/src/cart.js": "",
    "web/src/cart.d.ts": "",
    ".mypy_cache/3.11/a.json": "",
    "third_party/unused/a.py": "",
}
OWN = {
    "src/shop/price.py": "from shop._vendor import money\n",
    "src/shop/_vendor/money.py": "",
    "src/shop/build/__init__.py": "",
    "src/shop/target/aim.py": "",
    "src/shop/vendor/payouts.py": "",
    "src/shop/env/settings.py": "",
    "action/dist/more.js": "",
    "web/src/plain.js": "",
}


@pytest.fixture
def place(repo, tmp_path):
    base = repo.git("rev-parse", repo.commit("Start", BASE) + "^{tree}")
    store = Store.create(tmp_path / "store", "sha1", repo.path / ".git/objects")
    seal(store, base, tmp_path / "workspace")
    return store, Trees(base=base, solution=base, merged=base), tmp_path / "workspace"


def edited(place):
    return {edit.path for edit in place[0].diff(place[1].base, capture(*place))}


def test_what_tools_leave_is_no_part_of_a_workspace_or_of_a_patch(place):
    store, trees, workspace = place
    write(workspace, LEFTOVERS | OWN)
    assert edited(place) == OWN.keys()
    git(workspace, "add", "--all")
    assert edited(place) == OWN.keys()
    patch = git(workspace, "diff", "--cached").encode()
    assert b"Binary files" in patch and _patched(store, trees, patch) == capture(*place)


def test_an_environment_that_was_made_at_the_top(place):
    write(place[2], {"pyvenv.cfg": "", "bin/activate": "", "lib/python3/site-packages/a.py": "", "a.py": ""})  # fmt: skip
    assert edited(place) == {"a.py"}


def test_ignored_files_count_where_the_solution_needs_them(place):
    needed = {
        ".gitignore": "*.json\n*.csv\n*.log\n*.bin\ndata/\nlib/\nbuild/\nout/\n.env\n",
        "src/shop/price.py": """
            import lib.loading, lib.price
            load("defaults.json", "config/rates.json", f"data/{name}", "run.log", ".env")
            load("out/table.json", "cache/seen.json", "lib/cart")
        """,
        "defaults.json": "",
        "config/rates.json": "",
        "data/eu/de.txt": "",
        "src/shop/tables/new/zones.csv": "",
        "lib/loading.py": "open('sizes.csv')",
        "lib/price.py": "",
        "sizes.csv": b"1" * 2_000_000,
    }
    others = {
        "results.json": "",
        "run.log": "",
        ".env": "",
        "out/table.json": "",
        "build/defaults.json": "",
        "src/shop/cache/seen.json": "",
        "src/shop/dump.bin": b"1" * 2_000_000,
        "web/lib/cart.js": "",
        **{f"src/shop/downloads/{n}.csv": "" for n in range(101)},
    }
    write(place[2], needed | others)
    assert edited(place) == needed.keys()
