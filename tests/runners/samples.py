"""For each runner, a project with five cases in two units, and five wrong versions of its code.

With "by unit" the tool reports at the end, so a process that dies takes its unit along.
With "by case" no code is loaded with a unit, so what does not build fails only the cases that use it.
"""

from tests import projects as p


def faults(path, form, wrong, broken, at_load, exits, hangs):
    """`form` makes the file from the body of the function, and from code that runs at load."""
    return {
        "right": {path: form("return 42;", "")},
        "wrong": {path: form(wrong, "")},
        "does not build": {path: form(broken, "")},
        "exits at load": {path: form(wrong, at_load)},
        "exits": {path: form(exits, "")},
        "hangs": {path: form(hangs, "")},
    }


JAVA = faults(
    "a/src/main/java/shop/Calc.java",
    lambda body, load: p.java_class("Calc", f"{load} static int answer() {{ {body} }}"),
    "return 41;",
    "return (",
    "static { if (true) System.exit(0); }",
    "System.exit(0); return 42;",
    "while (true) java.util.concurrent.locks.LockSupport.park();",
)
JAVA_TESTS = {
    "a/src/test/java/shop/OneTest.java": p.java_test(
        "OneTest",
        """
        @BeforeAll static void load() throws Exception { Class.forName("shop.Calc"); }
        @Test @DisplayName("other words") void first() { assertEquals(42, Calc.answer()); }
        @Test void failing() { fail(); }
        @Test @Disabled void skipped() {}
        @Test void same() {}
        """,
    ),
    "b/src/test/java/shop/OneTest.java": p.java_test("OneTest", "@Test void same() {}"),
}
CPP = faults(
    "a/calc.cc",
    lambda body, load: (
        f"#include <cstdlib>\n#include <unistd.h>\n{load}\nint answer() {{ {body} }}\n"
    ),
    "return 41;",
    "return (",
    "int x = (std::exit(0), 0);",
    "std::exit(0);",
    "for (;;) pause();",
)
CPP_TESTS = {
    "a/one_test.cc": """
        #include <gtest/gtest.h>
        int answer();
        TEST(Calc, First) { EXPECT_EQ(answer(), 42); }
        TEST(Calc, Failing) { FAIL(); }
        TEST(Calc, Skipped) { GTEST_SKIP(); }
        TEST(Calc, Same) {}
    """,
    "a/two_test.cc": "#include <gtest/gtest.h>\nTEST(Calc, Same) {}\n",
}


def javascript(head, export="exports.answer =", suffix="js", end="process.exit(0);"):
    return {
        **faults(
            f"calc.{suffix}",
            lambda body, load: f"{load}\n{export} () => {{ {body} }};\n",
            "return 41;",
            "return (",
            end,
            end,
            "for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);",
        ),
        "by unit": True,
        "tests": {
            f"test/one.test.{suffix}": f"""
                {head[0]} {head[1]}
                describe("calc (a.b)", () => {{
                  it("first", () => {{ {head[2]} }});
                  it("failing", () => {{ throw new Error("no"); }});
                  it.skip("skipped", () => {{}});
                  it("same", () => {{}});
                }});
            """,
            f"test/two.test.{suffix}": f'{head[0]}\nit("same", () => {{}});\n',
        },
    }


_REQUIRE, _EXPECT = 'const { answer } = require("../calc");', "expect(answer()).toBe(42);"

SAMPLES = {
    "pytest": {
        "tests": {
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
        "build": {},
        **faults(
            "calc.py",
            lambda body, load: f"import os\n{load}\ndef answer():\n  {body}\n",
            "return 41",
            "return (",
            "print('PASSED'); os._exit(0)",
            "os._exit(0)",
            "while True: pass",
        ),
    },
    "dbt": {
        "by case": True,
        "seconds to start": 15,
        "build": {"dbt_project.yml": "name: calc\nversion: '1.0'\nprofile: calc\n"},
        "tests": {
            "tests/test_one.py": """
                import pytest
                def test_first(warehouse): assert warehouse.rows("calc") == [{"answer": 42}]
                def test_failing(): assert False
                @pytest.mark.skip
                def test_skipped(): pass
                def test_same(): pass
            """,
            "tests/test_two.py": "def test_same(): pass\n",
        },
        **faults(
            "models/calc.py",
            lambda body, load: (
                f"import os\n{load}\ndef answer():\n  {body}\n"
                "def model(dbt, session):\n  return session.sql('select %d as answer' % answer())\n"
            ),
            "return 41",
            "return nothing",
            "os._exit(0)",
            "os._exit(0)",
            "while True: pass",
        ),
    },
    "bazel": {
        **CPP,
        "tests": CPP_TESTS,
        "by unit": True,
        "build": {
            "a/BUILD": """
                load("//tools:rules.bzl", "cc_library", "cc_test")
                cc_library(name = "calc", srcs = ["calc.cc"])
                cc_test(name = "one", srcs = ["one_test.cc"], deps = [":calc"])
                cc_test(name = "two", srcs = ["two_test.cc"])
            """
        },
    },
    "cmake": {
        **CPP,
        "tests": CPP_TESTS,
        "by unit": True,
        "build": {
            "CMakeLists.txt": p.CMAKE + "add_subdirectory(a)\n",
            "a/CMakeLists.txt": """
                add_library(calc calc.cc)
                add_executable(one one_test.cc)
                target_link_libraries(one calc GTest::gtest_main)
                add_executable(two two_test.cc)
                target_link_libraries(two GTest::gtest_main)
            """,
        },
    },
    "maven": {
        **JAVA,
        "tests": JAVA_TESTS,
        "by unit": True,
        "build": {
            "pom.xml": p.parent_pom(),
            "a/pom.xml": p.module_pom("a"),
            "b/pom.xml": p.module_pom("b"),
        },
    },
    "gradle": {
        **JAVA,
        "tests": JAVA_TESTS,
        "by unit": True,
        "build": p.GRADLE_BUILD,
    },
    "go": {
        **faults(
            "a/calc.go",
            lambda body, load: (
                f'package a\nimport "syscall"\nvar exit = syscall.Exit\n{load}\nfunc answer() int {{ {body} }}\n'
            ),
            "return 41",
            "return (",
            "func init() { exit(0) }",
            "exit(0); return 42",
            "for { syscall.Pause() }",
        ),
        "build": {"go.mod": "module shop\n\ngo 1.20\n"},
        "tests": {
            "a/one_test.go": """
                package a
                import "testing"
                func TestFirst(t *testing.T) { if answer() != 42 { t.Fatal("wrong") } }
                func TestFailing(t *testing.T) { t.Fail() }
                func TestSkipped(t *testing.T) { t.Skip() }
                func TestSame(t *testing.T) {}
            """,
            "b/two_test.go": 'package b\nimport "testing"\nfunc TestSame(t *testing.T) {}\n',
        },
    },
    "cargo": {
        **faults(
            "a/src/lib.rs",
            lambda body, load: f"{load}\npub fn answer() -> i32 {{ {body} }}\n",
            "return 41;",
            "return (",
            'extern "C" fn end() { std::process::exit(0) }\n#[used] #[link_section = ".init_array"] static END: extern "C" fn() = end;',
            "std::process::exit(0)",
            "loop { std::thread::park() }",
        ),
        "build": {
            "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
            "a/Cargo.toml": p.crate("a"),
            "b/Cargo.toml": p.crate("b"),
        },
        "tests": {
            "a/tests/one.rs": """
                #[test] fn first() { assert_eq!(a::answer(), 42); }
                #[test] fn failing() { panic!(); }
                #[test] #[ignore] fn skipped() {}
                #[test] fn same() {}
            """,
            "b/src/lib.rs": "#[cfg(test)]\nmod tests;\n",
            "b/src/tests.rs": "#[test]\nfn same() {}\n",
        },
    },
    "jest": {**javascript(["", _REQUIRE, _EXPECT]), "build": {"package.json": p.package("jest")}},
    "vitest": {
        **javascript(
            [
                'import { describe, expect, it } from "vitest";',
                'import { answer } from "../calc";',
                _EXPECT,
            ],
            "export const answer =",
            "ts",
            # Vitest makes `process.exit` throw.
            "process.reallyExit(0);",
        ),
        "build": {"package.json": p.package("vitest")},
    },
    "command": {
        **javascript(
            [
                'const { describe, it } = require("node:test");',
                _REQUIRE,
                'require("node:assert").equal(answer(), 42);',
            ]
        ),
        "build": {},
    },
}
SAMPLES["node-test"] = SAMPLES["command"] | {
    "build": {"package.json": '{"name": "shop", "scripts": {"test": "node --test"}}'}
}
