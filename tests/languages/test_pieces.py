"""Taking a fix apart, and mutating it, in every language."""

import re
import shutil
import subprocess
import sys

import pytest

from snowpr.auditing.mutants import mutants
from snowpr.languages import FileEdit
from snowpr.languages.pieces import code_edits, pieces, without_pieces
from tests.languages.samples import FIXES, LANGUAGES
from tests.support import need, write

RUN = {
    ".py": [sys.executable, "shop.py"],
    ".java": ["java", "shop.java"],
    ".go": ["go", "run", "shop.go"],
    ".cc": ["sh", "-c", "g++ shop.cc -o shop && ./shop"],
    ".js": ["node", "shop.js"],
    ".rs": ["sh", "-c", "rustc shop.rs && ./shop"],
}
TOOLS = {".cc": "g++", ".rs": "rustc"}


def edits_of(suffix, old, new):
    return code_edits([FileEdit(f"shop{suffix}", old.encode(), new.encode(), LANGUAGES[suffix])])


def named(found):
    return {
        piece.function.name.rpartition(".")[2] if piece.function else "rest": piece
        for piece in found
    }


@pytest.mark.parametrize("suffix", FIXES)
def test_a_fix_has_a_piece_for_each_function_and_one_for_the_rest(suffix):
    found = named(pieces(edits_of(suffix, *FIXES[suffix][:2])))
    assert set(found) == {"price", "splitEvenly", "rest"}
    assert next(iter(found)) == "splitEvenly"
    assert (found["price"].lines, found["rest"].lines) == (2, 2)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", FIXES)
def test_what_is_undone_or_mutated_still_builds_with_the_real_tool(suffix, tmp_path):
    need(shutil.which(tool := TOOLS.get(suffix, RUN[suffix][0])), f"needs {tool}")
    edits = edits_of(suffix, *FIXES[suffix][:2])

    def output(files):
        write(tmp_path, files)
        done = subprocess.run(RUN[suffix], cwd=tmp_path, capture_output=True, text=True)
        return done.stdout.split()

    found = named(pieces(edits))
    assert output({edits[0].path: edits[0].new.source}) == ["6", "4"]
    assert {name: output(without_pieces([piece])) for name, piece in found.items()} == {
        "price": ["2", "4"],
        "rest": ["4", "4"],
        "splitEvenly": ["6"],
    }
    changed = mutants(edits, "", re.compile("raise|throw|panic"))[:3]
    assert [altered.does for altered in changed] == [
        "a condition flipped",
        "a statement dropped",
        "a message reworded",
    ]
    assert [output(altered.files)[:1] for altered in changed] == [["6"]] * 3
    assert output(changed[0].files) == ["6"]
    assert b'"other other other"' in changed[2].files[edits[0].path]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "def f(a):\n    return a\n",
            'def f(a: int) -> int:\n    """Doc."""\n    # Why.\n    return a\n',
        ),
        (
            "def f():\n    x = g(1, 2)\n",
            "def f():\n    x = g(\n        1,\n        2,\n    )\n",
        ),
        ("def f():\n    x = 1\n", "def f():\n    x: int = 1\n"),
        (
            "def f(a):\n    return a\n",
            "@overload\ndef f(a: int): ...\ndef f(a: A):\n    return a\n",
        ),
        ("X = 1\n", "import os\nif TYPE_CHECKING:\n    import re\nX: int = 1\n"),
        ("def f():\n    return 1\ndef g():\n    return 2\n", "def g():\n    return 2\n"),
        ("def f():\n    return 1\n", "class A:\n    def f():\n        return 1\n"),
    ],
    ids=["docs", "layout", "annotation", "overload", "imports", "deleted", "moved"],
)
def test_what_is_no_piece(old, new):
    assert pieces(edits_of(".py", old, new)) == []


def test_a_signature_is_kept_unless_it_is_all_that_changed():
    old = "def f(a):\n    return a\ndef g(n=1):\n    return n\n"
    new = "def f(a, b):\n    return a + b\ndef g(n=2):\n    return n\n"
    restored = without_pieces(pieces(edits_of(".py", old, new)))["shop.py"].decode()
    assert restored == old.replace("f(a)", "f(a, b)")


def test_a_rewording_spares_what_is_filled_in_and_what_the_description_states():
    new = 'def f(n):\n    raise ValueError(f"no free_room for {n.size} big things, %s\\n")\n'
    [mutant] = mutants(edits_of(".py", "", new), "Say no free_room.", re.compile("raise"))[1:]
    assert b'f"no free_room other {n.size} other other, %s\\n"' in mutant.files["shop.py"]
