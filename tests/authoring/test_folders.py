import shutil
from pathlib import Path

import pytest

from snowpr import Benchmark, SnowPRError, add, approve
from snowpr.authoring import folder
from snowpr.authoring.folder import FolderReader, write_scaffold
from snowpr.pipeline.build.driver import open_driver
from snowpr.pipeline.build.task_stages import DraftStage
from snowpr.storage import TaskFolder
from snowpr.storage.data import DataFiles
from tests.shop import ask, make_shop, snowpr, statuses
from tests.support import write

ID = "authored-fees"


@pytest.fixture
def fees(tmp_path):
    write_scaffold(DataFiles(), tmp_path / "fees")
    return tmp_path / "fees"


def added(fees, files=None):
    write(fees, files or {})
    [task] = add(Benchmark(fees.parent), [fees], author="dev", repeats=2).tasks
    return task


@pytest.mark.slow
def test_from_a_scaffold_to_a_report_with_no_repository(tmp_path):
    snowpr(tmp_path, "add", "--scaffold", "fees")
    [task] = ask(tmp_path, "add", "fees")
    assert (task["id"], task["state"], task["title"]) == (
        ID,
        "draft",
        "Cap the fee for a late invoice",
    )
    assert "1 authored" in snowpr(tmp_path, "status").stdout
    assert (
        "Cap the fee"
        in snowpr(tmp_path, "sql", "select title from tasks where kind = 'authored'").stdout
    )
    for command in ("check", "draft", "check", "audit"):
        snowpr(tmp_path, command, ID)
    snowpr(tmp_path, "approve", ID, "--reviewer", "dev")
    assert ask(tmp_path, "release", "create", "1.0.0")["tasks"]
    assert ask(tmp_path, "doctor")["ok"]
    snowpr(tmp_path, "release", "verify", "1.0.0")
    snowpr(tmp_path, "run", "--agent", "reference", "--agent", "noop", "--trials", 1)
    rates = {row["agent"]: row["pass_at_1"] for row in ask(tmp_path, "report")["agents"]}
    assert rates == {"reference": 1, "noop": 0}
    snowpr(tmp_path, "start", ID, tmp_path / "trial")
    assert {path.name for path in (tmp_path / "trial/workspace").iterdir()} == {
        ".git",
        "billing.py",
    }
    shutil.copy(tmp_path / "fees/wrong/early-payers/billing.py", tmp_path / "trial/workspace")
    assert ask(tmp_path, "grade", "trial", code=1)[0]["partial_credit"] == 0.5


@pytest.mark.slow
def test_it_stands_beside_mined_tasks_and_heeds_none_of_their_settings(tmp_path, fees):
    repo = make_shop(tmp_path)
    write(repo.path, {"snowpr.toml": "paths.tests = ['billing.py']\ntests.env.FEE = '1'"})
    snowpr(repo.path, "add", fees, "--repeats", 2)
    snowpr(repo.path, "build", "--repeats", 2, "--no-audit")
    tasks = Benchmark.open(repo.path).tasks.all()
    assert {task.id: (task.state, "FEE" in task.suite.environment.variables) for task in tasks} == {
        ID: ("draft", False),
        "shop-1": ("draft", True),
    }


@pytest.mark.slow
def test_adding_it_again_keeps_what_still_holds(fees):
    first, benchmark = added(fees), Benchmark(fees.parent)
    approve(benchmark, [ID], reviewer="dev")
    assert added(fees).state == "approved"
    retold = added(fees, {"description.md": "Cap `late_fee` at a quarter. It is never negative."})
    assert (retold.state, retold.suite, retold.title[:8]) == ("draft", first.suite, "Cap `lat")
    more = "import billing\ndef test_a_year(): assert billing.late_fee(100, 366) == 25"
    assert len(added(fees, {"hidden/tests/test_more.py": more}).cases.new) == 3


@pytest.mark.slow
def test_a_build_does_not_undo_what_was_added_since_it_chose_its_tasks(fees):
    chosen = added(fees)
    newer = added(fees, {"start/README.md": "Billing.\n"})
    with open_driver(Benchmark(fees.parent), anew="draft") as driver:
        driver.run([DraftStage()], [chosen])
    assert driver.tasks([chosen])[0].trees == newer.trees != chosen.trees


@pytest.mark.slow
def test_a_solution_may_be_data(fees):
    shutil.rmtree(fees / "wrong")
    case = "def test_sum(): assert open('out/sum.csv').read() == '3'"
    files = {
        "solution/billing.py": None,
        "solution/out/sum.csv": "3",
        "hidden/tests/test_billing.py": case,
    }
    task = added(fees, files)
    assert (task.state, statuses(task)["main-change-tested"]) == ("draft", "not-applicable")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "check", "expected"),
    [
        ({"wrong/same/notes.txt": "The code is right."}, "empty-fails", "`same` gets `pass`"),
        ({"hidden/tests/test_billing.py": "def test_any(): pass"}, "new-case", ""),
        ({"task.toml": "regression_cases = 4"}, "regression-cases", "cases: 1"),
        # With the case merely set aside, the task would grade less than its author meant.
        (
            {"hidden/tests/test_more.py": "def test_never(): assert False"},
            "fix-passes",
            "test_never",
        ),
    ],
)
def test_gates_that_do_not_discriminate_fail_a_check(fees, files, check, expected):
    task = added(fees, files)
    assert (task.state, statuses(task)[check]) == ("failed", "fail")
    assert expected in task.checks.results[check].detail


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"task.toml": "dificulty = 'easy'"}, "unknown key `dificulty`.*`difficulty`"),
        ({"task.toml": "name = '../x'"}, "wrong at name"),
        ({"task.toml": "name = "}, "task.toml"),
        ({"task.toml": "deletes = ['gone.py']"}, "gone.py, which start/ lacks"),
        ({"task.toml": "tests.runner = 'command'"}, "needs a `command`"),
        ({"task.toml": "deletes = 'a.py'"}, "must be a list"),
        ({"task.toml": "tests.timeout = 5"}, "belongs in snowpr.toml"),
        ({"sample/a/billing.py": "x"}, "Did you mean samples"),
        ({"task.toml": None}, "has no task.toml"),
        ({"description.md": " \n"}, "description.md is empty"),
        ({"solution/billing.py": None}, "solution has no files"),
        ({"hidden/tests/test_billing.py": None}, "hidden has no files"),
        (
            {"solution/tests/test_own.py": "def test_it(): pass"},
            "edits tests, in tests/test_own.py",
        ),
        ({"wrong/loose.py": ""}, "loose.py is no folder"),
        ({"wrong/none/.DS_Store": ""}, "`none` .* is the same as the right one"),
    ],
)
def test_a_bad_folder_gets_one_message_and_adds_nothing(fees, files, expected):
    with pytest.raises(SnowPRError, match=f"(?s){expected}"):
        added(fees, files)
    assert not Benchmark(fees.parent).tasks.ids()


@pytest.mark.slow
def test_an_author_is_sent_to_the_task_s_own_files(fees):
    problem = added(
        fees, {"hidden/tests/test_billing.py": "import absent\ndef test_it(): pass"}
    ).problem
    assert "task.toml" in problem.remedy and "snowpr.toml" not in problem.remedy
    task = added(fees, {"hidden/tests/test_billing.py": "def test_it(): pass"})
    assert "fails on start/" in task.checks.results["new-case"].advice


def test_a_folder_as_people_leave_it_reads_like_a_clean_one(fees):
    write(fees, {"task.toml": "area = 'façade'\n", "start/.gitignore": "*.log\n!\n"})
    clean = FolderReader(TaskFolder(fees)).read()
    text = (fees / "description.md").read_text().replace("\n", "\r\n")
    litter = (
        "start/__pycache__/billing.pyc",
        "hidden/.DS_Store",
        "start/.GIT/HEAD",
        "start/run.log",
    )
    write(
        fees,
        {
            "description.md": text.encode("utf-16"),
            "task.toml": "area = 'façade'\r\n".encode("utf-8-sig"),
        },
    )
    write(fees, dict.fromkeys(litter, "x"))
    assert FolderReader(TaskFolder(fees)).read() == clean


def test_a_link_is_kept_and_never_followed(fees):
    write(fees, {"start/all": Path("/")})
    assert FolderReader(TaskFolder(fees)).read().start["all"] == (b"/", "120000")


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_BYTES"])
def test_a_folder_past_a_limit_is_refused(fees, monkeypatch, limit):
    monkeypatch.setattr(folder, limit, 2)
    with pytest.raises(SnowPRError, match="over the limit"):
        added(fees)


def test_a_scaffold_overwrites_nothing_and_two_tasks_share_no_id(fees):
    with pytest.raises(SnowPRError, match="not an empty folder"):
        write_scaffold(DataFiles(), fees)
    write(shutil.copytree(fees, fees.with_name("other")), {"task.toml": "name = 'FEES'"})
    with pytest.raises(SnowPRError, match="Two of these tasks"):
        add(Benchmark(fees.parent), [fees.parent], author="dev")
