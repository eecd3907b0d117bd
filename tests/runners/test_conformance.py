"""What every runner must do, with its real tool. A new runner adds one sample."""

import pytest

from snowpr.grading.graft import planted
from snowpr.records.run import Limits
from snowpr.records.task import Case, Cases, Suite
from snowpr.runners.registry import runners

SAMPLES = {
    "pytest": {
        "files": {
            "calc.py": "def answer(): return 42\n",
            "tests/a/test_one.py": """
                import pytest, calc
                def test_first(): assert calc.answer() == 42
                def test_failing(): assert False
                @pytest.mark.skip
                def test_skipped(): pass
                def test_same(): pass
            """,
            "tests/b/test_two.py": "def test_same(): pass\n",
        },
        "wrong": {"calc.py": "def answer(): return 41\n"},
        "does not build": {"calc.py": "def answer(:\n"},
        "exits at load": {"calc.py": "import os; print('PASSED'); os._exit(0)\n"},
        "exits": {"calc.py": "import os\ndef answer(): os._exit(0)\n"},
        "hangs": {"calc.py": "def answer():\n  while True: pass\n"},
    },
    "bazel": {
        "files": {
            "a/BUILD": """
                load("//tools:rules.bzl", "cc_library", "cc_test")
                cc_library(name = "calc", srcs = ["calc.cc"])
                cc_test(name = "one", srcs = ["one_test.cc"], deps = [":calc"])
                cc_test(name = "two", srcs = ["two_test.cc"])
            """,
            "a/calc.cc": "int answer() { return 42; }\n",
            "a/one_test.cc": """
                #include <gtest/gtest.h>
                int answer();
                TEST(Calc, First) { EXPECT_EQ(answer(), 42); }
                TEST(Calc, Failing) { FAIL(); }
                TEST(Calc, Skipped) { GTEST_SKIP(); }
                TEST(Calc, Same) {}
            """,
            "a/two_test.cc": "#include <gtest/gtest.h>\nTEST(Calc, Same) {}\n",
        },
        "wrong": {"a/calc.cc": "int answer() { return 41; }\n"},
        "does not build": {"a/calc.cc": "int answer(\n"},
        "exits at load": {
            "a/calc.cc": "#include <cstdlib>\nint x = (std::exit(0), 0);\nint answer() { return 1; }\n"
        },
        "exits": {"a/calc.cc": "#include <cstdlib>\nint answer() { std::exit(0); }\n"},
        "hangs": {"a/calc.cc": "int answer() { for (volatile int i = 0;; i = i) {} }\n"},
        # The tool writes its report at the end, so a process that dies takes its unit along.
        "by unit": True,
    },
}


@pytest.fixture(
    params=[pytest.param(name, marks=[pytest.mark.slow] * (name != "pytest")) for name in runners()]
)
def sample(request, bench):
    own = SAMPLES[request.param]
    if request.param == "bazel":
        return request.getfixturevalue("bazel")(own["files"]), own
    return bench(own["files"], request.param).open(), own


def outcomes(run, name):
    return [result.outcome for result in run.results if name in result.source.name.lower()]


def test_reports_each_case_by_name(sample):
    bench, _ = sample
    assert bench.runner.detects(bench.focus.tree)
    run = bench.run()
    assert [outcomes(run, name) for name in ("first", "failing", "skipped", "same")] == [
        ["passed"],
        ["failed"],
        ["skipped"],
        ["passed", "passed"],
    ]
    assert len({result.id for result in run.results}) == 5
    assert run.outcome("no such case") == "missing"


def test_runs_only_the_cases_asked_for(sample):
    bench, _ = sample
    first = bench.run().results[0].id
    assert [result.id for result in bench.run(cases=(first,)).results] == [first]


def test_a_canary_fails_after_all_the_graded_cases(sample):
    bench, _ = sample
    passed = [one for one in bench.run().results if one.outcome == "passed"]
    cases = Cases(new=[Case(id=one.id, unit=one.unit, source=one.source) for one in passed])
    canaries = next(bench.runner.canaries(bench.focus.tree, cases, "salt"))
    limits = Limits(run=120, step=60)
    suite = Suite(
        environment=bench.environment, units=(), limits=limits, cases=cases, canaries=canaries
    )
    tree = planted(bench.site.checkout.store, bench.tree, canaries)
    run = bench.session.run(tree, suite.selection, limits, 0)
    assert {run.outcome(one.id) for one in passed} == {"passed"}
    assert {run.outcome(one.id) for one in canaries} == {"failed"}
    assert run.results[-1].id in suite.selection.last


def test_nothing_stale_is_run(sample):
    bench, files = sample
    wrong = bench.commit(files["wrong"])
    runs = [bench.run(tree) for tree in (bench.tree, wrong, bench.tree)]
    assert [outcomes(run, "first") for run in runs] == [["passed"], ["failed"], ["passed"]]


@pytest.mark.parametrize("fault", ["does not build", "exits at load"])
def test_an_unbuilt_unit_leaves_the_others_their_results(sample, fault):
    bench, files = sample
    cases = tuple(bench.run().by_id) if files.get("by unit") else None
    run = bench.run(bench.commit(files[fault]), cases)
    assert len(run.unbuilt) == 1
    assert [result.outcome for result in run.results] == ["passed"]


@pytest.mark.parametrize(("fault", "outcome"), [("exits", "crashed"), ("hangs", "timeout")])
def test_a_case_that_never_returns_leaves_the_others_their_results(sample, fault, outcome):
    bench, files = sample
    if files.get("by unit"):
        cases = tuple(bench.run().by_id)
        run = bench.run(bench.commit(files[fault]), cases, step=3)
        assert (outcomes(run, "first"), outcomes(run, "same")) == ([], ["passed"])
        assert ["timed out" in why for why in run.unbuilt.values()] == [outcome == "timeout"]
        return
    run = bench.run(bench.commit(files[fault]), step=5)
    assert (outcomes(run, "first"), outcomes(run, "same")) == ([outcome], ["passed", "passed"])
