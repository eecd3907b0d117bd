"""A repository with more than one suite, and its static checks."""

import json
import subprocess

import pytest

from snowpr.benchmark import Benchmark
from snowpr.trials.grade import grade_trial
from snowpr.trials.start import start_trial
from tests import projects
from tests.shop import (
    CHANGE,
    FIX,
    FIXED,
    HALF,
    PYPROJECT,
    SOURCE,
    ask,
    attempt,
    ids,
    make_shop,
    task_of,
)
from tests.support import write

pytestmark = pytest.mark.slow

PRICE, SHOW = "web/price.js", "web/show.js"
HEAD = 'const { test } = require("node:test");\nconst assert = require("node:assert");\n'
OLD = HEAD + 'const price = require("./price");\ntest("doubles", () => { assert.equal(price.double(1), 2); });\n'  # fmt: skip
DOUBLE = "exports.double = (n) => 2 * n;\n"
WEB = {
    "web/package.json": json.dumps({"name": "web", "scripts": {"test": "node --test"}}),
    PRICE: DOUBLE,
    SHOW: "exports.show = (n) => `$${n}`;\n",
    "web/price.test.js": OLD,
    "web/show.test.js": HEAD + 'test("shows", () => { assert.equal(require("./show").show(1), "$1"); });\n',
}  # fmt: skip
HALVES = {PRICE: DOUBLE + "function half(n) { return n / 2; }\nexports.half = half;\n"}


def graded(place, files):
    write(place.workspace, files)
    return grade_trial(place.root)


def test_a_change_across_two_suites_is_graded_by_both(tmp_path):
    projects.need_tool("node-test")
    new = 'test("halves", () => { assert.equal(price.half(4), 2); });\n'
    repo = make_shop(tmp_path, CHANGE | HALVES | {"web/price.test.js": OLD + new}, WEB)
    task = task_of(repo)
    assert task.state == "draft"
    assert sorted(ids(task.cases.new)) == [HALF, "web/price.test.js::test.halves"]
    assert all(suite.canaries for suite in task.suites)
    assert "half(n)" in task.description.text

    place = attempt(repo.path)
    half_done = graded(place, FIX | {PRICE: "exports.half = ("})
    assert (half_done.verdict, half_done.partial_credit) == ("fail", 0.5)
    assert graded(place, HALVES).verdict == "pass"
    told = place.instruction.read_text()
    commands = {"pytest": "pytest", "node-test": "cd web && node --test"}
    for activate, part in zip(("tools", "tools/2"), task.parts, strict=True):
        assert f"`. ../{activate}/activate`" in told
        line = f". ../{activate}/activate && {commands[part.runner]}"
        assert subprocess.run(["sh", "-c", line], cwd=place.workspace).returncode == 0
    assert graded(place, {SHOW: "exports.show = String;\n"}).broken == (
        "web/show.test.js::test.shows",
    )


def test_a_row_in_another_suites_fixture_makes_a_new_case(tmp_path):
    projects.need_tool("node-test")
    rows = 'for (const n of require("./sizes.json")) test(`size ${n}`, () => { assert.equal(require("../price").double(n), Math.abs(2 * n)); });\n'  # fmt: skip
    start = WEB | {"web/test/sizes.test.js": HEAD + rows, "web/test/sizes.json": "[1]\n"}
    web = {PRICE: DOUBLE.replace("2 * n", "Math.abs(2 * n)"), "web/test/sizes.json": "[1, -1]\n"}
    task = task_of(make_shop(tmp_path, CHANGE | web, start))
    assert ids(task.cases.new) == [HALF, "web/test/sizes.test.js::test.size -1"]


def test_a_suite_that_the_change_leaves_alone_runs_for_a_submission_that_does_not(tmp_path):
    projects.need_tool("node-test")
    app = {
        "app/pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["shop"]\n',
        "app/app.py": "from shop.price import TAX\n",
        "app/tests/test_app.py": "import app\ndef test_tax(): assert app.TAX == 1\n",
    }
    taxed = {SOURCE: FIXED + "TAX = 1\n"}
    start = WEB | app | {SOURCE: FIXED.replace("// 2", "") + "TAX = 1\n"}
    repo = make_shop(tmp_path, CHANGE | taxed, start)
    task = task_of(repo)
    assert [suite.environment.folder for suite in task.suites] == ["", "app", "web"]
    place = attempt(repo.path)
    assert graded(place, FIX).broken == ("app/tests/test_app.py::test_tax",)
    assert graded(place, taxed).reason == "All 1 new and 11 regression cases pass."
    assert graded(place, {SHOW: "exports.show = ("}).broken == ("web/show.test.js::test.shows",)


def test_a_project_beyond_the_budget_runs_for_a_submission_that_edits_it(tmp_path):
    projects.need_tool("node-test")
    # Its tests pass only with the config's variable, which a release has to carry.
    show = WEB["web/show.test.js"].replace('"$1"', "process.env.SIGN + 1")
    repo = make_shop(tmp_path, start=WEB | {"web/show.test.js": show})
    config = '[tests]\nregression_seconds = 0\n[[tests.suites]]\npath = "web"\nenv = {SIGN = "$"}'
    write(repo.path, {"snowpr.toml": config})
    assert task_of(repo).unrun_suites == ("node-test in web: It does not fit the budget.",)
    ask(repo.path, "approve", 1)
    ask(repo.path, "release", "create", "v1")
    write(repo.path, {"snowpr.toml": ""})
    place = start_trial(Benchmark.open(repo.path), "shop-1", tmp_path / "trial", "v1").folder

    untouched = graded(place, FIX)
    assert (untouched.verdict, untouched.coverage.suites_left_out) == ("pass", 1)
    kept = graded(place, {SHOW: 'exports.show = (n) => "$" + n;\n'})
    assert (kept.verdict, kept.coverage.suites_left_out) == ("pass", 0)
    broken = graded(place, {SHOW: "exports.show = String;\n"})
    assert (broken.verdict, broken.broken) == ("fail", ("web/show.test.js::test.shows",))
    assert broken.grading_digest == untouched.grading_digest


def test_a_type_check_is_a_regression_case_and_style_is_only_shown(tmp_path):
    tools = '[dependency-groups]\ndev = ["mypy", "ruff"]\n[tool.mypy]\nfiles = ["src"]\n[tool.ruff.lint]\nselect = ["F"]\n'
    repo = make_shop(tmp_path, start={"pyproject.toml": PYPROJECT + tools})
    assert task_of(repo).existing_ids == ["static::mypy"]
    place = attempt(repo.path)
    assert "`mypy" in place.instruction.read_text()
    untidy = graded(place, {SOURCE: "import os\n" + FIXED})
    assert untidy.verdict == "pass"
    assert [(result.name, result.outcome) for result in untidy.style if result.kind == "lint"] == [
        ("ruff check", "failed")
    ]
    mistyped = graded(place, {SOURCE: FIXED + "RATE: int = 'high'\n"})
    assert (mistyped.verdict, mistyped.broken) == ("fail", ("static::mypy",))


def test_typescript_with_no_tests_must_still_compile(tmp_path):
    projects.need_tool("node-test")
    package = {"scripts": {"build": "tsc"}, "devDependencies": {"typescript": "5.6.3"}}
    web = {
        "web/package.json": json.dumps(package),
        "web/tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"]}}',
        "web/rate.ts": "export const rate: number = 1;\n",
    }
    repo = make_shop(tmp_path, CHANGE | {"web/rate.ts": "export const rate: number = 2;\n"}, web)
    assert task_of(repo).existing_ids == ["static::web::tsc"]
    broken = graded(attempt(repo.path), FIX | {"web/rate.ts": "export const rate: number = ;\n"})
    assert (broken.verdict, broken.broken) == ("fail", ("static::web::tsc",))
