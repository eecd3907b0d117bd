"""A unit whose cases pass, and whose teardown then fails, with each runner's real tool."""

import pytest

from snowpr.grading.combining import with_canaries
from snowpr.records.review import SetAside
from snowpr.records.run import Limits
from snowpr.records.suite import Case, Cases, Suite
from tests import projects as p
from tests.runners.samples import SAMPLES

LIMITS = Limits(run=120, step=60)


def java(tests, folder="a/src/main/java/shop", **more):
    return {
        "code": (
            f"{folder}/Pool.java",
            p.java_class("Pool", "public static int open() { return @; }"),
        ),
        "tests": tests,
        **more,
    }


def javascript(hooks, head="", suffix="js", export="exports.open =", aside=True):
    using = 'import { open } from "../pool";' if suffix == "ts" else 'const { open } = require("../pool");'  # fmt: skip
    failing = 'it("aside", () => { throw new Error("no"); });' if aside else ""
    body = f'describe("pool", () => {{ {hooks}\n{failing}\nit("works", () => {{}}); }});'
    return {
        "code": (f"pool.{suffix}", f"{export} () => @;\n"),
        "tests": {f"test/pool.test.{suffix}": f"{head}\n{using}\n{body}\n"},
    }


def cpp(teardown, build):
    cases = "TEST_F(Pool, Works) {}\nTEST_F(Pool, Aside) { FAIL(); }\n"
    head = "#include <gtest/gtest.h>\nint left_open();\n"
    return {
        "code": ("a/calc.cc", "int left_open() { return @; }\n"),
        "tests": {"a/one_test.cc": f"{head}{teardown}\n{cases}"},
        "build": build,
    }


def go(teardown, first=""):
    tests = f"""
        package a
        import ("os"; "testing")
        func TestWorks(t *testing.T) {{ {first} }}
        func TestAside(t *testing.T) {{ t.Fail() }}
        func TestMain(m *testing.M) {{ code := m.Run(); {teardown}; os.Exit(code) }}
    """
    return {
        "code": ("a/pool.go", "package a\nfunc open() int { return @ }\n"),
        "tests": {"a/pool_test.go": tests},
    }


THROW = 'if (open() > 1) throw new Error("leak");'
NODE = 'const { after, describe, it } = require("node:test");'
VITEST = {"head": 'import { afterAll, describe, it } from "vitest";', "suffix": "ts", "export": "export const open ="}  # fmt: skip
AFTER_ALL = java(
    {
        "a/src/test/java/shop/PoolTest.java": p.java_test(
            "PoolTest",
            "@AfterAll static void close() { assertTrue(Pool.open() < 2); }\n"
            "@Test void works() {}\n@Test void aside() { fail(); }",
        ),
        "a/src/test/java/shop/OtherTest.java": p.java_test("OtherTest", "@Test void other() {}"),
        "b/src/main/java/shop/Unused.java": p.java_class("Unused", ""),
    }
)
AFTER_CLASS = java(
    {
        "javatests/shop/PoolTest.java": """
            package shop;
            import org.junit.*;
            public class PoolTest {
              @AfterClass public static void close() { Assert.assertTrue(Pool.open() < 2); }
              @Test public void works() {}
              @Test public void aside() { Assert.fail(); }
            }
        """
    },
    "java/shop",
    build={
        "java/shop/BUILD": 'load("//tools:rules.bzl", "java_library")\njava_library(name = "shop", srcs = ["Pool.java"])',
        "javatests/shop/BUILD": 'load("//tools:rules.bzl", "java_test")\n'
        'java_test(name = "t", srcs = ["PoolTest.java"], test_class = "shop.PoolTest", deps = ["//java/shop", "//third_party:junit"])',
    },
)
SUITE = "struct Pool : testing::Test { static void TearDownTestSuite() { EXPECT_LT(left_open(), 2); } };"
ENVIRONMENT = """
    struct Pool : testing::Test {};
    struct Last : testing::Environment { void TearDown() override { EXPECT_LT(left_open(), 2); } };
    auto* last = testing::AddGlobalTestEnvironment(new Last);
"""
CMAKE = {
    "CMakeLists.txt": p.CMAKE
    + "add_executable(one a/one_test.cc a/calc.cc)\ntarget_link_libraries(one GTest::gtest_main)\n"
}
CC_TEST = {
    "a/BUILD": 'load("//tools:rules.bzl", "cc_test")\ncc_test(name = "one", srcs = ["one_test.cc", "calc.cc"])'
}
AT_EXIT = {
    "code": ("a/src/lib.rs", "pub fn open() -> i32 { @ }\n"),
    "build": {"a/Cargo.toml": p.crate("a")},
    "tests": {
        "a/tests/pool.rs": """
            extern "C" { fn atexit(hook: extern "C" fn()) -> i32; }
            extern "C" fn close() { if a::open() > 1 { std::process::abort() } }
            #[test] fn works() { unsafe { atexit(close); } }
            #[test] fn aside() { panic!(); }
        """
    },
}
PROJECTS = {
    # Like goleak's, it looks only if every case has passed.
    "go leak check": go("if code == 0 && open() > 1 { code = 1 }"),
    "cargo atexit": AT_EXIT,
    "cmake suite": cpp(SUITE, CMAKE),
    "cmake environment": cpp(ENVIRONMENT, CMAKE),
    "bazel environment": cpp(ENVIRONMENT, CC_TEST),
    "bazel AfterClass": AFTER_CLASS,
    "maven AfterAll": AFTER_ALL,
    "gradle AfterAll": AFTER_ALL,
    "jest afterAll": javascript(f"afterAll(() => {{ {THROW} }});"),
    "vitest afterAll": javascript(f"afterAll(() => {{ {THROW} }});", **VITEST),
    "vitest unhandled": javascript(
        f"afterAll(() => {{ (async () => {{ {THROW} }})(); }});", **VITEST
    ),
    "node-test after": javascript(f"after(() => {{ {THROW} }});", NODE),
    "node-test unhandled": javascript(
        f'it("starts", () => {{ setTimeout(() => {{ {THROW} }}, 50); }});', NODE
    ),
    "command after": javascript(f"after(() => {{ {THROW} }});", NODE, aside=False),
}


def marked(name):
    marks = [pytest.mark.slow, pytest.mark.xdist_group(name.split()[0])]
    return pytest.param(name, marks=marks)


class Graded:
    """A project whose real fix leaves this many things open. Its teardown allows one."""

    def __init__(self, request, name, left_open):
        runner, self._project = name.split()[0], PROJECTS[name]
        files = self._project.get("build", SAMPLES[runner]["build"]) | self._project["tests"]
        files |= self._code(left_open)
        if runner == "bazel":
            self._bench = bench = request.getfixturevalue("bazel")(files)
        else:
            self._bench = bench = request.getfixturevalue("warm")(runner, files)
        results = bench.run().results
        cases = Cases(
            new=[Case(id=result.id, unit=result.unit, source=result.source) for result in results if result.outcome == "passed"],
            set_aside=[SetAside(id=result.id, reason="fails-with-fix") for result in results if result.outcome != "passed"],
        )  # fmt: skip
        canaries = next(bench.runner.canaries(bench.task_files.tree, cases, "salt"))
        self.suite = Suite(
            environment=bench.environment, units=(), limits=LIMITS, cases=cases, canaries=canaries
        )

    def _code(self, left_open):
        path, text = self._project["code"]
        return {path: text.replace("@", str(left_open))}

    def run(self, left_open):
        bench, suite = self._bench, self.suite
        tree = bench.commit(self._code(left_open))
        tree = with_canaries(bench.context.checkout.store, tree, suite.canaries)
        run = bench.session.run(tree, suite.selection, LIMITS, 0)
        assert {run.outcome(canary.id) for canary in suite.canaries} == {"failed"}, run.log
        return run

    def losses(self, run):
        """The names of the graded cases that did not pass."""
        lost = (case for case in self.suite.cases.graded if run.outcome(case.id) != "passed")
        return {case.source.name.lower()[-5:] for case in lost}


@pytest.mark.parametrize("name", [*map(marked, PROJECTS)])
def test_a_teardown_that_fails_takes_its_units_passes_away(request, name):
    project = Graded(request, name, left_open=0)
    assert project.losses(project.run(left_open=1)) == set()
    run = project.run(left_open=2)
    assert project.losses(run) - {"tarts"} == {"works"}, run.log
    [why] = run.unbuilt.values()
    assert why.startswith("Its cases passed, but its run failed: ")


@pytest.mark.parametrize(
    "name",
    [*map(marked, ["go leak check", "bazel environment", "maven AfterAll", "node-test after"])],
)
def test_a_teardown_that_fails_with_the_real_fix_too_is_not_held_against_a_solution(request, name):
    project = Graded(request, name, left_open=2)
    run = project.run(left_open=3)
    assert project.suite.cases.new and (project.losses(run), run.unbuilt) == (set(), {})


@pytest.mark.slow
@pytest.mark.xdist_group("dbt")
def test_a_dbt_hook_that_fails_counts_and_a_model_that_fails_with_the_real_fix_does_not(warm):
    settings = SAMPLES["dbt"]["build"]["dbt_project.yml"]
    files = {
        "dbt_project.yml": settings,
        "models/calc.sql": "select 42 as answer",
        "models/broken.sql": "select * from nowhere",
        "tests/is_right.sql": "select * from {{ ref('calc') }} where answer != 42",
    }
    shop, case = warm("dbt", files), "tests/is_right.sql::is_right"
    right = shop.run(shop.commit({"models/calc.sql": "select 40 + 2 as answer"}), (case,))
    assert right.outcome(case) == "passed"
    hook = {"dbt_project.yml": settings + "on-run-end: select * from elsewhere\n"}
    wrong = shop.run(shop.commit(hook), (case,))
    assert not wrong.results and "elsewhere" in wrong.unbuilt["tests/is_right.sql"]
