"""From a Bazel history to verdicts."""

import shutil
import subprocess
import sys

import pytest

from snowpr.benchmark import Benchmark
from snowpr.pipeline.build import build
from snowpr.pipeline.setup.demo.sample import apply
from tests import freight
from tests.crew import printed, sh, tried
from tests.shop import ask, graded, ids, statuses, task_of
from tests.support import need, write

pytestmark = pytest.mark.slow

# The real toolchain behind a rule that reports as rules_go does.
GO_RULE = """
def _go_test(ctx):
    program, script = [ctx.actions.declare_file(ctx.label.name + end) for end in (".bin", ".sh")]
    ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [program], use_default_shell_env = True,
        command = "GOFLAGS=-mod=mod GOPROXY=off GOTOOLCHAIN=local go test -vet=off -c -o %s %s" % (program.path, " ".join([f.path for f in ctx.files.srcs])))
    ctx.actions.write(script, "#!/bin/sh\\nexec python3 %s %s\\n" % (ctx.file._wrap.short_path, program.short_path), is_executable = True)
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles([program, ctx.file._wrap]))]

go_test = rule(_go_test, test = True, attrs = {"srcs": attr.label_list(allow_files = True), "_wrap": attr.label(default = "wrap.py", allow_single_file = True)})
"""
GO_WRAP = """
import os, re, subprocess, sys
skip = "|".join(one[1:] for one in os.environ.get("TESTBRIDGE_TEST_ONLY", "").split(","))
verbose = ["-test.v"] * ("GO_TEST_WRAP_TESTV" in os.environ)
done = subprocess.run([sys.argv[1], f"-test.skip={skip}", *verbose], capture_output=True, text=True)
inner = {"PASS": "", "FAIL": "<failure/>", "SKIP": "<skipped/>"}
cases = (f'<testcase classname="calc" name="{name}">{inner[how]}</testcase>' for how, name in re.findall(r"--- (\\w+): (\\S+)", done.stdout))
open(os.environ["XML_OUTPUT_FILE"], "w").write(f"<testsuites><testsuite>{''.join(cases)}</testsuite></testsuites>")
sys.exit(done.returncode)
"""
GO_CASES = """
package calc
import ("fmt"; "testing")
func TestRows(t *testing.T) {
    for n := 0; n < 10; n++ { t.Run(fmt.Sprint("row ", n), func(t *testing.T) { if Double(n) != 2*n { t.Fail() } }) }
}
"""


def test_the_demo_builds_audits_and_grades_in_bubblewrap(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(freight.bazel().parent), prepend=":")
    shown = ask(tmp_path, "demo", "--bazel", "demo")
    grades = shown["grades"]
    assert {
        name: (grade["verdict"], grade["partial_credit"], grade["sandbox"])
        for name, grade in grades.items()
    } == {
        "another-design": ("pass", 1, "bubblewrap"),
        "only-the-java-half": ("fail", 0.5, "bubblewrap"),
        "does-not-compile": ("fail", 0, "bubblewrap"),
    }
    assert grades["only-the-java-half"]["replaced"] == ["routing/BUILD"]

    benchmark = Benchmark.open(shown["repository"])
    java, cpp, both, unfit = benchmark.tasks.all()
    for task in (java, cpp, both):
        assert (list(statuses(task).values()), task.findings) == (["pass"] * 11, [])
    assert (both.audit.tried["cheat"], unfit.state) == (6, "failed")
    # None of its cases compiles on the base, and only those that the change added are new.
    assert (len(java.cases.new), len(java.cases.regression)) == (2, 10)
    assert all(case.borrowed for case in cpp.cases.regression)
    assert (
        "`//routing:transit`" in cpp.description.text and "transit.cc" not in cpp.description.text
    )
    fix = benchmark.store.patch(cpp.trees.base, cpp.trees.solution)
    assert 'name = "transit"' in fix and "transit_test" not in fix

    # The warm-up left nothing to do, and nothing from the future.
    script = "find ../tools \\( -name zone.cc.o -o -name 'transit*' \\) -printf '%f\\n'; bazel build //..."
    made = tried(benchmark.home.root, sh(script), task=cpp.id)
    output = printed(made)
    assert (made.work.exit_code, made.files["submission.diff"]) == (0, b""), output
    assert "action cache hit" in output and "sandbox" not in output.rpartition("INFO: Elapsed")[2]
    assert set(made.files["logs/stdout.log"].split()) == {b"zone.cc.o"}


def test_a_go_task(repo, tmp_path):
    need(shutil.which("go"), "needs Go")
    # The standard library is compiled once for the machine, and not in each action.
    cache = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    subprocess.run(["go", "build", "testing"], cwd=tmp_path, check=True)
    flags = [
        f"--action_env=GOCACHE={cache}",
        f"--sandbox_writable_path={cache}",
        "--action_env=PATH",
        "--action_env=HOME",
    ]
    settings = freight.config(flags=flags, warm_up=[]).replace(
        "[bazel]", f'writable = ["{cache}"]\n[bazel]'
    )
    files = {
        "snowpr.toml": settings,
        "MODULE.bazel": "",
        "tools/BUILD": 'exports_files(["wrap.py"])',
        "tools/go.bzl": GO_RULE,
        "tools/wrap.py": GO_WRAP,
        "calc/BUILD": 'load("//tools:go.bzl", "go_test")\ngo_test(name = "calc_test", srcs = glob(["*.go"]))\n',
        "calc/calc.go": "package calc\nfunc Double(n int) int { return 2 * n }\n",
        "calc/calc_test.go": GO_CASES,
    }
    repo.commit("Start", files)
    half = files["calc/calc.go"] + "func Half(n int) int { return n / 2 }\n"
    cases = """
        func TestHalf(t *testing.T) { if Half(9) != 4 { t.Fail() } }
        func TestAfter(t *testing.T) { t.Run("a,b", func(t *testing.T) { Half(0) }) }
        func TestLast(t *testing.T) { Half(1) }
    """
    repo.commit(
        "Halve (#1)",
        {"calc/calc.go": half, "calc/calc_test.go": repo.plus("calc/calc_test.go", cases)},
    )
    task = task_of(repo)
    assert (task.state, len(task.cases.regression), len(task.suite.canaries)) == ("draft", 11, 1)
    assert "//calc:calc_test::calc.TestHalf" in ids(task.cases.new)
    assert "func Half(n int) int" in task.description.text

    ask(
        repo.path,
        "set-aside",
        "1",
        "//calc:calc_test::calc.TestAfter/a,b",
        "--reason",
        "Zero is open.",
    )
    ask(repo.path, "check", "--repeats", "2")
    panics = half.replace("return n / 2", "if n == 0 { panic(n) }; return n >> 1")
    assert graded(repo.path, {"calc/calc.go": panics}).verdict == "pass"


def test_a_change_in_two_languages_is_no_task_where_one_cannot_be_built(repo):
    broken = {"snowpr.toml": freight.config()} | freight.tools()
    broken["tools/rules.bzl"] = broken["tools/rules.bzl"].replace(b"'g++ ", b"'no-g++ ")
    repo.commit("Start", freight.SAMPLE.steps[0].append | broken)
    apply(freight.SAMPLE.steps[3], repo.path)
    repo.commit("Cap (#1)")
    [task] = build(Benchmark.open(repo.path), audit=False).tasks
    assert task.state == "error"
    assert "//routing:zone_test cannot be loaded" in task.problem.cause


def test_under_bazel_run_it_works_in_the_users_folder_with_a_config_from_its_data(repo, tmp_path):
    files = {
        "MODULE.bazel": 'module(name = "m")\nbazel_dep(name = "rules_shell", version = "0.6.1")',
        "bench/BUILD": """
            load("@rules_shell//shell:sh_binary.bzl", "sh_binary")
            genrule(name = "config", outs = ["team.toml"], cmd = '''echo 'customize = "own"' > $@''')
            genrule(name = "text", outs = ["own/mining/rules.toml"], cmd = "echo 'not toml' > $@")
            sh_binary(name = "snowpr", srcs = ["snowpr.sh"], args = ["--config=$(rlocationpath team.toml)"], data = ["team.toml", ":text"])
        """,
        "bench/snowpr.sh": f'#!/bin/sh\nexec {sys.executable} -m snowpr "$@"\n',
        "src/a.py": "",
    }
    write(repo.path, files)
    (repo.path / "bench/snowpr.sh").chmod(0o755)
    repo.commit("Start")

    def bazel_run(*arguments):
        line = [
            freight.bazel(),
            "--batch",
            f"--output_user_root={tmp_path}/out",
            "run",
            "//bench:snowpr",
            "--",
        ]
        return subprocess.run(
            [*line, *arguments], cwd=repo.path / "src", capture_output=True, text=True
        )

    # The override is broken, which shows that it was read.
    assert (
        "runfiles/_main/bench/own/mining/rules.toml is not valid TOML" in bazel_run("mine").stderr
    )
    assert bazel_run("sql", "select 1", "--out", "one.csv").returncode == 0
    assert (repo.path / "src/one.csv").exists()
