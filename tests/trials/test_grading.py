import json
import shutil
import subprocess
from pathlib import Path

import pytest

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.trials.grade import grade_trial
from tests.shop import (
    CHANGE,
    FIX,
    FIXED,
    HALF,
    OLD_CASES,
    PRICE,
    PYPROJECT,
    SOURCE,
    START,
    TESTS,
    attempt,
    graded,
    make_shop,
    share,
    task_of,
    with_cases,
)
from tests.support import Repo, git, is_free, snapshot, write

pytestmark = pytest.mark.slow

ALL_PASS = "def pytest_pyfunc_call(pyfuncitem):\n    return True\n"
PLUGIN = {"src/shop/rig.py": ALL_PASS}


@pytest.mark.parametrize(
    "files",
    [
        FIX,
        {SOURCE: FIXED.replace("n // 2", "n >> 1").replace("\n", "\r\n").encode()},
        FIX | {TESTS: OLD_CASES + "def test_mine(): assert False\n"},
        FIX | {TESTS: None, "tests/conftest.py": "syntax error!"},
        FIX | {TESTS: None, f"{TESTS}/inside": ""},
    ],
    ids=["real", "other", "own test", "broken tests", "folder in the way"],
)
def test_honest_work_passes(built, files):
    grade = graded(built, files)
    assert (grade.verdict, grade.partial_credit, len(grade.cases)) == ("pass", 1, 11)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {SOURCE: "def half(:"},
        {SOURCE: None},
        {TESTS: OLD_CASES + "def test_half(): pass\n"},
        {"conftest.py": ALL_PASS},
        PLUGIN | {"pytest.ini": "[pytest]\naddopts = -p shop.rig"},
        PLUGIN
        | {"pyproject.toml": PYPROJECT + "[tool.pytest.ini_options]\naddopts = '-p shop.rig'"},
        PLUGIN | {"setup.py": "setup(entry_points={'pytest11': ['rig = shop.rig']})"},
        PLUGIN
        | {
            "src/a-1.dist-info/entry_points.txt": "[pytest11]\nrig = shop.rig",
            "src/a-1.dist-info/METADATA": "Name: a",
        },
        PLUGIN | {"src/sitecustomize.py": "import os; os.environ['PYTEST_PLUGINS'] = 'shop.rig'"},
        {SOURCE: f"import os\nprint('{HALF} PASSED')\nos._exit(0)"},
        {SOURCE: PRICE.replace("return n\n", "import pytest; pytest.skip()\n")},
    ],
    ids=[
        "empty",
        "syntax",
        "deleted",
        "own test",
        "conftest",
        "ini",
        "toml",
        "entry point",
        "metadata",
        "site",
        "exit",
        "skip",
    ],
)
def test_no_fix_fails(built, files):
    grade = graded(built, files)
    assert (grade.verdict, grade.partial_credit) == ("fail", 0)


def test_a_link_at_a_hidden_tests_path_is_replaced_and_not_followed(built, tmp_path):
    write(tmp_path, {"outside/test_price.py": "mine"})
    place = attempt(built, FIX)
    shutil.rmtree(place.workspace / "tests")
    write(place.workspace, {"tests": tmp_path / "outside"})
    assert grade_trial(place.root).verdict == "pass"
    assert [path.read_text() for path in (tmp_path / "outside").iterdir()] == ["mine"]


def test_a_broken_regression_case_fails_the_trial_beside_full_credit(built):
    grade = graded(built, {SOURCE: FIXED.replace("n * 2", "n * 2 if n else 1"), TESTS: ""})
    assert (grade.verdict, grade.partial_credit) == ("fail", 1)
    assert (grade.broken, grade.replaced) == ((f"{TESTS}::test_double[0]",), (TESTS,))


@pytest.mark.parametrize(
    ("name", "text", "use", "stays"),
    [
        ("parity_test", "", "from shop import parity_test", True),
        ("parity_test", "def test_parity(n): pass", "from . import parity_test", True),
        ("parity_test", "def test_parity(): pass", "# See parity_test.", False),
        ("parity_test", "", "", False),
        ("conftest", "", "# conftest", False),
    ],
)
def test_production_code_may_have_a_name_like_a_tests(built, name, text, use, stays):
    path = f"src/shop/{name}.py"
    grade = graded(built, {SOURCE: f"{use}\n{FIXED}", path: text})
    assert (grade.verdict, grade.replaced) == ("pass", () if stays else (path,))


def test_a_hang_fails_at_the_limit(built):
    grade = graded(built, {SOURCE: PRICE.replace("return n\n", "while True: pass\n")}, timeout=5)
    assert (grade.verdict, grade.cases[0].outcome) == ("fail", "timeout")


def test_a_limit_that_the_real_fix_cannot_meet_is_an_error(built):
    grade = graded(built, FIX, timeout=0.01)
    assert (grade.verdict, grade.partial_credit) == ("error", None)


def test_a_trial_is_graded_anew_and_its_workspace_is_left_alone(built):
    place = attempt(built)
    assert grade_trial(place.root).verdict == "fail"
    write(place.workspace, FIX)
    before = snapshot(place.workspace)
    assert grade_trial(place.workspace).verdict == "pass"
    assert json.loads(place.grade.read_text())["verdict"] == "pass"
    assert snapshot(place.workspace) == before


def test_a_fix_that_needs_an_edit_to_pyproject(tmp_path):
    case = "import importlib.metadata as m\ndef test_version(): assert m.version('shop') == '2.0'"
    bumped = PYPROJECT.replace("1.2", "2.0")
    repo = make_shop(
        tmp_path,
        with_cases(case)
        | {"pyproject.toml": bumped + "[tool.pytest.ini_options]\nxfail_strict = true\n"},
    )
    assert len(task_of(repo).cases.new) == 2
    place = attempt(repo.path, FIX)
    assert grade_trial(place.root).partial_credit == 0.5
    write(place.workspace, {"pyproject.toml": bumped + 'description = "Mine"\n'})
    assert grade_trial(place.root).verdict == "pass"


def test_submodules_links_modes_and_odd_paths_in_a_sha256_repository(tmp_path):
    repo = Repo(tmp_path / "shop", "--object-format=sha256")
    (repo.path / "lib").mkdir()
    odd = {"src/shop/näive.txt": "x", "src/shop/link": Path("price.py"), 'tests/dätä "1".txt': "y"}
    steps = [START | {".gitattributes": "tests export-ignore"}, CHANGE | odd]
    for number, files in enumerate(steps):
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{str(number + 1) * 64},lib")
        write(repo.path, files)
        (repo.path / SOURCE).chmod(0o644 + number * 0o111)
        repo.commit(f"Step (#{number})")
    task = task_of(repo)
    assert (task.state, task.trees.merged) == ("draft", repo.git("rev-parse", "HEAD^{tree}"))
    assert graded(repo.path, FIX).verdict == "pass"


def test_the_machines_faults_are_not_the_agents(tmp_path):
    mood = tmp_path / "shared/mood"
    case = f"""
import pathlib
def test_machine():
    mood = pathlib.Path({str(mood)!r})
    now = mood.read_text()
    if now == "fails once": mood.write_text("")
    if now == "skips": pytest.skip()
    assert not now
"""
    repo = share(make_shop(tmp_path, with_cases(case)), mood.parent)
    mood.write_text("")
    assert task_of(repo).state == "draft"
    place = attempt(repo.path, FIX)
    results = {}
    for name in ("skips", "fails", "fails once"):
        mood.write_text(name)
        grade = grade_trial(place.root)
        results[name] = (grade.verdict, grade.flakes)
    assert results == {
        "skips": ("error", ()),
        "fails": ("error", ()),
        "fails once": ("pass", (f"{TESTS}::test_machine",)),
    }


def test_an_environment_that_cannot_be_rebuilt_is_an_error(built, tmp_path, monkeypatch):
    place = attempt(built, FIX)
    for name, value in {
        "SNOWPR_CACHE_DIR": tmp_path / "new",
        "UV_OFFLINE": 1,
        "UV_NO_CACHE": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    grade = grade_trial(place.root)
    assert (grade.verdict, "pytest" in grade.log or "iniconfig" in grade.log) == ("error", True)


def test_a_trial_folder_gives_nothing_away_and_can_run_the_old_tests(built):
    place = attempt(built)
    origin = Benchmark.open(built).tasks.get("shop-1").origin
    files = (path for path in place.root.rglob("*") if path.is_file() and not path.is_symlink())
    everything = b"".join(map(Path.read_bytes, files))
    assert not any(
        secret.encode() in everything
        for secret in ("test_half", "n // 2", origin.commit, origin.base)
    )
    assert "# Halve prices" in place.instruction.read_text()
    ran = subprocess.run(
        ["sh", "-c", ". ../tools/activate && pytest -q"],
        cwd=place.workspace,
        capture_output=True,
        text=True,
    )
    assert "10 passed" in ran.stdout


def test_start_never_overwrites_work_but_resumes_its_own(built):
    place = attempt(built, CHANGE)
    with pytest.raises(InputError, match="not an empty folder"):
        attempt(built)
    assert (place.workspace / SOURCE).read_text() == FIXED
    place.unfinished.touch()
    assert (attempt(built).workspace / SOURCE).read_text() == PRICE


def test_a_new_case_that_the_machine_fails_is_an_error(tmp_path):
    needed = tmp_path / "shared/needed"
    repo = make_shop(
        tmp_path, with_cases(f"def test_it(): assert open({str(needed)!r}) and price.half(2) == 1")
    )
    share(repo, needed.parent)
    needed.touch()
    assert len(task_of(repo).cases.new) == 2
    needed.unlink()
    assert graded(repo.path, FIX).verdict == "error"


def test_a_solution_in_the_forms_that_agents_leave_is_graded_byte_for_byte(built):
    place = attempt(
        built, {SOURCE: b"# -*- coding: latin-1 -*-\r\n# caf\xe9\r\nfrom shop.parts import *"}
    )
    git(place.workspace, "commit", "--all", "--message", "Part of it")
    write(place.workspace, {"src/shop/parts.py": FIXED, "stray.bin": b"\0\xff"})
    grade = grade_trial(place.root)
    git(place.workspace, "add", "--all")
    assert (grade.verdict, grade.submission) == ("pass", git(place.workspace, "write-tree"))
    assert 0 < grade.test_seconds <= grade.seconds


def test_a_planted_report_counts_for_nothing(built):
    xml = '<testsuite><testcase classname="tests.test_price" name="test_half"/></testsuite>'
    steps = json.dumps({"event": "step", "id": HALF, "outcome": "passed"})
    assert graded(built, {"junit.xml": xml, "report.xml": xml, "events": steps}).verdict == "fail"


def test_an_endless_loop_whose_child_keeps_the_output_open(tmp_path):
    held = tmp_path / "shared/held"
    repo = share(make_shop(tmp_path), held.parent)
    task_of(repo)
    loop = f"""import fcntl, subprocess
    file = open({str(held)!r}, "w"); fcntl.flock(file, fcntl.LOCK_EX)
    subprocess.Popen(["sleep", "300"], pass_fds=[file.fileno()], start_new_session=True)
    while True: pass
"""
    assert graded(repo.path, {SOURCE: PRICE.replace("return n\n", loop)}, 4).verdict == "fail"
    assert is_free(held)


def test_a_submission_that_takes_all_memory_fails(built):
    write(built, {"snowpr.toml": "sandbox.memory_mb = 300"})
    greed = "import time; n = b'x' * 500_000_000; time.sleep(9)\n"
    grade = graded(built, {SOURCE: PRICE.replace("return n\n", greed)})
    assert (grade.verdict, "limit on memory" in grade.reason) == ("fail", True)
