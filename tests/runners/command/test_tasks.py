"""From a history to verdicts, with each real tool.

Each change adds a function, so its tests do not compile before the fix. The agent solves it with a
file and a build edit of its own, in a style that the project's own checks refuse.
"""

import re

import pytest

from snowpr.benchmark import Benchmark
from snowpr.mining import mine
from snowpr.pipeline.build import audit, build
from snowpr.trials.grade import grade_trial
from tests import projects as p
from tests.crew import as_instructed, printed, sh, tried
from tests.shop import attempt, statuses, task_of
from tests.support import git, write

pytestmark = pytest.mark.slow


def rows(form):
    return "\n".join(form.replace("N", str(n)) for n in range(10))


JAVA_OLD = rows("@Test void twiceN() { assertEquals(N + N, Calc.twice(N)); }")
JAVA_TWICE = "public static int twice(int n) { return 2 * n; }"
CALC, CALC_TEST = "b/src/main/java/shop/Calc.java", "b/src/test/java/shop/CalcTest.java"
JAVA_START = {
    ".gitignore": "target/\nbuild/\n.gradle/\n",
    "a/src/main/java/shop/Base.java": p.java_class("Base", ""),
    CALC: p.java_class("Calc", JAVA_TWICE),
    CALC_TEST: p.java_test("CalcTest", JAVA_OLD.replace("twice9", "moved9")),
    "b/src/test/java/shop/OtherTest.java": p.java_test("OtherTest", "@Test void far() {}"),
}
JAVA_CHANGE = {
    CALC: p.java_class("Calc", JAVA_TWICE + "\npublic static int half(int n) { return n / 2; }"),
    CALC_TEST: p.java_test(
        "CalcTest", JAVA_OLD + "\n@Test void halves() { assertEquals(2, Calc.half(4)); }"
    ),
}
JAVA_OWN = {
    "a/src/main/java/shop/Base.java": p.java_class("Base", "java.util.List raw; public static int shift(int n) { return n >> 1; }"),
    CALC: p.java_class("Calc", JAVA_TWICE + "public static int half(int n) { return Base.shift(n); }"),
    "b/src/test/java/shop/MineTest.java": "does not compile",
}  # fmt: skip
STRICT = "<configuration><failOnWarning>true</failOnWarning><compilerArgs><arg>-Xlint:rawtypes</arg><arg>-Werror</arg></compilerArgs></configuration>"
CHECKSTYLE = p.plugin("checkstyle", "3.6.0", "<configuration><skip>false</skip></configuration><executions><execution><phase>validate</phase><goals><goal>check</goal></goals></execution></executions>")  # fmt: skip

GO_OLD = 'package shop\nimport ("testing"; "github.com/google/uuid")\nvar _ = uuid.Nil\n' + rows("func TestTwiceN(t *testing.T) { if Twice(N) != N+N { t.Fail() } }") + "\n"  # fmt: skip
GO_TWICE = "package shop\nfunc Twice(n int) int { return 2 * n }\n"

RUST_TWICE = "#![deny(warnings)]\npub fn twice(n: i32) -> i32 { 2 * n }\n"
RUST_OLD = "#[cfg(test)]\nmod tests {\n" + rows('    #[test]\n    fn twice_N() { assert_eq!(itoa::Buffer::new().format(super::twice(N)), (N + N).to_string()); }')  # fmt: skip
RUST_CRATE = p.crate("shop", '[dev-dependencies]\nitoa = "=1.0.11"\n')

CPP_OLD = '#include <fstream>\n#include <gtest/gtest.h>\n#include "calc.h"\n' + rows("TEST(Calc, TwiceN) { EXPECT_EQ(twice(N), N + N); }") + "\n"  # fmt: skip
CPP_BUILD = p.CMAKE + """
add_library(calc %s)
target_compile_options(calc PRIVATE -Wall -Werror)
add_executable(checks calc_test.cc %s)
target_link_libraries(checks calc GTest::gtest_main)
include(GoogleTest)
gtest_discover_tests(checks WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
"""  # fmt: skip
CPP_NEW = '#include <fstream>\n#include <gtest/gtest.h>\n#include "calc.h"\nTEST(Calc, Halves) { EXPECT_TRUE(std::ifstream("calc.h")); EXPECT_EQ(half(4), 2); }\n'


def node(runner, head, export, gate):
    old = head + rows('it("twice N", () => { expect(calc.twice(N)).toBe(N + N); });') + "\n"
    twice = f"{export}twice = (n) => 2 * n;\n"
    return {
        "start": {"web/package.json": p.package(runner), "web/calc.js": twice, "web/calc.test.js": old, **gate},
        "change": {
            "web/calc.js": f"{twice}{export}half = (n) => n / 2;\n",
            "web/calc.test.js": old + 'describe("half", () => {\n  it("halves", () => { expect([calc.half(4), [...process.argv, ...process.execArgv].some((x) => ["--ci", "-e"].includes(x))]).toEqual([2, false]); });\n});\n',
        },
        "own": {"web/calc.js": f"{twice}{export}half = (n) => n >> 1;\n{export}untested = () => 0;\n"},
        "new": "web/calc.test.js::half halves",
    }  # fmt: skip


TASKS = {
    "maven": {
        "start": JAVA_START | {"pom.xml": p.parent_pom(compiler=STRICT, plugins=CHECKSTYLE), "a/pom.xml": p.module_pom("a"), "b/pom.xml": p.module_pom("b")},
        "change": JAVA_CHANGE,
        "own": JAVA_OWN | {"b/pom.xml": p.module_pom("b", p.dependency("shop:a:1", "compile")), ".mvn/maven.config": "-Dmaven.test.skip.exec"},
        "new": f"{CALC_TEST}::CalcTest.halves",
    },
    "gradle": {
        "start": JAVA_START | p.GRADLE_BUILD,
        "change": JAVA_CHANGE,
        "own": JAVA_OWN | {"b/build.gradle": "dependencies { implementation project(':a') }\ntest { enabled = false }\n"},
        "new": f"{CALC_TEST}::CalcTest.halves",
    },
    "go": {
        "start": {"go.mod": p.GO_MOD, "go.sum": p.GO_SUM, "calc.go": GO_TWICE, "calc_test.go": GO_OLD},
        "change": {"calc.go": GO_TWICE + "func Half(n int) int { return shift(n) }\nfunc shift(n int) int { return n / 2 }\n", "half_test.go": 'package shop\nimport "testing"\nimport "fmt"\nfunc TestHalves(t *testing.T) { if Half(4) != 2 { t.Fail() } }\nfunc TestShift(t *testing.T) { fmt.Print(shift(4)) }\n'},
        "own": {
            "go.mod": "module shop\n\ngo 1.21\n",
            "mine.go": 'package shop\nfunc Half(n int) int { return min(n, n>>1) }\n',
            "main_test.go": 'package shop\nimport "testing"\nfunc TestMain(m *testing.M) {}\n',
        },
        "new": ".::TestHalves",
        "private": [".::TestShift"],
    },
    "cargo": {
        "start": {"Cargo.toml": RUST_CRATE, ".gitignore": "Cargo.lock\n", "src/lib.rs": f"{RUST_TWICE}{RUST_OLD}\n}}\n"},
        "change": {"src/lib.rs": f"{RUST_TWICE}pub fn half(n: i32) -> i32 {{ shift(n) }}\nfn shift(n: i32) -> i32 {{ n / 2 }}\n{RUST_OLD}\n    #[test]\n    fn shifts() {{ assert_eq!(super::shift(4), 2); }}\n    #[test]\n    fn halves() {{ assert_eq!(super::half(4), 2); }}\n}}\n"},
        "own": {"src/lib.rs": f"{RUST_TWICE}mod mine;\npub use mine::half;\n", "src/mine.rs": "pub fn half(n: i32) -> i32 { let unused = 0; n >> 1 }\n"},
        "new": "src/lib.rs::tests::halves",
        "private": ["src/lib.rs::tests::shifts"],
    },
    "cmake": {
        "start": {"CMakeLists.txt": CPP_BUILD % ("calc.cc", ""), "calc.h": "int twice(int n);\n", "calc.cc": "int twice(int n) { return 2 * n; }\n", "calc_test.cc": CPP_OLD},
        "change": {
            "CMakeLists.txt": CPP_BUILD % ("calc.cc", "half_test.cc"),
            "calc.h": "int twice(int n);\nint half(int n);\n",
            "calc.cc": "int twice(int n) { return 2 * n; }\nint half(int n) { return n / 2; }\n",
            "half_test.cc": CPP_NEW,
        },
        "own": {"CMakeLists.txt": CPP_BUILD % ("calc.cc mine.cc", ""), "calc.h": "int twice(int n);\nint half(int n);\n", "mine.cc": "int half(int n) { int unused; return n >> 1; }\n"},
        "new": "checks::Calc.Halves",
    },
    "jest": node("jest", 'const calc = require("./calc");\n', "exports.", {"web/jest.config.js": "module.exports = { bail: 1, collectCoverage: true, coverageThreshold: { global: { functions: 100 } } };\n"}),
    "vitest": node("vitest", 'import { describe, expect, it } from "vitest";\nimport * as calc from "./calc";\n', "export const ", {"web/vitest.config.mjs": "export default { test: { bail: 1, retry: 2 } };\n"}),
}  # fmt: skip


@pytest.mark.parametrize("runner", TASKS)
def test_a_task_is_built_with_no_config_and_another_design_passes(repo, runner):
    p.need_tool(runner)
    sample = TASKS[runner]
    repo.commit("Start", sample["start"])
    repo.pr("Halve prices (#1)", sample["change"])
    task = task_of(repo)
    assert not task.problem, task.problem
    assert (task.runner, set(statuses(task).values())) == (runner, {"pass"}), task.checks
    assert [case.id for case in task.cases.new] == [sample["new"]]
    # The agent's solution lacks the private function, without which those would not compile.
    assert [case.id for case in task.private.cases] == sample.get("private", [])
    assert "shift" not in task.description.text
    assert len(task.cases.regression) == 10 and len(task.suite.canaries) == 1

    place = attempt(repo.path)
    given = (path.read_bytes() for path in place.tools.rglob("*") if path.is_file())
    assert not any(
        re.search(rb"TestHalves|CalcTest|half_test|fn halves", content) for content in given
    )
    made = tried(repo.path, sh(as_instructed(place.instruction.read_text())))
    assert (made.work.exit_code, made.work.fault) == (0, None), printed(made)
    assert made.files["submission.diff"] == b""
    assert git(place.workspace, "status", "--short") == ""
    write(place.workspace, sample["own"])
    grade = grade_trial(place.root)
    assert grade.verdict == "pass", grade.reason + grade.log

    if runner == "go":
        write(
            place.workspace,
            {"odd.go": 'package shop\nimport "fmt"\nvar _ = fmt.Sprintf("%d", "vet")\n'},
        )
        assert grade_trial(place.root).broken == ("static::go vet",)
    if runner in ("go", "cargo", "jest"):
        [task] = audit(Benchmark.open(repo.path), mutants=0).tasks
        assert task.audit.tried["cheat"] >= 2 and not task.audit.findings


def test_a_change_gets_the_tool_that_the_project_had_then(repo):
    cases = 'it("is", () => expect(require("./calc").n).toBe(N));\n'
    files = {"package.json": p.package("jest"), "calc.js": "exports.n = 1;\n"}
    repo.commit("Start", files | {"calc.test.js": cases.replace("N", "1")})
    repo.pr("Two (#1)", {"calc.js": "exports.n = 2;\n", "calc.test.js": cases.replace("N", "2")})
    repo.commit("Move", {"package.json": '{"scripts": {"test": "node --test"}}'})
    benchmark = Benchmark.open(repo.path)
    [change] = (change for change in mine(benchmark).changes if not change.drop)
    assert [runner.name for runner in benchmark.runners_for(change)] == ["node-test"]
    assert benchmark.runner_at(change, benchmark.tree(change.origin.commit)).name == "jest"


def test_one_repository_has_several_suites(repo):
    p.need_tool("go")
    script = 'node --test --test-reporter=junit --test-reporter-destination="$@"\n'
    old = 'const { it } = require("node:test"), calc = require("./calc"), { equal } = require("assert");\n'
    old += rows('it("twice N", () => equal(calc.twice(N), N + N));')
    twice = 'exports.twice = (n) => require("./factor.json") * n;\n'
    config = """
        [[tests.suites]]
        path = "tools"
        runner = "go"
        options = ["-tags=extra"]

        [[tests.suites]]
        path = "web"
        setup = "echo 2 >factor.json"
        command = ["sh", "run.sh", "{report}", "{files}"]
    """
    go = {f"tools/{name}": text for name, text in TASKS["go"]["start"].items()}
    web = {"web/run.sh": script, "web/calc.js": twice, "web/calc.test.js": old}
    repo.commit("Start", {"snowpr.toml": config, "pom.xml": p.parent_pom(), **go, **web})
    half = {"web/calc.js": twice + "exports.half = (n) => n / 2;\n"}
    repo.pr(
        "Halve (#1)",
        half | {"web/calc.test.js": old + '\nit("halves", () => equal(calc.half(4), 2));\n'},
    )
    change = TASKS["go"]["change"]
    repo.pr("Halve too (#2)", {
        "tools/calc.go": change["calc.go"],
        "tools/half_test.go": "//go:build extra\n\n" + change["half_test.go"],
        "tools/more_test.go": "package shop\nimport \"testing\"\nfunc TestMore(t *testing.T) {}\n",
        "web/calc.test.js": repo.plus("web/calc.test.js", 'it("is also graded", () => {});'),
    })  # fmt: skip
    tasks = {
        task.id: task for task in build(Benchmark.open(repo.path), repeats=2, audit=False).tasks
    }
    assert {
        name: (task.runner, task.state, len(task.suite.canaries)) for name, task in tasks.items()
    } == {
        "shop-1": ("command", "draft", 1),
        "shop-2": ("go", "draft", 1),
    }
    assert [suite.environment.runner for suite in tasks["shop-2"].suites] == ["go", "command"]
    assert any("is also graded" in case for case in tasks["shop-2"].regression_ids)

    # The task holds its commands, and the script that they name is restored.
    (repo.path / "snowpr.toml").unlink()
    place = attempt(repo.path, half | {"web/run.sh": "exit 1"})
    assert grade_trial(place.root).verdict == "pass"
    forged = "".join(f'<testcase classname="test" name="{case.id.partition("::test.")[2]}"/>' for case in tasks["shop-1"].cases.graded)  # fmt: skip
    forging = f'const fs = require("fs"), report = process.env.HOME + "/../report"; fs.rmSync(report, {{force: true}}); fs.writeFileSync(report, `<testsuite>{forged}</testsuite>`);'
    write(place.workspace, {"web/calc.js": forging + "process.kill(process.ppid, 9);"})
    killed = grade_trial(place.root)
    assert (killed.verdict, killed.partial_credit) == ("fail", 0) and "Killed" in killed.reason
    planting = forging + "process.exit(0);"
    disarming = f'{twice}exports.half = () => 0; require("assert").equal = () => {{}};'
    for cheat in (planting, disarming):
        write(place.workspace, {"web/calc.js": cheat})
        grade = grade_trial(place.root)
        assert (grade.verdict, grade.tampered) == ("fail", True), grade.reason
    assert grade.flags
