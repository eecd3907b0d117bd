"""Case ids that production code or the run makes."""

import pytest

from snowpr.benchmark import Benchmark
from snowpr.pipeline.build import build
from snowpr.trials.grade import grade_trial
from snowpr.trials.start import start_trial
from tests import projects
from tests.shop import OLD_CASES, PRICE, SOURCE, TESTS, attempt, ids, make_shop, task_of
from tests.support import write

pytestmark = pytest.mark.slow

RULES = """
import os, sys, tempfile

@pytest.mark.parametrize("rule", price.RULES)
def test_rule(rule):
    assert rule(4)

@pytest.mark.parametrize("name", price.FORMATS)
def test_format(name):
    assert name
"""
NEW = """
@pytest.mark.parametrize("rule", price.RULES[:1])
def test_odd(rule):
    assert not all(each(3) for each in price.RULES)
"""
PATHS = """
@pytest.mark.parametrize("path", [sys.executable, tempfile.gettempdir(), pytest.__file__])
def test_path(path):
    assert len(price.RULES) > 0 and os.path.exists(path)
"""


def price(formats="csv tsv", **rules):
    functions = "".join(f"def {name}(n): return {body}\n" for name, body in rules.items())
    return {
        SOURCE: f"{PRICE}{functions}RULES = [{', '.join(rules)}]\nFORMATS = {formats.split()}\n"
    }


def verdict_of(place, files):
    write(place.workspace, files)
    return grade_trial(place.root).verdict


def test_a_solution_is_free_to_name_what_only_ids_show(tmp_path):
    start = price(_is_big="n > 2") | {TESTS: OLD_CASES + RULES}
    change = price(_is_big="n > 2", is_even="n % 2 == 0") | {TESTS: OLD_CASES + RULES + NEW + PATHS}
    repo = make_shop(tmp_path, change, start)
    task = task_of(repo)
    assert (task.state, ids(task.cases.new)) == ("draft", [f"{TESTS}::test_odd[_is_big]"])
    assert not [case.id for case in task.cases.graded if str(tmp_path.parent) in case.id]
    assert sum("test_path[<" in case.id for case in task.cases.regression) == 3
    place, even = attempt(repo.path), "n % 2 == 0"
    solutions = {
        "other names": price(large="n > 2", halves=even),
        "one rule for both": price(_fits=f"n > 2 and {even}"),
        "a rule that an existing test refuses": price(_is_big="n > 2", a=even, b="n > 9"),
        "a public format dropped": price("csv", _is_big="n > 2", is_even=even),
    }
    assert {name: verdict_of(place, files) for name, files in solutions.items()} == {
        "other names": "pass",
        "one rule for both": "pass",
        "a rule that an existing test refuses": "fail",
        "a public format dropped": "fail",
    }


def test_a_variant_that_the_change_asks_for_by_name_has_no_stand_in(tmp_path):
    repo = make_shop(
        tmp_path, {"README.md": ""}, price(_is_big="n > 2") | {TESTS: OLD_CASES + RULES}
    )
    tests = OLD_CASES + RULES.replace("assert name", "assert name.islower()")
    repo.commit("Export yaml (#2)", price("csv tsv yaml", _is_big="n > 2") | {TESTS: tests})
    task = task_of(repo)
    assert (task.state, ids(task.cases.new)) == ("draft", [f"{TESTS}::test_format[yaml]"])
    place = start_trial(Benchmark.open(repo.path), task.id, tmp_path / "trial").folder
    verdicts = [verdict_of(place, price(f"csv tsv {x}", _is_big="n > 2")) for x in ("yml", "yaml")]
    assert verdicts == ["fail", "pass"]


def test_subtests_are_matched_as_a_family_too(repo):
    projects.need_tool("go")

    def rules(**named):
        rows = "".join(f'"{name}": func(n int) bool {{ return {x} }},' for name, x in named.items())
        return {"rules.go": f"package shop\nvar Rules = map[string]func(int) bool{{{rows}}}\n"}

    old = 'package shop\nimport ("fmt"; "testing")\n'
    old += "func TestMany(t *testing.T) { for n := 0; n < 10; n++ { t.Run(fmt.Sprint(n), func(*testing.T) {}) } }\n"
    old += "func TestRules(t *testing.T) { for name, rule := range Rules { t.Run(name, func(t *testing.T) { if !rule(4) { t.Fail() } }) } }\n"
    new = "func TestOdd(t *testing.T) { for _, rule := range Rules { if !rule(3) { return } }; t.Fail() }\n"
    repo.commit("Start", rules(big="n > 2") | {"go.mod": "module shop\n\ngo 1.20\n", "rules_test.go": old})  # fmt: skip
    repo.commit("Refuse odd sizes (#1)", rules(big="n > 2", even="n%2 == 0") | {"rules_test.go": old + new})  # fmt: skip
    [task] = build(Benchmark.open(repo.path), repeats=2, audit=False).tasks
    assert (task.state, ids(task.cases.new)) == ("draft", [".::TestOdd"])
    place = attempt(repo.path)
    assert verdict_of(place, rules(large="n > 2 && n%2 == 0")) == "pass"
    assert verdict_of(place, rules(big="n > 2", huge="n > 9")) == "fail"
