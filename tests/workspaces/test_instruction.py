import subprocess

from snowpr.benchmark import Benchmark
from snowpr.records.run import Environment
from snowpr.records.static import StaticCheck
from snowpr.workspaces.instruction import instruction_of
from tests.crew import as_instructed, printed, sh, tried
from tests.shop import attempt


def test_its_command_runs_the_tests_under_start_and_under_run(built):
    place = attempt(built)
    instruction = place.instruction.read_text()
    assert (
        "existing tests must keep passing" in instruction
        and "no third-party packages" in instruction
    )
    assert "These checks" not in instruction
    line = ["sh", "-c", script := as_instructed(instruction)]
    assert b"10 passed" in subprocess.check_output(line, cwd=place.workspace)
    # As a login shell does, this one forgets the PATH that it was given.
    assert "10 passed" in printed(tried(built, sh(f"PATH=/usr/bin:/bin; {script}")))


def test_it_names_the_options_the_build_and_the_checks_that_are_graded(built):
    benchmark = Benchmark.open(built)
    task = benchmark.tasks.get("shop-1")
    settings = {"options": "-tags=a b", "build": "go generate"}
    suite = task.suite.replace(
        environment=Environment(runner="go", folder="api", settings=settings),
        static_checks=(
            StaticCheck(name="go vet", kind="types", command="go vet ./...", limit=9, folder="api"),
            StaticCheck(name="gofmt", kind="format", command="gofmt -l .", limit=9, folder="api"),
        ),
    )
    instruction = instruction_of(task.replace(runner="go", suite=suite), benchmark.data)
    assert "Run the tests with `go test '-tags=a b' ./...` in `api`.\n" in instruction
    assert "`run-build`" in instruction and instruction.endswith("\n\n- `go vet ./...` in `api`\n")
