"""What is particular to one tool."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from snowpr.benchmark import Benchmark
from snowpr.errors import BrokenEnvironment
from snowpr.languages import FileEdit
from snowpr.runners.registry import choose_runner
from tests import projects as p
from tests.runners.samples import SAMPLES
from tests.support import need, write

slow = pytest.mark.slow
JAVA = "src/test/java/ATest.java"


def on(runner):
    return pytest.mark.xdist_group(runner)


def sample(runner):
    return SAMPLES[runner]["build"] | SAMPLES[runner]["right"] | SAMPLES[runner]["tests"]


@pytest.mark.parametrize(
    ("test", "runner"),
    [
        (f"a/{JAVA}", "maven"),
        (f"android/app/{JAVA}", "gradle"),
        ("tools/x/a_test.go", "go"),
        ("native/test/a_test.cc", "cmake"),
        ("rust/src/lib.rs", "cargo"),
        ("web/old/a.test.js", "jest"),
        ("web/src/a.test.ts", "vitest"),
        ("scripts/test_a.py", "pytest"),
    ],
)
def test_the_nearest_build_file_chooses_the_runner(repo, test, runner):
    builds = ("pom.xml", "android/settings.gradle.kts", "tools/go.mod", "native/CMakeLists.txt", "rust/Cargo.toml", "scripts/a.py")  # fmt: skip
    both = {"jest": "1", "vitest": "1"}
    node = {
        "web/package.json": p.package("vitest", devDependencies=both),
        "web/old/jest.config.js": "",
    }
    commit = repo.commit("Start", dict.fromkeys([*builds, test], "") | node)
    benchmark = Benchmark.open(repo.path)
    assert (
        choose_runner(benchmark.runners_for_tests([test]), benchmark.tree(commit), [test]).name
        == runner
    )


@pytest.mark.parametrize(("level", "needs"), [("1.5", "5 to 8"), (99, "99 or newer")])
@pytest.mark.slow
def test_a_jdk_that_is_lacking_is_named(bench, level, needs):
    need(not [*Path("/usr/lib/jvm").glob("*-8-*")], "needs a machine without JDK 8")
    shop = bench({"pom.xml": p.parent_pom(level=level), JAVA: ""}, "maven")
    with pytest.raises(BrokenEnvironment, match=f"needs java {needs}, and installed is only"):
        shop.open()


@pytest.mark.slow
def test_another_jdk_is_used_where_the_default_cannot_compile_the_commit(
    bench, tmp_path, monkeypatch
):
    """Only the choice is tested, so a program that gives a version will do for the old JDK."""
    write(tmp_path, {"home/.jdks/old/bin/javac": "#!/bin/sh\necho javac 1.8.0_402 >&2\n"})
    (tmp_path / "home/.jdks/old/bin/javac").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    shop = bench({"pom.xml": p.parent_pom(level="1.5"), JAVA: ""}, "maven")
    assert {environment.tools["java"] for environment in shop.environments()} == {"8"}
    with pytest.raises(BrokenEnvironment, match="needs java 7, and installed is only"):
        shop.open(tools={"java": "7"})


@slow
def test_mavens_wrapper_gives_the_version(bench, tmp_path):
    shop = bench({"pom.xml": p.parent_pom(()), JAVA: ""}, "maven")
    line = ["mvn", "-q", f"-Dmaven.repo.local={tmp_path}/m2", "-Dmaven=3.9.9"]
    subprocess.run([*line, "org.apache.maven.plugins:maven-wrapper-plugin:3.3.2:wrapper"], cwd=shop.repo.path, check=True)  # fmt: skip
    wrapper = {
        name: shop.repo.read(name) for name in ("mvnw", ".mvn/wrapper/maven-wrapper.properties")
    }
    run = (
        shop.replaced(sample("maven") | wrapper)
        .open()
        .run(units=["b/src/test/java/shop/OneTest.java"])
    )
    assert shop.environment.tools["maven"] == "3.9.9" and "--- surefire:" in run.log
    assert [result.outcome for result in run.results] == ["passed"]


@slow
def test_gradles_wrapper_gives_the_version(bench, tmp_path, empty_cache):
    shop = bench({"settings.gradle": "", JAVA: ""}, "gradle")
    home = Path(shutil.which("gradle")).resolve().parents[1]
    with zipfile.ZipFile(tmp_path / "own-bin.zip", "w") as archive:
        for path in (home, *home.rglob("*")):
            archive.write(path, Path("own", path.relative_to(home)))
    line = ["gradle", "--no-daemon", "--offline", "wrapper", f"--gradle-distribution-url=file:{tmp_path}/own-bin.zip"]  # fmt: skip
    variables = os.environ | {"GRADLE_USER_HOME": str(tmp_path / "home")}
    subprocess.run(line, cwd=shop.repo.path, env=variables, check=True, capture_output=True)
    names = (
        "gradlew",
        "gradle/wrapper/gradle-wrapper.jar",
        "gradle/wrapper/gradle-wrapper.properties",
    )
    wrapper = {name: (shop.repo.path / name).read_bytes() for name in names}
    shop.replaced(wrapper | {"settings.gradle": "", JAVA: ""}).open()
    assert "/wrapper/dists/own-bin/" in shop.session.packages.programs.homes["gradle"]


@slow
@on("maven")
def test_maven_builds_again_what_a_change_reaches_and_nothing_else(warm):
    """Maven itself would leave the old constant in the test class of the other module."""
    test = "b/src/test/java/shop/OneTest.java"

    def files(value, more=""):
        return {
            "a/src/main/java/shop/Calc.java": p.java_class(
                "Calc", f"static final int N = {value};"
            ),
            test: p.java_test(
                "OneTest", f"@Test void same() {{ assertEquals(1, Calc.N); }} {more}"
            ),
        }

    lazy = "<configuration><useIncrementalCompilation>false</useIncrementalCompilation></configuration>"
    poms = {"pom.xml": p.parent_pom(compiler=lazy), "b/pom.xml": p.module_pom("b", p.dependency("shop:a:1", "compile"))}  # fmt: skip
    shop = warm("maven", SAMPLES["maven"]["build"] | poms | files(0))
    runs = [
        shop.run(shop.commit(version)) for version in (files(1), files(2), files(2, "int more;"))
    ]
    assert [run.results[0].outcome for run in runs] == ["passed", "failed", "failed"]
    assert [run.log.count("Compiling ") for run in runs] == [2, 2, 1]


@slow
@on("maven")
def test_a_java_class_or_an_ungraded_case_that_ends_the_process_costs_the_others_nothing(warm):
    folder = "b/src/test/java/shop"
    bodies = {
        "ATest": "@Test void exits() { System.exit(0); } @Nested class Inner { @Test void stays() {} }",
        "BTest": "@RepeatedTest(2) void stays() {}",
    }
    files = {f"{folder}/{name}.java": p.java_test(name, body) for name, body in bodies.items()}
    cases = (f"{folder}/ATest.java::ATest$Inner.stays", f"{folder}/BTest.java::BTest.stays()[2]")
    run = warm("maven", sample("maven") | files).run(units=files, cases=cases, avoid=(f"{folder}/ATest.java::ATest.exits",))  # fmt: skip
    assert [(result.source.name, result.variant, result.outcome) for result in run.results] == [
        ("ATest.Inner.stays", "", "passed"),
        ("BTest.stays", "[2]", "passed"),
    ]


@slow
@on("go")
def test_a_go_panic_costs_only_its_own_case_and_those_around_it(warm):
    tests = """
        package a
        import "testing"
        func TestRows(t *testing.T) {
            for _, name := range []string{"a (1)", "panics.*", "z"} {
                t.Run(name, func(t *testing.T) { if name[0] == 'p' { panic("boom") } })
            }
        }
        func TestLater(t *testing.T) { t.Parallel() }
    """
    run = warm("go", SAMPLES["go"]["build"] | {"a/a_test.go": tests}).run()
    assert {result.id: result.outcome for result in run.results} == {
        "a::TestRows": "crashed",
        "a::TestRows/a_(1)": "passed",
        "a::TestRows/panics.*": "crashed",
        "a::TestRows/z": "passed",
        "a::TestLater": "passed",
    }
    assert "boom" in run.by_id["a::TestRows/panics.*"].message


def test_a_go_that_is_too_old_is_named(bench, monkeypatch):
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    shop = bench({"go.mod": "module shop\ngo 1.99\n", "a_test.go": "package a\n"}, "go").open()
    with pytest.raises(BrokenEnvironment, match=r"requires go >= 1\.99.*Install the Go"):
        shop.run()


@slow
@on("jest")
def test_a_title_from_a_table_leads_to_its_definition(warm):
    tests = """
        describe("sum", () => {
          it.each([1, 2])("of %s", () => {});
          it("of 1 and more", () => {});
        });
        it("of 1 and more", () => {});
    """
    run = warm("jest", SAMPLES["jest"]["build"] | {"a.test.js": tests}).run()
    assert [(result.source.name, result.variant) for result in run.results] == [
        ("sum.of %s", "sum of 1"),
        ("sum.of %s", "sum of 2"),
        ("sum.of 1 and more", ""),
        ("of 1 and more", ""),
    ]


@slow
@on("go")
def test_a_go_hang_is_not_blamed_on_a_parallel_case(warm):
    tests = """
        package a
        import ("testing"; "time")
        func TestHangs(t *testing.T) { t.Parallel(); time.Sleep(time.Hour) }
        func TestEnds(t *testing.T) { t.Parallel(); time.Sleep(time.Second / 5) }
    """
    shop = warm("go", SAMPLES["go"]["build"] | {"a/a_test.go": tests})
    cases = ("a::TestHangs", "a::TestEnds")
    assert shop.outcomes(cases=cases, step=4) == {"TestHangs": "timeout", "TestEnds": "passed"}


@slow
@on("go")
def test_go_code_may_keep_a_module_that_the_merged_commit_has_dropped(warm):
    files = {"tools/a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\n'}
    using = {"tools/a.go": 'package a\nimport _ "github.com/google/uuid"\n'}
    shop = warm("go", files | using | {"tools/go.mod": p.GO_MOD, "tools/go.sum": p.GO_SUM})
    base = shop.tree
    shop.replaced(files | {"tools/go.mod": "module shop\n\ngo 1.17\n"}).open(base=base)
    assert shop.outcomes(tree=shop.commit(using)) == {"TestA": "passed"}
    assert "/tools/vendor/" in shop.runner.config_paths(shop.task_files.tree)


@slow
@on("cmake")
def test_cmake_goes_back_to_a_tree_with_other_build_files(warm):
    shop = warm("cmake", sample("cmake"))
    one, other = (
        shop.commit({"CMakeLists.txt": shop.repo.plus("CMakeLists.txt", text)})
        for text in ("#1", "#2")
    )
    assert [shop.outcomes(tree=tree, units=["two"]) for tree in (one, other, one)] == [
        {"Calc.Same": "passed"}
    ] * 3


def test_what_the_hidden_tests_need_from_the_build_files_is_named(bench):
    shop = bench({"CMakeLists.txt": "add_library(a a.cc)\nadd_library(all a.cc)"}, "cmake")
    rules = "add_library(a a.cc own.cc)\nadd_library(b)\nadd_library(c)\ninstall(FILES x_test.cc)\nadd_executable(t t_test.cc real.cc)\ntarget_link_libraries(t b)"
    new = dict.fromkeys(["own.cc", "real.cc", "t_test.cc", "x_test.cc"], "")
    base, merged = map(
        shop.context.checkout.tree, (shop.tree, shop.commit({"CMakeLists.txt": rules, **new}))
    )
    hidden, is_test = (
        [FileEdit("CMakeLists.txt", b"", rules.encode(), None)],
        lambda path: "_test" in path,
    )
    assert shop.runner.new_targets(base, merged, hidden, is_test) == ["real.cc", "b"]
    [sentence] = shop.runner.misplaced_edits(base, merged, is_test)
    assert "names x_test.cc" in sentence


@slow
@on("go")
def test_a_go_workspace_is_one_project(warm):
    files = {
        "go.work": "go 1.20\nuse ./a\nuse ./b\n",
        "a/go.mod": p.GO_MOD,
        "a/go.sum": p.GO_SUM,
        "a/a.go": 'package a\nimport _ "github.com/google/uuid"\n',
        "b/go.mod": "module b\ngo 1.20\n",
        "b/b_test.go": 'package b\nimport ("testing"; _ "shop")\nfunc TestB(t *testing.T) {}\n',
    }
    shop = warm("go", files)
    assert (shop.environment.folder, shop.outcomes()) == ("", {"TestB": "passed"})


@slow
@on("cmake")
def test_cmake_gets_in_set_up_what_fetchcontent_names(warm, tmp_path):
    write(tmp_path, {"dep/dep.h": "#define DEP 1\n"})
    archive = shutil.make_archive(tmp_path / "dep", "tar", tmp_path / "dep")
    rules = f"""
        include(FetchContent)
        FetchContent_Declare(dep URL {archive})
        FetchContent_MakeAvailable(dep)
        option(SHOP_BUILD_TESTS "" OFF)
        if(SHOP_BUILD_TESTS)
          add_executable(t a_test.cc)
          target_include_directories(t PRIVATE ${{dep_SOURCE_DIR}})
          target_link_libraries(t GTest::gtest_main)
        endif()
    """
    test = '#include <gtest/gtest.h>\n#include "dep.h"\nTEST(A, B) { EXPECT_TRUE(DEP); }\n'
    shop = warm("cmake", {"CMakeLists.txt": p.CMAKE + rules, "a_test.cc": test})
    Path(archive).unlink()
    assert shop.outcomes() == {"A.B": "passed"}


@slow
@on("maven")
def test_a_class_that_inherits_changed_cases_runs_them_too(warm):
    parent, heir = (f"b/src/test/java/shop/{name}Test.java" for name in ("One", "Heir"))
    shop = warm("maven", sample("maven") | {heir: p.java_test("HeirTest extends OneTest", "")})
    run = shop.run(units=shop.owners(parent))
    assert [(result.unit, result.source.path, result.source.name) for result in run.results] == [
        (heir, parent, "OneTest.same"),
        (parent, parent, "OneTest.same"),
    ]


@slow
@on("cmake")
def test_a_cmake_project_that_does_not_load_gives_its_error_each_time(warm):
    shop = warm("cmake", sample("cmake"))
    units = shop.session.units(shop.task_files)
    broken = shop.commit({"CMakeLists.txt": shop.repo.plus("CMakeLists.txt", "no_such_call()")})
    for _ in range(2):
        assert "no_such_call" in shop.run(broken, units=units).unbuilt[units[0]]
        assert not shop.run(units=units).unbuilt
