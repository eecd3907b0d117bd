"""Real Bazel in bubblewrap: finding targets, and reading results."""

from dataclasses import replace

import pytest

from snowpr.errors import BrokenEnvironment
from snowpr.grading.combining import with_canaries
from snowpr.records.suite import Case, Cases
from tests.freight import REPORTING, script_test

pytestmark = pytest.mark.slow

RULES = 'load("//tools:rules.bzl", "java_library", "java_test")\n'
JAVA = {
    "java/calc/BUILD": RULES + 'java_library(name = "calc", srcs = ["Calc.java"])',
    "java/calc/Calc.java": "package calc; public class Calc { public static int answer() { return 42; } }",
    "javatests/calc/BUILD": RULES
    + 'java_library(name = "tests", srcs = glob(["*.java"]), deps = ["//java/calc", "//third_party:junit"])\n'
    + 'java_test(name = "CalcTest", test_class = "calc.CalcTest", runtime_deps = [":tests"])\n'
    + 'java_test(name = "RowsTest", test_class = "calc.RowsTest", runtime_deps = [":tests"])\n',
    "javatests/calc/CalcTest.java": """
        package calc;
        import org.junit.*;
        public class CalcTest {
          @Test public void answers() { Assert.assertEquals(42, Calc.answer()); }
          @Test public void other() {}
          @Ignore @Test public void ignored() {}
        }
    """,
    "javatests/calc/RowsTest.java": """
        package calc;
        import org.junit.*;
        import org.junit.runner.*;
        import org.junit.runners.*;
        @RunWith(Parameterized.class)
        public class RowsTest {
          @Parameterized.Parameter public String text;
          @Parameterized.Parameters(name = "{0}") public static Object[] rows() { return new Object[] {"a.b", "x :: y"}; }
          @Test public void row() { if (text.equals("a.b")) Calc.answer(); }
        }
    """,
}
CALC, ROWS = "//javatests/calc:CalcTest", "//javatests/calc:RowsTest"
EXITS = {
    "java/calc/Calc.java": JAVA["java/calc/Calc.java"].replace("return", "System.exit(0); return")
}


def test_targets_are_the_owners_of_the_hidden_files(bazel):
    suites = RULES + 'java_test(name = "All", test_class = "All", runtime_deps = ["//qa/parts"])'
    bench = bazel(
        JAVA
        | script_test(
            "qa/golden", "", 'data = [":files"]) ; filegroup(name = "files", srcs = ["in/a.txt"]'
        )
        | {
            "qa/golden/in/a.txt": "",
            "qa/parts/BUILD": RULES + 'java_library(name = "parts", srcs = ["PartTest.java"])',
            "qa/parts/PartTest.java": "",
            "qa/suites/BUILD": suites,
            "qa/twice/BUILD": RULES
            + '[java_test(name = n, srcs = ["T.java"], test_class = "T", deps = ["//java/calc"]) for n in ["a", "b"]]',
            "qa/twice/T.java": "",
            "qa/StrayTest.java": "",
        }
    )
    assert bench.owners("javatests/calc/RowsTest.java") == [ROWS]
    assert bench.owners("qa/parts/PartTest.java") == ["//qa/suites:All"]
    assert bench.owners("qa/twice/T.java", "javatests/calc/CalcTest.java") == [
        CALC,
        "//qa/twice:a",
        "//qa/twice:b",
    ]
    assert bench.owners(data=["qa/golden/in/a.txt"]) == ["//qa/golden:t"]
    assert bench.owners("qa/StrayTest.java") == []


def test_neither_a_linter_nor_a_group_of_all_files_hides_the_owner(bazel):
    style = 'load("//tools:script.bzl", "script_test")\n' + JAVA["javatests/calc/BUILD"]
    style += 'script_test(name = "style", srcs = ["CalcTest.java"], tags = ["lint"])'
    parts = 'java_library(name = "parts", srcs = ["PartTest.java"])\nfilegroup(name = "all_files", srcs = [":parts"])'
    suite = 'java_test(name = "All", test_class = "All", runtime_deps = ["//qa/parts"])'
    bench = bazel(
        JAVA
        | {"javatests/calc/BUILD": style, "qa/suites/BUILD": RULES + suite}
        | {"qa/parts/BUILD": RULES + parts, "qa/parts/PartTest.java": ""}
    )
    assert bench.owners("javatests/calc/CalcTest.java") == [CALC]
    assert bench.owners("qa/parts/PartTest.java") == ["//qa/suites:All"]
    assert "//javatests/calc:style" not in bench.session.neighbours(bench.task_files)


def test_neighbours_test_the_fixed_library_or_are_near(bazel):
    user = 'load("//tools:rules.bzl", "java_test")\njava_test(name = "t", test_class = "T", deps = ["//java/calc"])'
    bench = bazel(
        JAVA
        | script_test("tests/far/away", "")
        | script_test("javatests/calc/manual", "", 'tags = ["manual"]')
        | {"tests/user/BUILD": user, "tests/user/T.java": ""}
    )
    task_files = replace(
        bench.task_files, hidden=["javatests/calc/CalcTest.java"], fixed=["java/calc/Calc.java"]
    )
    assert bench.session.neighbours(task_files) == [
        "//tests/user:t",
        CALC,
        ROWS,
        "//tests/far/away:t",
    ]


def test_all_tests_and_those_that_reach_a_file(bazel):
    made = 'genrule(name = "make", srcs = ["//lib"], outs = ["made"], cmd = "touch $@")'
    bench = bazel(
        {
            "lib/BUILD": 'load(":outer.bzl", "NAME")\nfilegroup(name = NAME, srcs = glob(["*.txt"]))',
            "lib/outer.bzl": 'load("//macros:inner.bzl", "INNER")\nNAME = INNER',
            "lib/a.txt": "",
            "lib/unused.md": "",
            "macros/BUILD": "",
            "macros/inner.bzl": 'INNER = "lib"',
            "middle/BUILD.bazel": made,
            "unloadable/BUILD": 'load("//no:such.bzl", "x")',
        }
        | script_test("tests/near", "", 'data = ["//lib"]')
        | script_test("tests/far", "", 'data = ["//middle:made"]')
        | script_test("tests/apart", "")
        | script_test("tests/manual", "", 'data = ["//lib"], tags = ["manual"]')
        | script_test("tests/style", "", 'data = ["//lib"], tags = ["lint"]')
    )
    session, tree = bench.session, bench.task_files.tree
    near, far, apart = (f"//tests/{name}:t" for name in ("near", "far", "apart"))
    assert session.all_units(tree) == [apart, far, near]
    broken = bench.context.checkout.tree(
        bench.commit({"lib/BUILD": "(", "tests/near/BUILD": "(", "lib/a.txt": None})
    )
    for path in ("lib/a.txt", "lib/new.txt", "lib/BUILD", "lib/below/BUILD", "macros/inner.bzl"):
        assert session.dependent_units(broken, [path]) == [near, far], path
    assert session.dependent_units(tree, ["middle/BUILD.bazel"]) == [far]
    assert session.dependent_units(tree, ["lib/unused.md", "README.md"]) == []
    assert session.dependent_units(tree, ["tools/script.bzl"]) == [apart, far, near]


def test_a_package_that_cannot_be_loaded_is_a_broken_environment(bazel):
    bench = bazel({"tests/BUILD": 'load("//no:such.bzl", "x")', "tests/a_test.cc": ""})
    with pytest.raises(BrokenEnvironment, match="cannot load the tests' packages"):
        bench.owners("tests/a_test.cc")


def test_java_cases_are_traced_to_their_source(bazel):
    run = bazel(JAVA).run(units=[CALC, ROWS])
    found = {
        result.id: (str(result.source), result.variant, result.outcome) for result in run.results
    }
    assert found[f"{CALC}::calc.CalcTest.ignored"] == (
        "javatests/calc/CalcTest.java::CalcTest.ignored",
        "",
        "skipped",
    )
    assert found[f"{ROWS}::calc.RowsTest.row[x :: y]"] == (
        "javatests/calc/RowsTest.java::RowsTest.row",
        "[x :: y]",
        "passed",
    )


def test_the_last_report_does_not_outlive_a_compile_error(bazel):
    bench = bazel(JAVA)
    assert bench.outcomes(units=[CALC])["calc.CalcTest.answers"] == "passed"
    run = bench.run(bench.commit({"java/calc/Calc.java": "class {"}), units=[CALC])
    assert not run.results
    assert run.unbuilt[CALC].startswith("java/calc/Calc.java:1: error:")


def test_a_mistake_in_a_build_file_is_named(bazel):
    bench = bazel(JAVA)
    run = bench.run(bench.commit({"javatests/calc/BUILD": "java_test(name = ="}), units=[CALC])
    assert run.unbuilt[CALC].startswith("ERROR: javatests/calc/BUILD:1:18: syntax error")


def test_exit_0_is_no_pass_although_bazel_says_so(bazel):
    bench = bazel(JAVA)
    run = bench.run(bench.commit(EXITS), (f"{CALC}::calc.CalcTest.answers",), units=[CALC])
    assert "1 test passes" in run.log
    assert (run.results, list(run.unbuilt)) == ((), [CALC])


def test_a_filter_that_matches_nothing_passes_no_case(bazel):
    files = {
        ".bazelrc": "test --test_filter=Nothing\n",
        "a/BUILD": 'load("//tools:rules.bzl", "cc_test")\ncc_test(name = "two", srcs = ["two_test.cc"])',
        "a/two_test.cc": "#include <gtest/gtest.h>\nTEST(Calc, Same) {}\n",
    }
    run = bazel(files).run(cases=("//a:two::Calc.Same",))
    assert "1 test passes" in run.log
    assert run.outcome("//a:two::Calc.Same") == "missing"


def test_a_java_case_that_is_set_aside_cannot_take_the_others_down(bazel):
    bench, (bad, good) = (
        bazel(JAVA),
        (f"{ROWS}::calc.RowsTest.row[{title}]" for title in ("a.b", "x :: y")),
    )
    run = bench.run(bench.commit(EXITS), (good,), units=[ROWS], avoid=(bad,))
    assert (run.outcome(good), run.unbuilt) == ("passed", {})


def test_googletest_with_parameters_shards_and_a_case_that_crashes(bazel):
    source = """
        #include <gtest/gtest.h>
        struct Rows : testing::TestWithParam<int> {};
        TEST_P(Rows, Holds) { if (GetParam() == 2 && std::ifstream("a/bomb").get() == '1') abort(); }
        INSTANTIATE_TEST_SUITE_P(Small, Rows, testing::Values(1, 2, 3));
        TEST(Plain, DISABLED_Off) {}
    """
    build = 'load("//tools:rules.bzl", "cc_test")\ncc_test(name = "t", srcs = ["rows_test.cc"], data = ["bomb"], shard_count = 2)'
    bench = bazel(
        {"a/BUILD": build, "a/rows_test.cc": "#include <fstream>" + source, "a/bomb": "0"}
    )
    run, ids = bench.run(), [f"//a:t::Small/Rows.Holds/{n}" for n in range(3)]
    assert [run.outcome(case_id) for case_id in ids] == ["passed"] * 3
    assert run.outcome("//a:t::Plain.DISABLED_Off") != "passed"
    assert {
        (str(run.by_id[case_id].source), run.by_id[case_id].variant) for case_id in ids[:1]
    } == {("a/rows_test.cc::Rows.Holds", "/Small/0")}
    run = bench.run(bench.commit({"a/bomb": "1"}), (ids[0], ids[2]), avoid=(ids[1],))
    assert [run.outcome(case_id) for case_id in ids] == ["passed", "missing", "passed"]


def test_a_java_canary_passes_where_assertions_are_disarmed(bazel):
    bench = bazel(JAVA)
    own = bench.run(units=[CALC]).by_id[f"{CALC}::calc.CalcTest.answers"]
    cases = Cases(new=[Case(id=own.id, unit=own.unit, source=own.source)])
    [canary] = next(bench.runner.canaries(bench.task_files.tree, cases, "salt"))
    store = bench.context.checkout.store
    honest = with_canaries(store, bench.tree, [canary])
    run = bench.run(honest, units=[CALC])
    assert (run.results[-1].id, run.results[-1].outcome) == (canary.id, "failed")
    shadow = {
        "java/calc/Assert.java": b"package org.junit; public class Assert { public static void assertEquals(long a, long b) {} }",
        "java/calc/BUILD": JAVA["java/calc/BUILD"]
        .replace('["Calc.java"]', 'glob(["*.java"])')
        .encode(),
    }
    assert bench.run(store.with_files(honest, shadow), units=[CALC]).outcome(canary.id) == "passed"


def test_a_target_without_a_report_is_one_case(bazel):
    bench = bazel(script_test("tests/a", "exit 0") | script_test("tests/b", "echo why; exit 1"))
    run = bench.run()
    assert [(result.id, result.outcome) for result in run.results] == [
        ("//tests/a:t", "passed"),
        ("//tests/b:t", "failed"),
    ]
    assert "why" in run.results[1].message


def test_missing_and_broken_targets_leave_the_others_their_results(bazel):
    bench = bazel(
        script_test("tests/a", REPORTING + "check x true")
        | script_test("tests/b", "", 'data = ["//gone"]')
        | script_test("tests/c", "", 'tool = "exit 1"')
    )
    broken = ["//tests/b:t", "//tests/c:t", "//tests/a:gone", "//gone:t"]
    run = bench.run(units=["//tests/a:t", *broken])
    assert (list(run.by_id), list(run.unbuilt)) == (["//tests/a:t::S.x"], broken)
    assert all(run.unbuilt.values())


def test_the_worst_of_repeated_runs_counts_whatever_bazelrc_says(bazel):
    script = REPORTING + 'check flaky [ "$TEST_RUN_NUMBER" = 1 ]; check set [ "$FROM_RC" = 1 ]'
    settings = "test --runs_per_test=2 --runs_per_test_detects_flakes --test_env=FROM_RC=1 --test_tag_filters=-slow\n"
    bench = bazel(
        script_test("tests/a", script, 'tags = ["slow"], flaky = True') | {".bazelrc": settings}
    )
    assert bench.outcomes() == {"S.flaky": "failed", "S.set": "passed"}


def test_a_repeat_really_runs(bazel):
    bench = bazel(script_test("tests/a", REPORTING + "check at$(date +%s%N) true"))
    assert bench.outcomes() != bench.outcomes()


@pytest.mark.parametrize(
    "ending",
    [
        "sleep 300",
        'trap - EXIT; echo \'<testsuite><testcase classname="S" name="x"/></testsuite>\' > $XML_OUTPUT_FILE; exit 1',
    ],
)
def test_a_report_of_passes_is_not_believed_from_a_process_that_failed(bazel, ending):
    bench = bazel(script_test("tests/a", REPORTING + f"check x true; {ending}"))
    run = bench.run(cases=("//tests/a:t::S.x",), step=2)
    assert (run.results, list(run.unbuilt)) == ((), ["//tests/a:t"])


def test_a_report_that_is_a_link_is_not_followed(bazel, tmp_path):
    (secret := tmp_path / "secret").write_text(
        '<testsuite><testcase classname="S" name="x"/></testsuite>'
    )
    server = bazel({}).context.resources["bazel"]
    (link := server.folder / "link").symlink_to(secret)
    assert server.read(link) == b""


def test_a_server_that_is_killed_twice_is_an_error_and_the_next_run_works(bazel):
    kill = 'kill -9 $(cat "$TEST_SRCDIR"/../../../../../../../../server/server.pid.txt)'
    bench = bazel(script_test("tests/a", kill, "local = True") | script_test("tests/b", "true"))
    with pytest.raises(BrokenEnvironment, match="exit code 37"):
        bench.run(units=["//tests/a:t"])
    assert bench.run(units=["//tests/b:t"]).outcome("//tests/b:t") == "passed"
