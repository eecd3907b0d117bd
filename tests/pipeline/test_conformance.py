"""What every stage must do, and what the driver does for any stage."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from snowpr import Benchmark, approve, describe, label, reject
from snowpr.errors import BrokenEnvironment, MachineError, NoAnswer
from snowpr.pipeline.build.driver import MOST_ROUNDS, open_driver
from snowpr.pipeline.build.stage import STAGES, Stage, installed_stages
from snowpr.pipeline.build.task_stages import CheckStage, DraftStage
from snowpr.records.review import Description
from snowpr.records.task import Task
from tests.pipeline.stage_package import TOY_STAGE, install_stages
from tests.pipeline.toy_stage import ListFiles
from tests.shop import SOURCE, TESTS, ask, snowpr


class Scripted(Stage):
    """Takes its work and its edit from the test, and notes the descriptions that it was run on."""

    def __init__(self, name, work=lambda task: {}, edit=lambda task, context: task):
        self.name, self._work, self._edit, self.seen = name, work, edit, []

    def run(self, task, context):
        self.seen.append(task.description.text)
        return self._work(task)

    def edit(self, task, record, context):
        return self._edit(task, context)


def appending(text):
    def edit(task, context):
        return task.replace(description=Description(text=task.description.text + text))

    return edit


def raising(error):
    def work(task):
        raise error

    return work


def drive(benchmark, *stages, **options):
    """Returns the task afterwards, and the last stage's report."""
    with open_driver(benchmark, **options) as driver:
        driver.run(stages, [benchmark.changes.find("shop-1")])
        return benchmark.tasks.get("shop-1"), driver.final_report(stages[-1])


@pytest.fixture
def benchmark(built):
    return Benchmark.open(built)


@pytest.mark.parametrize("stage", [*installed_stages(), ListFiles()], ids=lambda stage: stage.name)
def test_a_stage_can_travel_and_says_what_is_due_without_doing_anything(stage, benchmark, server):
    assert type(pickle.loads(pickle.dumps(stage))) is type(stage) and not vars(stage)
    server.config(
        benchmark.home.root, "judge", "inspector", "writer", "auditor", "prover", "verifier"
    )
    benchmark = Benchmark.open(benchmark.home.root)
    before = benchmark.tasks.versions()
    with open_driver(benchmark) as driver:
        item = driver.item(benchmark.changes.find("shop-1"))
        # The task is drafted and checked. It has no checklist, and no agent is named.
        is_due = stage.name in ("judge", "inspector", "writer", "audit", "auditor", "list-files")
        assert stage.is_due(stage.subject(item), driver.context) == is_due
        assert (stage.estimate([item], driver.context).most > 0) == bool(stage.model)
    assert benchmark.tasks.versions() == before and not server.headers


@pytest.mark.parametrize(
    "setting", [{"model": "gpt"}, {"order": "last"}, {"only_asks_model": True}]
)
def test_a_wrong_setting_is_refused_on_import(setting):
    with pytest.raises(TypeError, match=f"`{next(iter(setting))}`"):
        type("Wrong", (Stage,), {"name": "wrong", **setting})


def test_the_built_in_stages_are_entry_points_in_this_order():
    names = [
        "judge",
        "inspector",
        "draft",
        "check",
        "writer",
        "harden",
        "audit",
        "checklist-audit",
        "auditor",
        "prove",
        "prover",
        "hardener",
    ]
    assert [stage.name for stage in installed_stages()] == names
    assert STAGES.names() == sorted(names)


def test_a_new_draft_replaces_every_field_that_no_reviewer_or_other_stage_owns():
    fixed = {"format", "id", "variant"}
    reviewers = {"description", "variants", "labels", "checklist", "withheld"}
    reviewers |= {"taken_back", "resolutions", "decisions", "log"}
    other_stages = {"written", "audited", "probed", "challenged", "proved", "hardening"}
    other_stages |= {"specified", "stages"}
    assert set(DraftStage.fields) == Task.model_fields.keys() - fixed - reviewers - other_stages
    assert set(CheckStage.fields) <= set(DraftStage.fields)


def test_a_record_is_kept_under_the_name_and_leaves_an_approval_alone(benchmark):
    [approved] = approve(benchmark, ["shop-1"], "Ada")
    task, report = drive(benchmark, ListFiles())
    assert task.stages["list-files"].record == {"paths": [SOURCE]}
    assert (task.state, task.revision) == ("approved", approved.revision)
    assert task.replace(stages={}) == approved and report.answered == ["shop-1"]


def test_a_stage_is_due_again_only_when_its_inputs_change_or_it_is_asked_for(benchmark):
    by_revision = Scripted("by-revision")
    drive(benchmark, by_revision, ListFiles())
    drive(benchmark, by_revision)
    assert len(by_revision.seen) == 1
    describe(benchmark, "shop-1", "Halve prices.")
    assert drive(benchmark, by_revision, ListFiles())[1].answered == []
    drive(benchmark, by_revision, anew="by-revision")
    assert by_revision.seen[1:] == ["Halve prices.\n"] * 2
    reject(benchmark, "shop-1", "Unfair.", "Ada")
    assert drive(benchmark, Scripted("other"))[1].answered == []


def test_two_commands_share_the_work_of_a_stage(benchmark):
    is_inside, is_waiting = Event(), Event()

    class Second(Scripted):
        def is_due(self, task, context):
            is_due = super().is_due(task, context)
            is_waiting.set()
            return is_due

    first, second = Scripted("s", lambda task: is_inside.set() or is_waiting.wait(60)), Second("s")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(drive, Benchmark.open(benchmark.home.root), first)
        assert is_inside.wait(60)
        task, _ = drive(benchmark, second)
        running.result()
    assert (len(first.seen), second.seen, task.stages["s"].record) == (1, [], True)


def test_what_a_reviewer_does_meanwhile_is_kept(benchmark):
    labelling = Scripted("a", lambda task: label(benchmark, "shop-1", area="money") and {})
    task, _ = drive(benchmark, labelling)
    assert (task.area, list(task.stages)) == ("money", ["a"])

    class ByTrees(Scripted):
        inputs = ListFiles.inputs

    for number, kind in enumerate((Scripted, ByTrees)):
        text = f"Halve prices, take {number}.\n"
        stage = kind(
            "b", lambda _, text=text: describe(benchmark, "1", text) and {}, appending("!")
        )
        task, _ = drive(benchmark, stage)
        assert (task.description.text, list(task.stages)) == (text, ["a"])


def test_an_edit_to_the_description_voids_an_approval_and_reruns_only_what_is_due(benchmark):
    [approved] = approve(benchmark, ["shop-1"], "Ada")
    earlier, editor = Scripted("earlier"), Scripted("editor", edit=appending("Round down.\n"))
    with open_driver(benchmark) as driver:
        driver.run([CheckStage(), earlier, editor], [approved])
        assert driver.report(CheckStage()).answered == []
    task = benchmark.tasks.get("shop-1")
    assert earlier.seen == [approved.description.text, task.description.text]
    assert (task.state, len(editor.seen)) == ("draft", 1)
    assert drive(benchmark, earlier, editor)[0] == task and len(earlier.seen) == 2


@pytest.mark.slow
def test_an_edit_to_the_tests_is_checked_in_the_same_command(benchmark):
    def add_case(task, context):
        store, merged = context.benchmark.store, task.trees.merged
        tests = (
            store.tree(merged).read(TESTS) + b"\n\ndef test_odd():\n    assert price.half(5) == 2\n"
        )
        return task.replace(
            trees=task.trees.replace(merged=store.with_files(merged, {TESTS: tests}))
        )

    hardener = Scripted("hardener", edit=add_case)
    hardener.inputs = lambda task, context: task.trees.solution
    task, _ = drive(benchmark, DraftStage(), CheckStage(), hardener, repeats=2)
    assert task.state == "draft" and len(hardener.seen) == 1
    assert f"{TESTS}::test_odd" in [case.id for case in task.cases.new]


def test_stages_that_keep_editing_each_other_are_stopped(benchmark):
    first, second = Scripted("a", edit=appending("A.\n")), Scripted("b", edit=appending("B.\n"))
    _, report = drive(benchmark, first, second)
    assert len(first.seen) == len(second.seen) == MOST_ROUNDS
    assert "still editing shop-1" in report.notes[0]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"work": raising(KeyError("size"))}, "It raised KeyError: 'size'."),
        ({"work": lambda task: {"roles": {"test"}}}, "It raised TypeError: a record must be JSON"),
        ({"work": raising(NoAnswer("The service is down."))}, "The service is down."),
        ({"edit": lambda task, context: task.replace(salt=None)}, "It raised ValidationError"),
    ],
)
def test_a_stage_that_fails_stays_due_and_holds_up_no_other(benchmark, fault, reason):
    failing = Scripted("failing", **fault)
    for attempts in (1, 2):
        task, report = drive(benchmark, Scripted("before"), failing)
        assert report.unanswered["shop-1"].startswith(reason) and len(failing.seen) == attempts
    task, _ = drive(benchmark, failing, Scripted("after"))
    assert (task.state, list(task.stages)) == ("draft", ["before", "after"])


def test_a_broken_environment_becomes_the_problem_of_the_task(benchmark):
    broken = Scripted("broken", raising(BrokenEnvironment("No compiler.", "Install one.")))
    task, report = drive(benchmark, DraftStage(), broken, Scripted("after"))
    assert (task.state, task.problem.cause, report.answered) == ("error", "No compiler.", [])


@pytest.mark.slow
def test_build_runs_resumes_counts_and_shows_the_stage_of_another_package(
    built, tmp_path, monkeypatch
):
    stages = {"list-files": "ListFiles", "absent": "Absent"}
    monkeypatch.syspath_prepend(install_stages(tmp_path / "site", TOY_STAGE, stages))
    planned = snowpr(built, "build", "--no-audit", "--dry-run", "--json")
    due = {"draft": 0, "check": 0, "prove": 0, "list-files": 1}
    assert json.loads(planned.stdout)["due"] == due
    assert "The stage 'absent' of the package our-stages cannot be used" in planned.stderr
    first = ask(built, "build", "--no-audit")
    assert (first["built"], first["stage_records"]) == (["shop-1"], {"list-files": 1})
    assert ask(built, "build", "--no-audit")["built"] == []

    # The record outlives its package, and a new draft.
    monkeypatch.undo()
    [task] = ask(built, "draft", 1)
    assert task["stages"]["list-files"]["record"] == {"paths": [SOURCE]}
    assert "list-files" in snowpr(built, "status").stdout


def test_an_install_that_lacks_the_built_in_stages_is_an_error(monkeypatch):
    monkeypatch.setattr(STAGES, "names", list)
    with pytest.raises(MachineError, match="own stages are not installed"):
        installed_stages()
