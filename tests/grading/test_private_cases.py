"""Which cases a rewrite of the fix sets aside. The cases run in this process, which is quick."""

import sys
from types import ModuleType, SimpleNamespace

import pytest

from snowpr.checks import new_case
from snowpr.config import Paths
from snowpr.grading.private_cases import (
    PrivateCaseFinder,
    has_other_cases,
    keeps_its_cases,
    with_whole_tests,
)
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.languages.layout import Layout
from snowpr.records.base import now
from snowpr.records.change import CaseName
from snowpr.records.review import Decision, Description
from snowpr.records.run import CaseResult, Environment, Limits, Run, Selection
from snowpr.records.suite import Case, Cases, Suite
from snowpr.records.task_parts import PrivateUse
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles
from tests.grading.trees import Split

TESTS = "tests/test_price.py"
LAYOUT = Layout(DataFiles(), Paths(), lambda _: "")
OLD = "def _sign(n): return n > 0\ndef _cut(n): return n\ndef half(n): return _cut(n)\n"
FLOOR = OLD.replace("return _cut(n)", "return _floor(n / 2)") + "def _floor(x): return int(x)\n"
CUT = OLD.replace("return n\n", "return n // 2\n")
OLD_TESTS = "import price\nfrom unittest.mock import patch\ndef test_old(): assert price._sign(1)\n"
FAIR = "def test_fair(): assert price.half(4) == 2\n"
CALLS = "def test_it(): assert price._floor(2.5) == 2\n"


class Bench:
    """A task, and a stand-in for its testbed."""

    def __init__(self, folder, fix, tests, old_tests=OLD_TESTS):
        hidden = tests if old_tests != OLD_TESTS else OLD_TESTS + tests
        split = Split(
            folder, "pytest", {"price.py": OLD, TESTS: old_tests}, {"price.py": fix, TESTS: hidden}
        )
        self.store, self.runner, self.runs = split.store, runner_named("pytest", DataFiles()), 0
        whole = Selection(units=(TESTS,))
        before = self.run(split.laid(split.task.trees.base, {TESTS: hidden}), whole)
        new, regression = [], []
        for result in self.run(split.task.trees.merged, whole).results:
            assert result.outcome == "passed"
            case = Case(
                id=result.id, unit=TESTS, source=result.source, unbuilt=bool(before.unbuilt)
            )
            is_old = before.outcome(case.id) == "passed" or case.id == "test_old"
            (regression if is_old else new).append(case)
        suite = Suite(
            environment=Environment(runner="pytest"),
            units=(TESTS,),
            limits=Limits(run=1, step=1),
            cases=Cases(new=new, regression=regression),
        )
        edit = FileEdit(TESTS, old_tests.encode(), hidden.encode(), LAYOUT.language(TESTS))
        self.task, self.runs = split.task.replace(suite=suite, case_edits=case_edits([edit])), 0

    def for_suite(self, environment):
        return self

    def run(self, tree, selection, *_):
        self.runs += 1
        files, scope, results = self.store.tree(tree), {}, []
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "price", ModuleType("price"))
            try:
                exec(files.text("price.py"), vars(sys.modules["price"]))
                exec(files.text(TESTS), scope)
            except Exception as error:
                return Run(selection=selection, unbuilt={TESTS: str(error)})
            for name in (name for name in scope if name.startswith("test_")):
                try:
                    outcome = scope[name]() or "passed"
                except Exception:
                    outcome = "failed"
                source = CaseName(path=TESTS, name=name)
                results.append(CaseResult(id=name, unit=TESTS, source=source, outcome=outcome))
        return Run(selection=selection, results=selection.reported(results))

    def screened(self, **fields):
        task = self.task.replace(**fields)
        private, merged = PrivateCaseFinder(self, task, LAYOUT).find()
        return task.replace(private=private, trees=task.trees.replace(merged=merged))


def details(task):
    return {case.id: case.detail for case in task.private.cases}


@pytest.mark.parametrize(
    ("fix", "tests", "said"),
    [
        (FLOOR, CALLS, "needs the private `_floor`"),
        (FLOOR, "from price import _floor\ndef test_it(): _floor(1)\n", "needs the private `_floor`"),
        (CUT + "def row(): return {'_raw': 1}\n", "def test_it(): price.row()['_raw']\n", "`_raw`"),
        (CUT, "def test_it(): assert price._cut(4) == 2\n", "tests the private `_cut`"),
        (CUT.replace("_cut(n):", "_cut(n, by=2):"), "def test_it(): price._cut(1, by=3)\n", "`_cut`"),
        (FLOOR, "def test_it():\n  with patch('price._sign'): assert price.half(4) == 2\n", "patches"),
        (FLOOR, "def test_it():\n  with patch('price._sign'): pass\n", "patches"),
    ],
)  # fmt: skip
def test_only_the_case_that_needs_a_private_name_goes(tmp_path, fix, tests, said):
    bench = Bench(tmp_path, fix, tests + FAIR)
    task = bench.screened()
    assert list(details(task)) == ["test_it"] and said in details(task)["test_it"]
    # A solution with no private name of the fix passes the rest.
    own = {"price.py": OLD.replace("return _cut(n)", "return n >> 1").encode()}
    run = bench.run(bench.store.with_files(task.trees.merged, own), Selection(units=(TESTS,)))
    assert run.outcome("test_fair") == run.outcome("test_old") == "passed"
    assert with_whole_tests(bench.store, task).trees == bench.task.trees


@pytest.mark.parametrize(
    "case", ["", "def test_set_up(): assert price.half(price._sign(1)) == 0\n"]
)
def test_no_test_runs_for_a_task_without_such_a_name(tmp_path, case):
    bench = Bench(tmp_path, FLOOR, FAIR + case)
    assert (bench.screened().private, bench.runs) == (PrivateUse(), 0)


@pytest.mark.parametrize(
    ("fix", "tests"),
    [
        pytest.param(CUT, "def test_it(): assert price.half(price._cut(0) + 4) == 2\n", id="set-up"),
        pytest.param(FLOOR, "price._floor(1)\n" + CALLS, id="cannot be cut"),
    ],
)  # fmt: skip
def test_what_a_rewrite_does_not_show_stays(tmp_path, fix, tests):
    bench = Bench(tmp_path, fix, FAIR + tests)
    assert bench.screened().private == PrivateUse() and bench.runs


def test_a_case_that_the_rewrite_itself_breaks_stays(tmp_path):
    looked_up = FLOOR.replace("return _floor", "return globals()['_fl' + 'oor']")
    assert list(details(Bench(tmp_path, looked_up, FAIR + CALLS).screened())) == ["test_it"]


def test_a_name_that_must_stay_spares_no_other(tmp_path):
    tests = f"price._LIMIT\n{FAIR}{CALLS}"
    task = Bench(tmp_path, FLOOR + "_LIMIT = 1\n", tests).screened()
    assert (list(details(task)), task.private.names) == (["test_it"], ("_floor",))


def test_an_old_case_may_keep_its_old_patch(tmp_path):
    old = OLD_TESTS + "def signed(): return patch('price._sign')\n"
    case = "def test_%s():\n  with signed(): assert price.half(4) == %d\n"
    hidden = old + case % ("edited", 2) + case % ("added", 2)
    task = Bench(tmp_path, FLOOR, hidden, old + case % ("edited", 4)).screened()
    assert list(details(task)) == ["test_added"]


def test_a_name_that_a_reviewer_asks_for_is_fair(tmp_path):
    bench = Bench(tmp_path, FLOOR, FAIR + CALLS)
    own, template = (Description(text="Add `_floor`.", author=by) for by in ("person", "template"))
    assert not details(bench.screened(description=own))
    assert not details(bench.screened(taken_back=("test_it",)))
    task = bench.screened(description=template)
    assert details(task) and has_other_cases(task.replace(description=own), task)
    assert not has_other_cases(task.replace(description=own.replace(text="Halve.")), task)


def test_with_no_new_case_left_the_check_says_why(tmp_path):
    task = Bench(tmp_path, FLOOR, CALLS).screened()
    task = task.replace(suite=task.suite.replace(cases=Cases(set_aside=task.private.cases)))
    result = new_case.check(SimpleNamespace(task=task))
    assert result.status == "fail" and "test_it. It needs the private `_floor`" in result.detail


def test_an_older_approval_holds_until_a_new_draft(tmp_path):
    task = Split(tmp_path, "pytest", {"price.py": OLD}, {"price.py": CUT}).task
    approval = Decision(action="approve", revision="", reviewer="a", by="person", at=now())
    approved = task.replace(decisions=(approval,))
    assert keeps_its_cases(approved) and not keeps_its_cases(task)
    assert not keeps_its_cases(approved.replace(private=PrivateUse()))
