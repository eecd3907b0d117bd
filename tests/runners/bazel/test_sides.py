"""Edits to build files that serve one side and lie on the other."""

import pytest

from snowpr.benchmark import Benchmark
from snowpr.git.store import Store
from snowpr.grading.combining import TreeCombiner
from snowpr.languages import layout
from snowpr.records.run import Environment
from snowpr.runners.bazel import BazelRunner
from snowpr.runners.bazel.project import labels_added

LIBRARY = 'cc_library(name = "a", srcs = ["a.cc"])\n'
TEST = 'cc_test(name = "a_test", srcs = ["a_test.cc"], deps = [":a"])\n'
SHARED = 'X = [{}]\ncc_library(name = "a", deps = X)\ncc_test(name = "t", deps = X)\n'
BOTH = 'cc_library_with_tests(name = "a", srcs = ["a.cc"], deps = [{}])\n'
RUNNER = BazelRunner()


def trees(repo, *versions):
    commits = []
    for files in versions:
        repo.git("rm", "-rq", "--ignore-unmatch", ".")
        commits.append(repo.commit("c", {"MODULE.bazel": ""} | files))
    benchmark = Benchmark.open(repo.path)
    return benchmark.layout("HEAD").sides, *map(benchmark.tree, commits)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (
            'filegroup(name = "f", srcs = ["a.txt"])',
            'filegroup(name = "f", srcs = ["a.txt", "testdata/b.txt"])',
            'gives "testdata/b.txt" to tests',
        ),
        ('module(name = "a")', 'module(name = "a", test_deps = ["//x"])', 'gives "//x" to tests'),
        (TEST, TEST + 'bundle(name = "b", parts = [":a_test"])', 'gives ":a_test" to tests'),
        (
            TEST,
            'load(":rows.bzl", "ROWS")\ncc_test(name = "t", args = ROWS)',
            "Only tests use `ROWS`",
        ),
        (SHARED.format(""), SHARED.format('"//x"'), 'adds "//x" to a variable'),
        (BOTH.format(""), BOTH.format('"//x"'), "both the fix and its tests"),
        (BOTH.format(""), BOTH.format("") + TEST, None),
        (SHARED.format(""), SHARED.format('"-g"'), None),
        (TEST, 'load(":rows.bzl", "OLD")\ncc_test(name = "t", args = OLD)', None),
        (LIBRARY, LIBRARY.replace('"a.cc"', '"a.cc", "latest.cc"') + TEST, None),
        (LIBRARY, 'load(":rows.bzl", "ROWS")\ncc_library(name = "a", copts = ROWS)', None),
        (LIBRARY, LIBRARY + TEST.replace('"a_test.cc"', '"a_test.cc", "a.cc"'), None),
    ],
)
def test_what_no_solution_could_know_to_add_is_a_misplaced_edit(repo, before, after, expected):
    change = {"p/BUILD": after, "p/a.cc": "int a;", "p/rows.bzl": "OLD = ROWS = []"}
    sides, base, merged = trees(repo, {"p/BUILD": before, "p/rows.bzl": "OLD = []"}, change)
    found = list(RUNNER.misplaced_edits(base, merged, layout.test_side(sides)))
    assert [expected in sentence for sentence in found] == [True] if expected else not found


@pytest.mark.parametrize(("own", "real"), [("BUILD", "BUILD.bazel"), ("BUILD.bazel", "BUILD")])
@pytest.mark.parametrize("keeps_the_other", [False, True])
def test_a_build_file_may_have_either_name(repo, own, real, keeps_the_other):
    mine = LIBRARY.replace("a.cc", "mine.cc")
    other = {f"p/{real}": LIBRARY} if keeps_the_other and real == "BUILD" else {}
    sides, submission, merged = trees(
        repo, {f"p/{own}": mine} | other, {f"p/{real}": LIBRARY + TEST}
    )
    store = merged.store
    graded = store.tree(TreeCombiner(store, sides, RUNNER).inject(submission.oid, merged.oid))
    assert (graded.text(f"p/{real}"), f"p/{own}" in graded) == (mine + TEST, False)


def test_what_declares_third_party_packages_is_not_the_agents(repo):
    files = {
        "MODULE.bazel": 'include("//third_party:java.MODULE.bazel")\nuse_extension("//:deps.bzl", "d")',
        "third_party/java.MODULE.bazel": 'maven.install(artifacts = ["com.example:lib:1.0"])',
        "deps.bzl": 'def f():\n  get(patches = ["//third_party:z.patch"], version = "//:src/version.h")',
        "go.mod": "module m\nrequire (\n\texample.com/used v1.0.0\n\texample.com/far v1.0.0 // indirect\n)\n",
        "third_party/z.patch": "",
        "third_party/pinned_install.json": "",
    }
    own = {"src/version.h": "", "tools/defs.bzl": ""}
    _, tree = trees(repo, files | own)
    assert set(filter(layout.matcher(RUNNER.config_paths(tree)), tree)) == set(files)
    declared = RUNNER.dependencies(tree, Environment(runner="bazel"))
    assert declared == {"com.example:lib", "example.com/used"}


def test_a_repository_that_a_macro_newly_names_is_fetched(tmp_path):
    store = Store.create(tmp_path / "store", "sha1", None)
    files = {"a/defs.bzl": b'DEPS = ["@guava//:jar", ":own"]\n'}
    trees = (store.empty, store.with_files(store.empty, files))
    assert [*labels_added(*map(store.tree, trees))] == ["@guava//:jar"]
