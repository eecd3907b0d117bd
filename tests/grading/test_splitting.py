"""Any change splits into a fix and hidden tests that add up to its merged tree."""

import json
from pathlib import Path

import pytest

from snowpr.config import Paths
from snowpr.git.store import Store
from snowpr.grading.combining import TreeCombiner, sides_of
from snowpr.languages.layout import Layout
from snowpr.records.change import Entry
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles
from tests.damage import seeds

NAMES = [
    "src",
    "tests",
    "test",
    "a",
    "a b",
    "é\n",
    "\udcff",
    "-x",
    "*",
    "test_a.py",
    "a_test.go",
    "a.py",
]
POM = "<project>\n<version>{a}</version>\n<dependencies>\n<dependency><artifactId>t{b}</artifactId><scope>test</scope></dependency>\n</dependencies>\n</project>\n"
MIXED = {
    "pytest": {
        "pyproject.toml": "[project]\nname = 'p{a}'\n[tool.pytest.ini_options]\naddopts = '-x{b}'\n",
        "setup.cfg": "[metadata]\nname = p{a}\n[tool:pytest]\naddopts = -x{b}\n",
    },
    "maven": {"pom.xml": POM},
    "cargo": {
        "Cargo.toml": "[package]\nname = 'p{a}'\n[dev-dependencies]\nt = '{b}'\n",
        "lib.rs": "fn f{a}() {{}}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t{b}() {{}}\n}}\n",
    },
    "jest": {"package.json": "{" + json.dumps({"name": "p{a}", "jest": "{b}"}, indent=2) + "}"},
    "cmake": {"CMakeLists.txt": "add_library(l{a} l.cc)\nadd_test(NAME t{b} COMMAND t)\n"},
    "bazel": {"BUILD": 'cc_library(name = "l{a}")\n\ncc_test(name = "t{b}")\n'},
    "dbt": {"schema.yml": "models:\n  - name: m\n    description: d{a}\n    data_tests: [t{b}]\n"},
    "go": {},
}


def any_tree(store, blobs, mixed, random):
    """A name may be a file, a program, a link or a submodule in one, and a folder in the next."""
    entries = {}
    for _ in range(random.randrange(12)):
        path = "/".join(random.choices(NAMES[: random.choice([3, 99])], k=random.randint(1, 3)))
        if not any(
            f"{taken}/".startswith(f"{path}/") or path.startswith(f"{taken}/") for taken in entries
        ):
            mode = random.choice(["100644", "100644", "100755", "120000", "160000"])
            entries[path] = Entry(mode, "1" * 40 if mode == "160000" else random.choice(blobs))
    texts = {
        path: text.format(a=random.randrange(2), b=random.randrange(2))
        for path, text in mixed.items()
    }
    files = {path: text.encode() for path, text in texts.items() if random.random() < 0.85}
    return store.with_files(store.compose(store.empty, entries), files)


@pytest.mark.parametrize("name", MIXED)
def test_any_change_adds_up_again(tmp_path, name):
    store, runner = Store.create(tmp_path / "store", "sha1", None), runner_named(name, DataFiles())
    blobs, layout = (
        store.write_all([b"", b"a\r\n", b"\0\xff"]),
        Layout(DataFiles(), Paths(), lambda _: ""),
    )
    for random in seeds(8):
        random.seed(f"{name} {random.random()}")
        base, merged = (any_tree(store, blobs, MIXED[name], random) for _ in "ab")
        sides = sides_of(store.tree(base), store.tree(merged), layout, runner, ())
        combiner = TreeCombiner(store, sides, runner)
        solution = combiner.solution(base, merged)
        assert store.diff(combiner.combine(solution, merged), merged) == []
        # No tree can hold both a new file and the old tests in a folder of its name.
        files, edits = store.tree(solution), store.diff(base, solution)
        touched = (Path(edit.path) for edit in edits if combiner.is_test(edit.path))
        assert all(any(str(folder) in files for folder in path.parents) for path in touched)
