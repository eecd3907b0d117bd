"""Static checks, with the real tools."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from snowpr.grading import testbed as testbeds
from snowpr.grading.combining import TreeCombiner, sides_of
from snowpr.grading.static import find_static_checks, run_static_check
from snowpr.records.run import Limits, Selection
from snowpr.records.suite import Cases, Suite
from snowpr.records.task import Task, Trees
from snowpr.workspaces.seal import seal
from tests import projects as p
from tests.shop import NEW_CASE, OLD_CASES, PYPROJECT, SOURCE, START, TESTS
from tests.support import write

LIMITS = Limits(run=120, step=120)


class Project:
    """A task whose cases were never sorted, with its static checks."""

    def __init__(self, bench, start, change, runner="pytest", journal=None):
        self.bench = bench = bench(start, runner, trusted=False)
        base, self.store = bench.tree, bench.context.checkout.store
        merged = bench.tree = bench.commit(change)
        bench._look()
        layout = bench.benchmark.layout("HEAD")
        sides = sides_of(*map(self.store.tree, (base, merged)), layout, bench.runner, ())
        self.combiner = TreeCombiner(self.store, sides, bench.runner)
        trees = Trees(base=base, solution=self.combiner.solution(base, merged), merged=merged)
        self.task = Task(
            id="t", origin=None, dated=bench.repo.clock, runner=runner, sides=sides, trees=trees
        )
        environment = next(bench.environments())
        self.testbed = testbeds.Testbed(bench.context, environment, journal)
        self.checks = find_static_checks(self.testbed, self.task)
        self.commands = {check.id.removeprefix("static::"): check.command for check in self.checks}

    def run(self, name, files):
        """The real fix with these files on top, as a submission."""
        [check] = (check for check in self.checks if check.id == f"static::{name}")
        files = {path: text.encode() for path, text in files.items()}
        submission = self.store.with_files(self.task.trees.solution, files)
        tree = self.combiner.inject(submission, self.task.trees.merged)
        return run_static_check(self.testbed, self.task, check, tree)

    def agent(self, place):
        """Runs a command in a workspace, with the trial's tools."""
        suite = Suite(
            environment=self.testbed.environment,
            units=(),
            limits=LIMITS,
            cases=Cases(),
            static_checks=self.checks,
        )
        base = self.store.tree(self.task.trees.base)
        seal(self.store, base.oid, place / "workspace")
        self.bench.runner.install_agent_tools(
            self.bench.context, suite, base, place / "workspace", place / "tools"
        )

        def run(command, folder=""):
            line = ["sh", "-c", f'PATH="{place}/tools/bin:$PATH"; {command}']
            return subprocess.run(line, cwd=place / "workspace" / folder, capture_output=True)

        return run


TYPED = "def double(n: int) -> int:\n    return n * 2\n"
HALF = TYPED + "\n\ndef half(n: int) -> int:\n    return n // 2\n"
MISTYPED = HALF.replace("//", "/")
STRICT = (
    PYPROJECT + '[tool.mypy]\nfiles = ["src", "tests"]\ncheck_untyped_defs = true\npretty = true\n'
)
NEW = {SOURCE: HALF, TESTS: OLD_CASES + NEW_CASE}


def test_a_project_with_no_tool_has_no_check_and_runs_nothing(bench, tmp_path):
    project = Project(bench, START, NEW, journal=tmp_path / "journal")
    assert project.checks == ()
    assert not (tmp_path / "journal").exists()


@pytest.mark.slow
def test_mypy_judges_with_the_settings_of_the_task(bench, tmp_path):
    start = START | {
        SOURCE: TYPED,
        "pyproject.toml": STRICT + "[tool.ruff]\nfix = true\n[tool.black]\n[tool.pyright]\n",
        "tests/test_old.py": "from shop.price import double\n\nFOUR: int = double(2)\n",
    }
    project = Project(bench, start, NEW, journal=tmp_path / "journal")
    assert project.commands == {
        "mypy": "mypy",
        "ruff check": "ruff check --no-fix .",
        "black": "black --check .",
    }
    assert not any("mypy" in pin for pin in project.testbed.environment.packages)

    loose = {
        SOURCE: MISTYPED,
        "mypy.ini": "[mypy]\nfiles = src\nignore_errors = True\n",
        "pyproject.toml": STRICT + "ignore_errors = true\n",
    }
    with ThreadPoolExecutor() as pool:
        beside = pool.submit(project.run, "mypy", loose)
        run = project.testbed.run(project.task.trees.merged, Selection(units=(TESTS,)), LIMITS, 0)
    assert {result.outcome for result in run.results} == {"passed"}
    assert beside.result().outcome == "failed"
    assert beside.result().message.startswith(f"{SOURCE}:6: error: Incompatible return value")

    # The hidden test passes an int, which the agent could not know. An old test is there to see.
    unseen = project.run("mypy", {SOURCE: TYPED + "def half(n: str) -> str:\n    return n\n"})
    assert (unseen.outcome, unseen.message) == (
        "passed",
        "Its only findings are in the hidden tests.",
    )
    seen = project.run("mypy", {SOURCE: HALF.replace("int:", "float:", 1)})
    assert seen.message.startswith("tests/test_old.py:3: error:")

    untidy = {SOURCE: "import os\n" + HALF}
    assert f"{SOURCE}:1:8" in project.run("ruff check", untidy).message
    assert project.run("black", untidy).message == f"would reformat /{SOURCE}"

    cache = project.bench.context.cache / "static"
    assert not any(b"double" in path.read_bytes() for path in cache.glob("*/*/shop/*.*"))
    entries = sorted((tmp_path / "journal").iterdir())
    stamps = [path.stat().st_mtime_ns for path in entries]
    assert find_static_checks(project.testbed, project.task) == project.checks
    assert [path.stat().st_mtime_ns for path in sorted((tmp_path / "journal").iterdir())] == stamps

    agent = project.agent(tmp_path / "trial")
    assert [agent(check.command).returncode for check in project.checks] == [0, 0, 0]
    write(tmp_path / "trial/workspace", {SOURCE: MISTYPED})
    assert b"Incompatible return value" in agent("mypy").stdout


@pytest.mark.slow
def test_a_check_is_left_out_if_the_base_fails_it_or_its_tool_cannot_be_had(bench):
    start = START | {
        SOURCE: TYPED + "ONE: str = 1\n",
        "pyproject.toml": STRICT + '[dependency-groups]\nlint = ["ruff==0.0.0.1"]\n[tool.ruff]\n',
    }
    assert Project(bench, start, NEW).checks == ()


@pytest.mark.slow
def test_settings_that_only_the_real_fix_tightens_fail_nobody(bench):
    start = START | {SOURCE: TYPED, "mypy.ini": "[mypy]\n"}
    project = Project(bench, start, NEW | {"mypy.ini": "[mypy]\ndisallow_untyped_defs = True\n"})
    assert project.commands == {"mypy": "mypy src"}
    assert project.run("mypy", {SOURCE: TYPED + "def half(n):\n    pass\n"}).outcome == "passed"
    assert project.run("mypy", {SOURCE: MISTYPED}).outcome == "failed"


@pytest.mark.slow
def test_pyright_gets_the_stubs_and_flake8_the_version_that_the_project_names(bench):
    groups = '[dependency-groups]\ndev = ["types-six", "cowsay"]\n'
    start = START | {
        SOURCE: TYPED,
        "pyproject.toml": PYPROJECT + groups + '[tool.pyright]\ninclude = ["src"]\n',
        "tox.ini": "[testenv:lint]\ndeps = flake8==7.0.0\ncommands = flake8 src\n",
        "Makefile": "format:\n\truff format src\n",
    }
    project = Project(bench, start, NEW)
    pyright, flake8, _ = project.checks
    names = {pin.partition("==")[0] for pin in pyright.packages}
    assert {"pytest", "types-six"} <= names and "cowsay" not in names
    assert "flake8==7.0.0" in flake8.packages
    wrong = {SOURCE: MISTYPED + "x=1\n", "pyrightconfig.json": '{"typeCheckingMode": "off"}'}
    for name in ("pyright", "flake8", "ruff format"):
        result = project.run(name, wrong)
        assert (result.outcome, SOURCE in result.message) == ("failed", True), result


@pytest.mark.slow
def test_go_vet_finds_what_no_test_compiles(bench, tmp_path):
    twice = "package shop\n\nfunc Twice(n int) int { return 2 * n }\n"
    half = twice + "\nfunc Half(n int) int { return n / 2 }\n"
    start = {
        "go.mod": "module shop\n\ngo 1.20\n",
        "calc.go": twice,
        "cmd/shop/main.go": 'package main\n\nimport "shop"\n\nfunc main() { println(shop.Twice(1)) }\n',
        "Makefile": 'check:\n\ttest -z "$$(gofmt -s -l .)"\n',
    }
    test = 'package shop\n\nimport "testing"\n\nfunc TestHalf(t *testing.T) { t.Logf("%d", Half(4)) }\n'
    project = Project(bench, start, {"calc.go": half, "calc_test.go": test}, "go")
    assert project.commands == {"go vet": "go vet ./...", "gofmt": "gofmt -s -l ."}
    broken = project.run("go vet", {"calc.go": half.replace("Twice", "Double")})
    assert (broken.outcome, "undefined: shop.Twice" in broken.message) == ("failed", True)
    unseen = twice + '\nfunc Half(n int) string { return "" }\n'
    assert "hidden tests" in project.run("go vet", {"calc.go": unseen}).message
    assert project.run("gofmt", {"calc.go": half + "\n\n"}).message == "calc.go"
    agent = project.agent(tmp_path / "trial")
    assert [agent(check.command).returncode for check in project.checks] == [0, 0]


@pytest.mark.slow
def test_tsc_has_the_strictness_that_the_tests_go_without(bench, tmp_path):
    scripts = {"test": "node --test", "build": "tsc", "format": "prettier --write src"}
    tools = {"typescript": "5.6.3", "prettier": "3.3.3", "eslint": "9.14.0"}
    options = {"strict": True, "noUnusedLocals": True, "lib": ["es5"], "types": []}
    half = "export const half = (n: number) => n / 2;\n"
    start = {
        "web/package.json": json.dumps({"scripts": scripts, "devDependencies": tools}),
        "web/tsconfig.json": '{"extends": "./config/strict", "include": ["src"]}',
        "web/config/strict.json": json.dumps({"compilerOptions": options}),
        "web/eslint.config.js": 'module.exports = [{ files: ["src/*.js"], rules: { eqeqeq: "error" } }];',
        "web/src/calc.ts": "export const one = 1;\n",
        "web/test/calc.test.js": "",
    }
    project = Project(bench, start, {"web/src/calc.ts": half}, "node-test")
    assert project.commands == {
        "web::tsc": "tsc --noEmit",
        "web::eslint": "eslint .",
        "web::prettier": "prettier --check src",
    }
    loose = {
        "web/src/calc.ts": f"const unused = 1\n{half}",
        "web/config/strict.json": "{}",
        "web/tsconfig.json": '{"include": ["src"]}',
        "web/.prettierignore": "src\n",
    }
    assert project.run("web::tsc", loose).message.startswith("src/calc.ts(1,7): error TS6133")
    assert project.run("web::prettier", loose).message == "[warn] src/calc.ts"
    lax = {"web/src/same.js": "1 == 2;\n", "web/eslint.config.js": "module.exports = [{}];"}
    assert project.run("web::eslint", lax).message.startswith("/web/src/same.js 1:3 error Expected")
    agent = project.agent(tmp_path / "trial")
    assert [agent(check.command, "web").returncode for check in project.checks] == [0, 0, 0]


@pytest.mark.slow
def test_cargo_check_finds_a_broken_example(bench):
    twice = "pub fn twice(n: i32) -> i32 {\n    2 * n\n}\n"
    start = {
        "Cargo.toml": p.crate("shop"),
        "src/lib.rs": twice,
        "examples/show.rs": "fn main() {\n    shop::twice(1);\n}\n",
        "tests/calc.rs": "#[test]\nfn works() {}\n",
        "Makefile": "ci:\n\tcargo clippy -- -D warnings\n\tcargo fmt\n",
    }
    project = Project(bench, start, {"src/lib.rs": twice.replace("2 * n", "n + n")}, "cargo")
    assert list(project.commands) == ["cargo check", "cargo clippy", "cargo fmt"]
    untidy = {"src/lib.rs": "pub fn twice(n: i32) -> i32 { return 2 * n; }\n"}
    assert [project.run(name, untidy).outcome for name in project.commands] == [
        "passed",
        "failed",
        "failed",
    ]
    broken = project.run("cargo check", {"src/lib.rs": twice.replace("twice", "double")})
    assert (broken.outcome, "examples/show.rs:2" in broken.message) == ("failed", True)


def java(build):
    main = "app/src/main/java/shop/Main.java"
    start = build | {
        "lib/src/main/java/shop/Calc.java": p.java_class("Calc", "public static int one = 1;"),
        "lib/src/test/java/shop/CalcTest.java": p.java_test("CalcTest", "@Test void runs() {}"),
        main: p.java_class("Main", "int two = 2 * Calc.one;"),
    }
    return start, {"lib/src/main/java/shop/Calc.java": p.java_class("Calc", "")}, main


UNTESTED = {
    "maven": java({
        "pom.xml": p.parent_pom(("lib", "app")),
        "lib/pom.xml": p.module_pom("lib"),
        "app/pom.xml": p.module_pom("app", p.dependency("shop:lib:1", "compile")),
    }),
    "gradle": java(p.GRADLE_BUILD | {
        "settings.gradle": "include 'lib', 'app'\n",
        "app/build.gradle": "dependencies { implementation project(':lib'); implementation 'org.opentest4j:opentest4j:1.2.0' }\n",
    }),
    "cmake": (
        {
            "CMakeLists.txt": p.CMAKE + "add_executable(shop main.cc)\nadd_executable(checks calc_test.cc)\n",
            "calc.h": "const int one = 1;\n",
            "main.cc": '#include "calc.h"\nint main() { return one; }\n',
            "calc_test.cc": "#include <gtest/gtest.h>\nnever built",
        },
        {"calc.h": ""},
        "main.cc",
    ),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("runner", UNTESTED)
def test_what_no_test_builds_must_still_compile(bench, tmp_path, runner):
    start, breaking, user = UNTESTED[runner]
    project = Project(bench, start, {"NEWS": "More.\n"}, runner)
    [(name, command)] = project.commands.items()
    broken = project.run(name, breaking)
    assert (broken.outcome, user in broken.message) == ("failed", True), broken.message
    done = project.agent(tmp_path / "trial")(command, project.checks[0].folder)
    assert done.returncode == 0, done.stdout + done.stderr
