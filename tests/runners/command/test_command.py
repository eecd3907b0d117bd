"""The runner `command`, and through it what all presets share."""

import re
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Store
from snowpr.records.run import Limits, Selection
from snowpr.runners.command import _configured, reports
from snowpr.runners.command.preset import load_preset
from snowpr.runners.command.projects import build_files_digest
from snowpr.storage.data import DataFiles
from snowpr.trials.grade import grade_trial
from tests.sandbox.kinds import kind_named
from tests.shop import CHANGE, TESTS, ask, attempt, make_shop, snowpr, task_of

pytestmark = pytest.mark.usefixtures("empty_cache")

PASSING = """echo '<testsuite><testcase name="a"/></testsuite>' >{report}"""
START = {"src/a.py": "", "tests/test_a.py": "def test_a(): pass\n"}


def config(command=PASSING, **keys):
    lines = (f"{key} = '''{text} '''\n" for key, text in {"command": command, **keys}.items())
    return {"snowpr.toml": "[tests]\n" + "".join(lines)}


@pytest.fixture
def ready(bench):
    return lambda files=None, **keys: bench(
        START | config(**keys) | (files or {}), "command"
    ).open()


@pytest.mark.parametrize(
    ("command", "why"),
    [
        (
            "no-such-program {report}",
            "without a whole report: .*no-such-program: (command )?not found",
        ),
        (": {report}", "ended without a whole report\n"),
        ("echo '<testsuite><testcase name=\"a\"/>' >{report}", "damaged or cut short"),
        ("echo '<html/>' >{report}", "is not JUnit XML"),
        ("truncate -s 300M {report}", "has 315 MB, over the limit of 200 MB"),
        ("mkfifo {report}", "without a whole report"),
        ("ln -s {folder}/planted.xml {report}", "without a whole report"),
    ],
)
def test_a_report_that_cannot_be_used_is_named(ready, command, why):
    planted = {"planted.xml": '<testsuite><testcase name="a"/></testsuite>'}
    run = ready(planted, command=command).run()
    assert not run.results and re.search(why, run.unbuilt["."])


@pytest.mark.slow
def test_a_missing_program_and_a_failed_set_up_are_errors_with_their_cause(repo):
    repo.commit("Start", START | config("no-such-program {report} {files}"))
    repo.pr("Work (#1)", {"src/a.py": "A = 1\n", "tests/test_b.py": "def test_b(): pass\n"})
    assert "Install the program" in ask(repo.path, "build", code=3)["notes"][0]
    assert "does not work" in snowpr(repo.path, "doctor", code=3).stdout
    repo.commit("Set up", config(setup="echo 'error: no such package' >&2; exit 4"))
    output = snowpr(repo.path, "build", code=3).stdout
    assert "The set-up for command failed: error: no such package." in " ".join(output.split())
    assert [task["state"] for task in ask(repo.path, "tasks")] == ["error"]


def test_a_report_in_the_checkout_is_read_and_one_that_was_there_before_is_not(bench):
    command = PASSING.replace("{report}", "out/new.xml; exit 1")
    settings = f"[tests]\nreport = 'out/*.xml'\ncommand = '''{command}'''"
    old = '<testsuite><testcase name="planted"/></testsuite>'
    assert bench(
        START | {"snowpr.toml": settings, "out/old.xml": old}, "command"
    ).open().outcomes() == {"a": "passed"}


def test_file_names_stay_text_in_a_command(ready):
    name = "tests/test_$(touch x) 'a\" *.py"
    run = ready(
        {name: "def test_b(): pass\n"},
        command=f'test -f {{files}} && : "{{files}}" && test ! -e x && {PASSING}',
    ).run(units=[name])
    assert [result.id for result in run.results] == [f"{name}::a"]


def test_set_up_has_the_network_and_runs_once_for_each_lock_file_and_the_tests_are_offline(
    ready, tmp_path
):
    kind_named("bubblewrap")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"bash -c ': </dev/tcp/127.0.0.1/{server.getsockname()[1]}'"
        setup = f"{connect} && echo >>{tmp_path}/count && cp deps.lock {{packages}}/got && echo ok >installed"
        checks = f"! {connect} && cmp deps.lock {{packages}}/got && ! touch {{packages}}/x && grep ok installed"
        bench = ready({"deps.lock": "1"}, setup=setup, command=f"{checks} && {PASSING}")
        seen = []
        for files in ({}, {"src/a.py": "A = 1"}, {"deps.lock": "2"}, {"deps.lock": "1"}):
            bench.tree = bench.commit(files)
            bench.task_files = replace(
                bench.task_files, tree=bench.context.checkout.store.tree(bench.tree)
            )
            seen.append((bench.open().outcomes(), len((tmp_path / "count").read_text())))
    assert seen == [({"a": "passed"}, count) for count in (1, 1, 2, 2)]


def test_a_submission_has_no_say_in_set_up_and_never_sees_the_real_fixs_output(bench):
    kind_named("bubblewrap")
    naming = (
        """echo "<testsuite><testcase name='$(cat got {output}/seen)'/></testsuite>" >{report}"""
    )
    files = START | {"src/a.py": "fix", "deps.lock": "real"}
    settings = config(naming, setup="cp deps.lock got", build="cat src/a.py >>{output}/seen")
    trial = bench(files | settings, "command", trusted=False).open()
    submission, limits = (
        trial.commit({"src/a.py": "own", "deps.lock": "evil"}),
        Limits(run=60, step=60),
    )
    runs = [
        trial.session.run(tree, Selection(units=(".",)), limits, 0, tree == trial.tree)
        for tree in (submission, trial.tree, submission)
    ]
    assert [run.results[0].id for run in runs] == [".::realown", ".::realfix", ".::realownown"]


def test_set_up_cannot_build_the_code_and_no_id_holds_the_checkouts_path(ready):
    command = """echo "<testsuite><testcase name='$(cat built) $PWD/a'/></testsuite>" >{report}"""
    files = {"src/a.py": "FIX", "tools/get.py": "echo got; cat src/a.py"}
    bench = ready(files, setup="sh tools/get.py >built", command=command)
    assert bench.outcomes() == {"got a": "passed"}


def test_the_build_is_outside_the_limits_of_the_tests(ready):
    run = ready(build="sleep 1.5").run(cases=(".::a",), step=1)
    assert run.outcome(".::a") == "passed" and run.seconds < 1


def test_a_missing_tool_is_named(bench, monkeypatch):
    shop = bench({"pom.xml": "<project/>", "src/test/java/ATest.java": ""}, "maven")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    (hidden := shop.repo.path / "bin/mvn").parent.mkdir()
    hidden.write_text("#!/bin/sh\necho 'sh: mvn: not found' >&2; exit 127")
    hidden.chmod(0o755)
    monkeypatch.setenv("PATH", str(hidden.parent), prepend=":")
    with pytest.raises(BrokenEnvironment, match=r"maven is not installed.*Install Maven"):
        shop.open()


@pytest.mark.parametrize("kind", ["jest", "go", "libtest"])
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[1]",
        b'{"testResults": 1}',
        b'{"type": "test"}\n{"Test": 1, "Action": "pass"}',
        b'{"a":' * 100_000,
        b"\xff\x00",
    ],
    ids=range(6),
)
def test_no_damaged_report_is_whole(tmp_path, kind, content):
    (tmp_path / "report").write_bytes(content)
    assert not reports.read_reports([tmp_path / "report"], kind, tmp_path).is_whole


@pytest.mark.slow
def test_a_suite_whose_folder_is_missing_is_named(repo):
    repo.commit("Start", START | {"snowpr.toml": "[[tests.suites]]\npath = 'tset'"})
    repo.commit("Explain", {"README.md": "A shop."})
    assert "no folder tset" in ask(repo.path, "build")["notes"][-1]
    assert "tset has no test files" in snowpr(repo.path, "doctor", code=2).stdout


@pytest.mark.slow
def test_a_venv_with_the_project_in_it_works_in_each_checkout_and_for_the_agent(tmp_path):
    setup = f"{sys.executable} -m venv .venv && .venv/bin/pip install --quiet -e . pytest"
    start = config(".venv/bin/pytest --junitxml={report} {files}", setup=setup)
    repo = make_shop(tmp_path, start=start)
    task = task_of(repo)
    assert (task.state, len(task.cases.new), len(task.suite.canaries)) == ("draft", 1, 1), (
        task.problem
    )
    place = attempt(repo.path, CHANGE)
    line = ["sh", "-c", f". ../tools/activate && run-tests {TESTS}"]
    assert b"11 passed" in subprocess.check_output(line, cwd=place.workspace)
    assert grade_trial(place.root).verdict == "pass"


@pytest.mark.slow
def test_set_up_and_tests_run_in_a_container(bench):
    kind_named("container")
    [settings] = config(
        f"grep ok {{packages}}/got got && {PASSING}", setup="echo ok | tee got >{packages}/got"
    ).values()
    settings += '[sandbox]\nkind = "container"\nimage = "localhost/snowpr-tests"\n'
    assert bench(START | {"snowpr.toml": settings}, "command").open().outcomes() == {"a": "passed"}


@pytest.mark.parametrize(
    ("setup", "path"),
    [
        ("sh scripts/bootstrap", "scripts/bootstrap"),
        ("pip install -r {folder}/deps.txt", "deps.txt"),
        ("cd py && pip install -r deps.txt", "py/deps.txt"),
    ],
)
def test_a_file_that_the_set_up_names_is_part_of_its_key(tmp_path, setup, path):
    store = Store.create(tmp_path / "store", "sha1", None)
    preset = _configured(load_preset(DataFiles(), "command"), {"setup": setup})

    def key(text, code):
        return build_files_digest(
            store.tree(store.with_files(store.empty, {path: text, "a.py": code})), "", preset
        )

    assert key(b"1", b"1") == key(b"1", b"2") != key(b"2", b"1")
