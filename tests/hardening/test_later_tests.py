"""With no model, a task gets those cases of later changes that the base gives a ground for."""

import re
import shutil
from datetime import timedelta
from functools import partial

import pytest

from snowpr import Benchmark, approve, mine
from snowpr.benchmark.task_context import InProcess
from snowpr.checks.settings import CheckSettings
from snowpr.hardening.later_changes import LaterChanges
from snowpr.hardening.later_tests import LaterTests, try_near_fix
from snowpr.hardening.trying import Proposal
from snowpr.pipeline.build import harden
from snowpr.pipeline.build.driver import open_driver
from snowpr.pipeline.build.hardening_stages import HardenStage
from snowpr.records.task import Trees
from tests.shop import FIXED, NEW_CASE, OLD_CASES, SOURCE, TESTS, add_change, attempt, graded
from tests.support import Repo

pytestmark = pytest.mark.xdist_group("later")

MENDED = FIXED.replace("return n // 2", "return None if n is None else n // 2")
FOLLOW_UP = {
    "zero": "price.half(0) == 0",
    "none": "price.half(None) is None",
    "odd": "price.half(5) == 2",
    "far": "price.double(11) == 22",
    "again": "price.half(4) == 2",
    "future": "price.third(3) == 1",
    "mock": "not monkeypatch.setattr('shop.price.double', None) and price.half(0) == 0",
}


def cases(**claims):
    return "".join(
        f"\n\ndef test_{name}({'monkeypatch' * (name == 'mock')}):\n    assert {claim}\n"
        for name, claim in claims.items()
    )


@pytest.fixture(scope="module")
def _followed(_built_once, tmp_path_factory):
    repo = Repo(folder := tmp_path_factory.mktemp("later") / "shop")
    shutil.rmtree(folder)
    shutil.copytree(_built_once, folder, symlinks=True)
    repo.clock += timedelta(days=1)
    tests = OLD_CASES + NEW_CASE + cases(nothing="not price.half(False)", other="price.double(1)")
    repo.commit("Test more (#3)", {TESTS: tests})
    add_change(repo, "alpha", 4)
    tests = tests.replace("range(10)", "range(11)") + cases(**FOLLOW_UP)
    source = MENDED + "\n\ndef third(n):\n    return n // 3\n"
    repo.commit("Let None through again (#5)", {SOURCE: source, TESTS: tests})
    mine(Benchmark.open(folder))
    return folder


@pytest.fixture
def benchmark(_followed, tmp_path):
    return Benchmark.open(shutil.copytree(_followed, tmp_path / "shop", symlinks=True))


def is_due(benchmark, anew=None):
    with open_driver(benchmark, anew=anew) as driver:
        return HardenStage().is_due(benchmark.tasks.get("shop-1"), driver.context)


def test_a_follow_up_comes_first_without_cases_that_repeat_mock_or_cannot_load(benchmark):
    task = benchmark.tasks.get("shop-1")
    near = LaterChanges.of(benchmark).near(task)
    assert [change.id for change in near] == ["shop-5", "shop-3"]
    later = LaterTests(benchmark, task, CheckSettings.load(benchmark.data))
    proposals = [*later.proposals(near[::-1], has_reader=True)]
    names = [
        [line[9:].partition("(")[0] for line in text.splitlines() if line.startswith("def ")]
        for proposal in proposals
        for text in proposal.files.values()
    ]
    assert names == [["double", "zero", "none", "odd", "far"], ["nothing"]]
    assert [proposal.ground.source for proposal in proposals] == ["description", "base"]


def test_a_go_case_may_have_a_variable_with_a_private_fields_name_but_not_the_field(
    benchmark, tmp_path
):
    repo = Repo(tmp_path / "go")
    source = "package shop\n\ntype Cart struct{ args int }\n\nfunc Half(n int) int { return %s }\n"
    source += "\nfunc (c Cart) int() {}\n"
    tests = 'package shop\n\nimport "testing"\n\nfunc sum(args ...int) int { return len(args) }\n'
    case = "\nfunc Test%s(t *testing.T) { t.Log(Half(%s)) }\n"
    repo.commit("Start", {"go.mod": "module shop\n", "a.go": source % "n", "a_test.go": tests})
    base, tests = repo.git("rev-parse", "HEAD^{tree}"), tests + case % ("Own", 4)
    repo.commit("Halve (#1)", {"a.go": source % "n / 2", "a_test.go": tests})
    merged = repo.git("rev-parse", "HEAD^{tree}")
    tests += case % ("Sum", "sum(1)") + case % ("Field", "Cart{}.args")
    repo.commit("Shift (#2)", {"a.go": source % "n >> 1", "a_test.go": tests})
    go, trees = Benchmark.open(repo.path), Trees(base=base, solution=merged, merged=merged)
    mine(go)
    task = benchmark.tasks.get("shop-1").replace(trees=trees)
    later = LaterTests(go, task, CheckSettings.load(go.data))
    [proposal] = later.proposals([go.changes.find("2")], has_reader=False)
    [text] = proposal.files.values()
    assert re.findall(r"func (\w+)", text) == [f"TestSum{proposal.mark}"]


def test_a_change_that_cites_a_task_is_near_it_wherever_it_is(benchmark):
    task, changes = benchmark.tasks.get("shop-1"), benchmark.changes.all()
    citing = [c.replace(origin=c.origin.replace(text="Broken by #1.")) for c in changes]
    assert "shop-4" in [change.id for change in LaterChanges(citing).near(task)]
    newest = task.replace(origin=task.origin.replace(merged_at=changes[0].origin.merged_at))
    assert LaterChanges(citing).near(newest) == []


def test_new_history_makes_a_draft_due_but_an_approved_task_only_on_request(benchmark):
    assert is_due(benchmark)
    approve(benchmark, ["shop-1"])
    assert not is_due(benchmark) and is_due(benchmark, anew="harden")


@pytest.mark.slow
def test_only_cases_that_pass_on_the_base_and_run_the_fix_are_kept(benchmark):
    [task] = harden(benchmark, ["shop-1"]).tasks
    kept = [([case.source.name for case in t.cases], t.is_bonus) for t in task.hardened_tests]
    assert kept == [(["test_zero"], False), (["test_none"], True), (["test_nothing"], False)]
    assert task.state == "draft" and not is_due(benchmark)
    folder = benchmark.home.root
    assert not [*attempt(folder).workspace.rglob("*later*")]
    shutil.rmtree(folder.parent / "trial")
    grade = graded(folder, {SOURCE: FIXED.replace("n // 2", "n // 2 if n else 1")})
    assert (grade.own_verdict, grade.verdict) == ("pass", "fail")


@pytest.mark.slow
def test_a_file_that_runs_the_fix_on_import_is_kept_only_from_a_follow_up(benchmark):
    text = "from shop import price\n\nprice.half(0)\n" + cases(unrelated="len('a') == 1")
    proposals = [
        Proposal("later-commit", name, name, {f"tests/test_{name}.py": text}, is_follow_up=is_close)
        for name, is_close in (("far", False), ("close", True))
    ]
    task = benchmark.tasks.get("shop-1")
    far, close = InProcess(benchmark)(partial(try_near_fix, proposals), task)
    assert far.reason == "Only loading its file is known to run the fix."
    assert close.ids == ["tests/test_close.py::test_unrelated"]
