"""`snowpr harden` from end to end, with real agents in the sandbox and a scripted second reader."""

import json
import shlex
import shutil

import pytest

from snowpr import Benchmark, approve, describe, set_aside
from snowpr.checks.settings import CheckSettings
from snowpr.hardening.rounds import with_hardening
from tests.crew import define, sh
from tests.llm.server import Scripted, by_text
from tests.shop import SOURCE, ask, graded, snowpr

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hardened")]

SENTENCE = "`half` should give half of a price, rounded down."
ODD, TEXT, NONE = (f"tests/test_{name}.py::test_{name}" for name in ("odd", "text", "none"))
# It rounds up, and it breaks `double` for text. But unlike the real fix, it lets `None` through.
SLOPPY = """\
def double(n):
    return int(n) * 2


def half(n):
    return n and -(-n // 2)
"""
BY_SENTENCE = {"ground": "description", "quote": SENTENCE}
TESTS = {
    "odd": ("price.half(5) == 2", BY_SENTENCE),
    "text": ("price.double('3') == '33'", {"ground": "base"}),
    "none": ("price.half(None) is None", {"ground": "base"}),
    "idle": ("price.half(8) == 4", BY_SENTENCE),
    "new": ("price.half(7) == 3", {"ground": "base"}),
    "invented": ("price.half(9) == 4", {"ground": "description", "quote": "Odd prices go down."}),
    "form": ("'//' in open(price.__file__).read().replace('-n //', '')", BY_SENTENCE),
}


def writing(path, text):
    return f"printf %s {shlex.quote(text)} >{path}"


def hardener():
    """It proves that its tools tell the versions apart, and then leaves the tests above."""
    tests = (
        writing(
            f"tests/test_{name}.py",
            f"from shop import price\n\n\ndef test_{name}():\n    assert {claim}\n",
        )
        for name, (claim, _) in TESTS.items()
    )
    listed = [
        {"files": [f"tests/test_{name}.py"], "summary": name, **ground}
        for name, (_, ground) in TESTS.items()
    ]
    listed.append({"files": [], "summary": "odd entry", "ground": "a hunch"})
    steps = [
        "set -e; . ../tools/activate",
        *tests,
        "sh snowpr-hardening/with.sh solution-1 pytest -q tests/test_odd.py | grep '1 failed'",
        "pytest -q tests/test_odd.py",
        writing("snowpr-hardening/tests.json", json.dumps(listed)),
    ]
    return {"command": ["sh", "-c", "\n".join(steps)]}


READINGS = {
    "test_form": {"reasoning": "It reads the source.", "finding": "none"},
    "test_odd": {"reasoning": "Stated.", "finding": "description", "quote": SENTENCE},
    "": {"reasoning": "It worked before.", "finding": "base"},
}


@pytest.fixture(scope="module")
def _hardened(_built_once, tmp_path_factory):
    folder = shutil.copytree(_built_once, tmp_path_factory.mktemp("hard") / "shop", symlinks=True)
    describe(Benchmark.open(folder), "shop-1", SENTENCE)
    approve(Benchmark.open(folder), ["shop-1"])
    with Scripted() as server:
        server.script(by_text(READINGS))
        settings = f"""
            llm.verifier = {{ url = "{server.url}", model = "m" }}
            prove = {{ agents = ["sloppy"], trials = 1 }}
            harden = {{ agent = "critic", rounds = 1 }}
        """
        define(folder, settings, sloppy=sh(writing(SOURCE, SLOPPY)), critic=hardener())
        [task] = ask(folder, "harden")
        asked = len(server.requests)
        assert ask(folder, "harden") == [task] and len(server.requests) == asked == 4
    (folder / "snowpr.toml").unlink()
    return folder


@pytest.fixture
def hardened(_hardened, tmp_path):
    return shutil.copytree(_hardened, tmp_path / "shop", symlinks=True)


def stored(folder):
    return Benchmark.open(folder).tasks.get("shop-1")


def test_only_tests_that_catch_a_defect_and_have_a_ground_are_kept(hardened):
    task = stored(hardened)
    kept = [(test.ids, test.ground.source, test.is_bonus) for test in task.hardened_tests]
    assert kept == [([ODD], "description", False), ([TEXT], "base", False), ([NONE], "base", True)]
    assert {(test.reader, test.catches) for test in task.hardened_tests[:2]} == {
        ("m", ("sloppy, trial 1",))
    }
    reasons = {refusal.summary: refusal.reason for refusal in task.hardening.refusals}
    assert reasons.keys() == {"idle", "new", "invented", "form", "Entry 8"}
    assert "catches nothing" in reasons["idle"] and "fails on the base" in reasons["new"]
    assert "cannot be found" in reasons["invented"] and "reads the source" in reasons["form"]
    assert "It catches nothing" in snowpr(hardened, "show", "shop-1").stdout
    assert task.state == "draft" and [solution.agent for solution in task.hardening.against] == [
        "sloppy"
    ]
    assert (task.proof.status, task.proof.trials, task.proof.passed) == ("argued", 1, 0)


def test_a_grade_gives_both_verdicts_and_the_bonus(hardened):
    grade = graded(hardened, {SOURCE: SLOPPY})
    assert (grade.verdict, grade.own_verdict, grade.partial_credit) == ("fail", "pass", 1 / 3)
    assert "2 of 2 hardened cases" in grade.reason
    assert [(case.id, case.outcome) for case in grade.bonus] == [(NONE, "passed")]
    [result] = ask(hardened, "run", "--agent", "reference", "--drafts", "--trials", 1)
    assert result["verdict"] == "pass"


def test_hardened_tests_are_tried_again_on_other_trees_and_can_be_set_aside(hardened):
    benchmark = Benchmark.open(hardened)
    outdated = stored(hardened).hardening.replace(trees="others")
    settings = CheckSettings.load(benchmark.data)
    benchmark.tasks.update("shop-1", lambda task: with_hardening(task, outdated, settings))
    assert "hardening-outdated" in ask(hardened, "show", "shop-1")["caveats"]
    snowpr(hardened, "harden")
    assert [test.ids for test in stored(hardened).hardened_tests] == [[ODD], [TEXT], [NONE]]
    task = set_aside(benchmark, "shop-1", [ODD, TEXT, NONE], "Nobody relies on it.")
    assert task.hardened_tests == [] and task.revision == task.own_revision
