"""A small Python project with ten passing cases, and ways to get tasks from it."""

import json
import sys

from snowpr.benchmark import Benchmark
from snowpr.pipeline.build import build
from snowpr.trials.grade import grade_trial
from snowpr.trials.start import start_trial
from tests.forking import run_forked
from tests.support import Repo, write

PYPROJECT = '[project]\nname = "shop"\nversion = "1.2"\n'
OLD_CASES = """\
import pytest

from shop import price


@pytest.mark.parametrize("n", range(10))
def test_double(n):
    assert price.double(n) == n + n
"""
PRICE = "def double(n):\n    return n * 2\n\n\ndef half(n):\n    return n\n"
FIXED = PRICE.replace("return n\n", "return n // 2\n")
NEW_CASE = "\n\ndef test_half():\n    assert price.half(4) == 2\n"
START = {
    "pyproject.toml": PYPROJECT,
    ".gitignore": "*.log\n",
    "src/shop/__init__.py": "",
    "src/shop/price.py": PRICE,
    "tests/test_price.py": OLD_CASES,
}
FIX = {"src/shop/price.py": FIXED}
CHANGE = {**FIX, "tests/test_price.py": OLD_CASES + NEW_CASE}
SOURCE, TESTS = "src/shop/price.py", "tests/test_price.py"
HALF = "tests/test_price.py::test_half"


def with_cases(text):
    """The usual change, with more cases."""
    return {**FIX, "tests/test_price.py": OLD_CASES + NEW_CASE + "\n\n" + text}


def make_shop(folder, change=CHANGE, start=None):
    repo = Repo(folder / "shop")
    files = {name: text for name, text in {**START, **(start or {})}.items() if text is not None}
    repo.commit("Start", files)
    repo.pr("Halve prices (#1)", change)
    return repo


def add_change(repo, name, number, files=None):
    """A function `name`, with the case `test_name`."""
    own = {
        f"src/shop/{name}.py": f"def {name}(n):\n    return n + {number}\n",
        f"tests/test_{name}.py": f"from shop.{name} import {name}\n\n\ndef test_{name}():\n    assert {name}(0) == {number}\n",
    }
    repo.commit(f"Add {name} (#{number})", own | (files or {}))


def share(repo, folder):
    """Lets the project's tests use a folder outside their sandbox."""
    folder.mkdir(exist_ok=True)
    (repo.path / "snowpr.toml").write_text(f'sandbox.writable = ["{folder}"]')
    return repo


def task_of(repo, repeats=2):
    [task] = build(Benchmark.open(repo.path), repeats=repeats, audit=False).tasks
    return task


def attempt(folder, files=None):
    place = start_trial(Benchmark.open(folder), "shop-1", folder.parent / "trial").folder
    write(place.workspace, files or {})
    return place


def graded(folder, files=None, timeout=None):
    return grade_trial(attempt(folder, files).root, timeout)


def ids(cases):
    return [case.id for case in cases]


def aside(task):
    return {case.id.partition("::")[2] or case.id: case.reason for case in task.cases.set_aside}


def statuses(task):
    return {name: result.status for name, result in task.checks.results.items()}


SNOWPR = [sys.executable, "-m", "snowpr"]


def snowpr(folder, *arguments, code=0, **options):
    done = run_forked([*map(str, arguments)], folder, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stdout + done.stderr
    return done


def ask(folder, *arguments, code=0):
    return json.loads(snowpr(folder, *arguments, "--json", code=code).stdout)
