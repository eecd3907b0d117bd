"""What every kind of task must do. To add a kind, give `shop` a task of it, and list it in TASKS.

One benchmark holds a task of each. The toy kinds beside this file are installed as plug-ins.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import pytest

from snowpr import Benchmark, SnowPRError
from snowpr.authoring.folder import write_scaffold
from snowpr.checks import CHECKS
from snowpr.kinds import KINDS, TaskKind
from snowpr.kinds.change import ChangeKind
from snowpr.pipeline.build import check
from snowpr.pipeline.build.driver import open_driver
from snowpr.pipeline.build.selection import of_kinds
from snowpr.pipeline.build.task_stages import DraftStage
from snowpr.records.review import CheckResult
from snowpr.records.task import Task
from snowpr.storage.data import DataFiles
from snowpr.web import serve
from tests.rubrics.questions import FILES
from tests.shop import OLD_CASES, PRICE, SOURCE, TESTS, ask, make_shop, snowpr
from tests.support import write

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("kinds")]

TASKS = {
    "change": "shop-1",
    "authored": "authored-fees",
    "answer": "authored-totals",
    "removal": "shop-2-removal",
    "write-tests": "shop-1-write-tests",
}
MEMBERS = {"change": ["shop-1"], "removal": ["shop-2"], "write-tests": ["shop-1"]}
DEAD = "src/shop/dead.py"
TOYS = "[snowpr.kinds]\nremoval = removal:Removal\nwrite-tests = write_tests:WriteTests\n"
every_kind = pytest.mark.parametrize("kind", TASKS)


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    write(site / "toys-1.dist-info", {"METADATA": "Name: toys\n", "entry_points.txt": TOYS})
    for name in ("removal.py", "write_tests.py"):
        shutil.copy(Path(__file__).with_name(name), site)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield site


@pytest.fixture
def without_toys(shop, toys, monkeypatch):
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder != str(toys)])


@pytest.fixture(scope="module")
def shop(tmp_path_factory, toys):
    """Its tasks are built, approved and released as v1."""
    top = tmp_path_factory.mktemp("kinds")
    repo = make_shop(top, start={DEAD: "def unused():\n    return 1\n"})
    repo.commit("Delete dead code (#2)", {DEAD: None})
    write_scaffold(DataFiles(), top / "fees")
    write(top / "totals", FILES)
    snowpr(repo.path, "add", top / "fees", top / "totals", "--repeats", 2)
    first = ask(repo.path, "build", "--repeats", 2, "--no-audit", "--kind", "removal")
    assert first["built"] == [TASKS["removal"]]
    kinds = ("--kind", "change", "--kind", "write-tests")
    second = ask(repo.path, "build", "--repeats", 2, "--no-audit", *kinds)
    assert sorted(second["built"]) == [TASKS["change"], TASKS["write-tests"]]
    for task_id in TASKS.values():
        snowpr(repo.path, "approve", task_id, "--reviewer", "dev")
    snowpr(repo.path, "release", "create", "v1")
    return repo.path


@pytest.fixture(scope="module")
def documents(shop):
    return {task["id"]: task for task in ask(shop, "tasks")}


@pytest.fixture(scope="module")
def trials(shop):
    snowpr(shop, "run", "--agent", "reference", "--agent", "noop", "--trials", 1)
    rows = ask(shop, "sql", "select task, agent, verdict, partial_credit from trials")
    return {(row["task"], row["agent"]): (row["verdict"], row["partial_credit"]) for row in rows}


def grade(shop, folder, kind, files):
    snowpr(shop, "start", TASKS[kind], folder)
    write(folder / "workspace", files)
    snowpr(shop, "grade", folder, code=1)
    return json.loads((folder / "grade.json").read_text())


def test_every_installed_kind_is_tested_and_names_real_checks():
    for name, kind in KINDS.all().items():
        assert name == kind.name and name in TASKS
        assert set(kind.checks) <= CHECKS.keys()


@every_kind
def test_a_task_says_what_it_is_and_passes_the_checks_of_every_kind(documents, kind):
    task = documents[TASKS[kind]]
    assert (task["kind"], task["members"]) == (kind, MEMBERS.get(kind, []))
    assert task["state"] == "approved"
    for name in ("fix-passes", "empty-fails", "sealed-workspace", "no-leak"):
        assert task["checks"][name]["status"] == "pass"


@every_kind
def test_reference_passes_and_noop_fails(trials, kind):
    assert trials[TASKS[kind], "reference"] == ("pass", 1)
    assert trials[TASKS[kind], "noop"] == ("fail", 0)


def test_a_report_counts_every_kind(shop, trials):
    agents = ask(shop, "report")["agents"]
    rates = {agent["agent"]: (agent["trials"], agent["pass_at_1"]) for agent in agents}
    assert rates == {"reference": (len(TASKS), 1), "noop": (len(TASKS), 0)}


def test_a_release_verifies_and_a_second_build_has_nothing_to_do(shop):
    assert ask(shop, "release", "verify", "v1")["ok"]
    kinds = [word for kind in TASKS for word in ("--kind", kind)]
    funnel = ask(shop, "build", "--repeats", 2, "--no-audit", *kinds)
    assert funnel["built"] == []
    assert {name: (own["tasks"], own["states"]["approved"]) for name, own in funnel["kinds"].items()} == dict.fromkeys(TASKS, (1, 1))  # fmt: skip


def test_an_export_leaves_out_the_kinds_that_it_cannot_hold(shop, tmp_path):
    exported = ask(
        shop, "release", "export", "v1", "--format", "swebench", "--out", tmp_path / "out.jsonl"
    )
    assert exported["tasks"] == [TASKS["change"]]
    assert "the kind `removal`" in exported["left_out"][TASKS["removal"]]


@pytest.mark.parametrize("kind", ["change", "authored", "answer"])
def test_a_task_stored_before_there_were_kinds_opens_as_it_was(shop, kind):
    task = Benchmark.open(shop).tasks.get(TASKS[kind])
    stored = task.model_dump_json(exclude={"kind", "members", "details"})
    assert Task.model_validate_json(stored) == task


def test_details_are_part_of_what_is_approved_and_graded(shop):
    task = Benchmark.open(shop).tasks.get(TASKS["removal"])
    edited = task.replace(details={"paths": [SOURCE]})
    assert edited.state == "unchecked" and edited.grading_digest != task.grading_digest


def test_a_kind_with_no_new_cases_is_decided_by_facts_and_regression_cases(
    shop, documents, tmp_path
):
    task = documents[TASKS["removal"]]
    assert (task["new_cases"], len(task["regression_cases"]), task["canaries"]) == ([], 11, 1)
    assert task["description"].startswith("# Delete dead code\n\nDelete these files")
    assert "`emptied` (0%)" in task["checks"]["empty-fails"]["detail"]
    assert "new-case" not in task["checks"]
    kept = grade(shop, tmp_path / "kept", "removal", {})
    assert kept["reason"] == f"1 of 1 facts do not hold, such as `{DEAD} is gone`."
    broken = grade(shop, tmp_path / "broken", "removal", {DEAD: None, SOURCE: PRICE})
    assert (broken["verdict"], broken["broken"]) == ("fail", [f"{TESTS}::test_half"])


def test_a_fact_that_the_base_has_earns_no_credit_and_must_still_hold(shop, monkeypatch):
    class Keeping(TaskKind):
        def facts(self, task, submission):
            return {"kept": SOURCE in submission, "gone": DEAD not in submission}

    monkeypatch.setattr("snowpr.kinds.grade_by_cases", lambda *arguments: arguments[4])
    benchmark = Benchmark.open(shop)
    task, store = benchmark.tasks.get(TASKS["removal"]), benchmark.store
    trees = (task.trees.base, task.trees.solution, store.empty)
    assert [Keeping().grade(benchmark, task, tree) for tree in trees] == [
        {"gone": False},
        {"gone": True},
        {"kept": False, "gone": True},
    ]


def test_a_kind_can_run_the_agents_tests_on_our_code(shop, tmp_path):
    rigged = {
        SOURCE: f"{PRICE}\n\nRIGGED = True\n",
        TESTS: f"{OLD_CASES}\n\ndef test_rigged():\n    assert price.RIGGED\n",
    }
    assert grade(shop, tmp_path / "trial", "write-tests", rigged)["verdict"] == "fail"


@pytest.mark.parametrize(
    "command",
    [
        ("check", TASKS["removal"]),
        ("start", TASKS["removal"], "../unstarted"),
        ("run", "--agent", "noop", "--trials", 2),
    ],
    ids=lambda command: command[0],
)
def test_a_kind_that_is_not_installed_gives_one_message(shop, trials, without_toys, command):
    assert snowpr(shop, *command, code=2).stderr.count("which is not installed") == 1
    assert not (shop.parent / "unstarted").exists()
    assert len(ask(shop, "sql", "from trials")) == len(trials)


def test_without_its_kind_a_task_can_be_read_and_the_others_built(shop, without_toys):
    assert ask(shop, "show", TASKS["removal"])["kind"] == "removal"
    assert ask(shop, "build", "--repeats", 2, "--no-audit")["built"] == []
    assert "Did you mean change?" in snowpr(shop, "build", "--kind", "chnage", code=2).stderr


@pytest.mark.parametrize(
    "command", [("check", "--repeats", 3), ("audit", "--dry-run"), ("draft", "--dry-run")]
)
def test_a_due_task_whose_kind_is_not_installed_is_skipped(shop, without_toys, tmp_path, command):
    copy = shutil.copytree(shop, tmp_path / "shop", symlinks=True)
    benchmark = Benchmark.open(copy)
    for task_id in ("change", "authored", "answer"):
        benchmark.home.task(TASKS[task_id]).unlink()
    benchmark.tasks.update(TASKS["removal"], lambda task: task.replace(settings="older"))
    warning = f"Warning: {TASKS['removal']} is skipped."
    assert snowpr(copy, *command).stderr.count(warning) == 1


def test_what_is_shown_of_a_task_with_no_new_cases_is_true(shop, tmp_path):
    assert "tried nothing" in snowpr(shop, "audit", TASKS["removal"]).stdout
    assert "Area: src/shop." in snowpr(shop, "show", TASKS["removal"]).stdout
    snowpr(shop, "start", TASKS["removal"], tmp_path / "trial")
    assert "0% of the facts." in snowpr(shop, "grade", tmp_path / "trial", code=1).stdout
    with serve(Benchmark.open(shop), "127.0.0.1", 0, "dev") as app:
        assert b"no attack tried" in urlopen(f"{app.url}tasks/{TASKS['removal']}").read()
    sheet = (Benchmark.open(shop).home.releases / "v1/DATASHEET.md").read_text()
    assert "| src/shop | 3 |" in sheet


def test_a_kind_starts_no_more_than_the_limit_and_takes_no_other_kinds_id(four):
    benchmark = Benchmark.open(four.path)

    class Every(TaskKind):
        name = "every"

        def candidates(self, benchmark, changes):
            return (self.task_from(benchmark, change) for change in changes)

    class Usurper(Every):
        def task_from(self, benchmark, change):
            return super().task_from(benchmark, change).replace(id=change.id)

    with open_driver(benchmark) as driver:
        select = partial(of_kinds, driver, [DraftStage()], changes=benchmark.changes.all(), limit=2)
        assert [task.id for task in select([Every()])[1]] == ["shop-4-every", "shop-3-every"]
        with pytest.raises(SnowPRError, match="'shop-4', whose id or `kind` is not its own"):
            select([Usurper()])


def test_checking_asks_the_kind_at_each_step(built, monkeypatch):
    class Meddling(ChangeKind):
        checks = ()

        def after_sorting(self, testbed, task):
            return task.replace(details={"new": len(task.cases.new)})

        def opening(self, task):
            return f"# Make {task.details['new']} case pass"

        def graded_tree(self, testbed, task, submission, tests):
            return super().graded_tree(testbed, task, task.trees.solution, tests)

        def own_checks(self, testbed, task):
            return {"own": CheckResult(status="fail", detail="No.", advice="Give up.")}

        def demands(self, task, of_tests):
            return of_tests.replace(wording=("rounded down",))

    monkeypatch.setitem(KINDS._instances, "change", Meddling())
    [task] = check(Benchmark.open(built), ["shop-1"], repeats=2)
    assert task.description.text.startswith("# Make 1 case pass")
    assert task.checks.failures == ["empty-fails", "own", "states-wording"]
    assert task.checks.results["own"].advice == "Give up." and "stable" not in task.checks.results
