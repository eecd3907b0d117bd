from textwrap import dedent

import pytest

from snowpr.config import Paths
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.languages.layout import Layout
from snowpr.storage.data import DataFiles

CASE = "def test_a():\n    assert f('x', [1, 2]) == (3, 4)\n"


def edits(old, new, project=None):
    layout = Layout(DataFiles(), Paths(), lambda path: (project or {}).get(path, ""))
    old, new = (files if isinstance(files, dict) else {"t.py": files} for files in (old, new))
    found = case_edits(
        [
            FileEdit(
                path,
                dedent(old.get(path, "")).encode(),
                dedent(new.get(path, "")).encode(),
                layout.language(path),
            )
            for path in {**old, **new}
        ]
    )
    return [case.name for case in found.added], [case.name for case in found.changed], found.data


@pytest.mark.parametrize(
    ("new", "added"),
    [
        ("async def test_b(): pass", "test_b"),
        ("class TestB:\n  class TestC:\n    def test_d(self): pass", "TestB.TestC.test_d"),
        ("class Sums(unittest.TestCase):\n  def testB(self): pass", "Sums.testB"),
        ("if X:\n  @mark.slow\n  def test_b(): pass", "test_b"),
        ("class TestSqlite(BaseTests):\n  url = 'x'", "TestSqlite"),
        (CASE.replace("test_a", "test_copy"), "test_copy"),
    ],
)
def test_added(new, added):
    assert edits(CASE, CASE + new) == ([added], [], ())


@pytest.mark.parametrize(
    "new",
    [
        CASE + "# def test_b(): pass\n",
        CASE + "TEXT = '''\ndef test_b(): pass\n'''\n",
        CASE + "@pytest.fixture\ndef test_client(): pass\n",
        CASE + "class Helper:\n  def test_connection(self): pass\n",
        CASE + "def helper():\n  def test_inner(): pass\n",
        CASE.replace("test_a", "test_renamed"),
        "class TestA:\n  def test_a(self):\n    assert f('x', [1, 2]) == (3, 4)\n",
        'def test_a():\n  """Doc."""\n  # why\n  assert (f(\n "x",\n [1,\n 2,],\n) == (3, 4))\n',
        {"moved/t.py": CASE},
    ],
)
def test_neither_added_nor_changed(new):
    assert edits(CASE, new) == ([], [], ())


@pytest.mark.parametrize(
    ("old", "before", "after"),
    [
        (CASE, "'x'", "'y'"),
        (CASE, "'x'", "b'x'"),
        (CASE, "==", "!="),
        ("def test_a():\n  assert (a + b) * c", "(a + b) * c", "a + b * c"),
        ("def test_a():\n  if a:\n    b()\n    c()", "    c()", "  c()"),
        ("def test_a():\n  assert f'{a}'", "{a}", "{b}"),
        ("@mark.parametrize('n', [1])\ndef test_a(n): pass", "[1]", "[1, 2]"),
        ("R = [1]\nS = R\n@p('n', S)\ndef test_a(n): pass\ndef test_b(): 1", "[1]", "[1, 2]"),
        ("@fixture(params=[1])\ndef n(): pass\ndef test_a(n): pass", "[1]", "[1, 2]"),
        ("pytestmark = p('n', [1])\ndef test_a(n): pass", "[1]", "[1, 2]"),
    ],
)
def test_changed(old, before, after):
    assert edits(old, old.replace(before, after)) == ([], ["test_a"], ())


def test_a_case_that_moved_and_changed_is_changed():
    assert edits(CASE, {"u.py": CASE.replace("3", "5")}) == ([], ["test_a"], ())


def test_data():
    assert edits({"rows.sql": "1\n"}, {"rows.sql": "1\n2\n"})[2] == ("rows.sql",)
    assert edits({"rows.py": "R = [1]"}, {"rows.py": "R = [1, 2]"})[2] == ("rows.py",)
    assert edits({"rows.sql": "1\n"}, {"moved.sql": "1\n"})[2] == ()
    assert edits({"help.py": "def f(): a()"}, {"help.py": "def f(): b()"})[2] == ()


def test_a_projects_own_names():
    project = {"pytest.ini": "[pytest]\npython_functions = check_"}
    assert edits("", "def check_a(): pass", project)[0] == ["check_a"]
    assert edits("", "def check_a(): pass")[0] == []
