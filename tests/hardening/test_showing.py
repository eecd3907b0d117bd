"""Where a task's hardened cases are shown and carried, from records that are made by hand."""

import html
import json

import pytest

import snowpr as api
from snowpr.checks.settings import CheckSettings
from snowpr.cli.views.grade import grade_lines
from snowpr.hardening.rounds import with_hardening
from snowpr.pipeline.results.funnel import funnel
from snowpr.pipeline.run.revalidate import revalidate
from snowpr.records.change import CaseName
from snowpr.records.hardening import HardenedTest, Hardening, StudiedSolution
from snowpr.records.proof import Ground
from snowpr.records.suite import Case
from snowpr.records.trial import Grade, GradedCase
from snowpr.releases.export import export_release
from tests.crew import define, ran
from tests.proofs import GROUNDED, MISS, SOLUTION, prove
from tests.shop import ask, snowpr
from tests.web.conftest import client  # noqa: F401
from tests.web.test_app import OWN

SENTENCE = "Half of an odd price is <i>rounded down."
ODD, OLD, EXTRA = (f"tests/test_{name}.py::test_{name}" for name in ("odd", "old", "extra"))


def hardened_test(task, key, **more):
    path, name = key.split("::")
    fields = {"origin": "solution", "source": "critic", "ground": Ground(source="base")} | more
    return HardenedTest(
        summary=f"SECRET {name}",
        files={path: f"def {name}():\n    assert 'SECRET <b>'\n"},
        cases=(Case(id=key, unit=path, source=CaseName(path=path, name=name)),),
        limits=task.suite.limits,
        **fields,
    )


def harden(task, data):
    ground = Ground(source="description", quote=SENTENCE)
    tests = (
        hardened_test(task, ODD, ground=ground, reader="m-2", catches=("able, trial 2",)),
        hardened_test(task, OLD, origin="later-commit", source="abc123", passing_on_base=(OLD,)),
        hardened_test(task, EXTRA, is_bonus=True),
    )
    record = Hardening(
        trees=task.trees_digest,
        tests=tests,
        refusals=(tests[0].refused("It catches nothing."),),
        against=(StudiedSolution(agent="able", model="claude-x", trial="studied"),),
    )
    return with_hardening(task, record, CheckSettings.load(data))


@pytest.fixture
def benchmark(built):
    """With shop-1, which was released as v1 and then hardened."""
    found = api.Benchmark.open(built)
    api.describe(found, "shop-1", f"Mend `half`. {SENTENCE}")
    api.approve(found, ["shop-1"])
    api.create_release(found, "v1")
    found.tasks.update("shop-1", lambda task: harden(task, found.data))
    return found


def test_show_gives_each_origin_and_ground(benchmark, built):
    prove(benchmark, "shop-1", "argued", failures=(GROUNDED.replace(ground=Ground(source="base")),))
    cases = ask(built, "show", 1)["hardened_cases"]
    assert [(c["id"], c["origin"], c["ground"]["source"], c["is_bonus"]) for c in cases] == [
        (ODD, "solution", "description", False),
        (OLD, "later-commit", "base", False),
        (EXTRA, "solution", "base", True),
    ]
    text = snowpr(built, "show", 1).stdout
    for part in (SENTENCE, "the later commit abc123", "Confirmed by m-2", "Fair. The base behaves"):
        assert part in text
    assert funnel(benchmark).hardened == 1


def test_the_page_shows_them_as_text_and_sets_one_aside(benchmark, client):  # noqa: F811
    def post(action, case, **more):
        form = {"seen": benchmark.tasks.get("shop-1").stamp, "case": case, **more}
        client.post(f"/token/tasks/shop-1/do/{action}", data=form, headers=OWN)
        return [test.ids[0] for test in benchmark.tasks.get("shop-1").hardened_tests]

    page = client.get("/token/tasks/shop-1").text
    for text in ("SECRET <b>", SENTENCE, "It catches nothing."):
        assert html.escape(text) in page
    number = page.partition(f'"><code>{ODD}')[0].rpartition('"')[2]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("snowpr.pipeline.build.background.Checker.start", lambda *_: None)
        assert post("set_aside", number, reason="Too much.") == [OLD, EXTRA]
        assert post("take_back", 0) == [ODD, OLD, EXTRA]


def test_the_text_checks_know_them(benchmark):
    def checks(text, **more):
        return api.describe(benchmark, "shop-1", text, **more).checks

    assert not any("grounds" in warning for warning in checks(SENTENCE).warnings)
    assert any(ODD in warning for warning in checks("Mend `half`.", variant="brief").warnings)
    assert checks("Mend `half`.").failures == ["states-wording"]
    assert checks(f"{SENTENCE} See test_extra.").failures == ["no-leak"]


def test_a_grade_reads_with_both_verdicts():
    case = GradedCase(id=ODD, kind="hardened", outcome="failed")
    fields = {"task": "t", "reason": "", "grading_digest": "", "verdict": "fail"}
    bonus = case.replace(id=EXTRA, outcome="passed")
    text = "\n".join(
        grade_lines("f", Grade(own_verdict="pass", cases=[case], bonus=[bonus], **fields))
    )
    for part in ("own cases alone: pass", "Hardened cases: 0 of 1", ODD, "not graded: 1 of 1"):
        assert part in text


def test_a_release_and_its_exports_carry_them_but_no_agent_sees_them(benchmark, tmp_path):
    studied = MISS.replace(folder="studied", passes_own_cases=True)
    prove(benchmark, "shop-1", "solved", attempts=(SOLUTION, studied))
    api.approve(benchmark, ["shop-1"])
    manifest = api.create_release(benchmark, "v2")
    assert manifest.changes.repaired == manifest.changes.hardened == ("shop-1",)
    assert manifest.datasheet.hardness.model_dump() == {
        "blind": {"trials": 2, "passed": 1, "passed_own_cases": 2},
        "fresh": {"trials": 1, "passed": 1, "passed_own_cases": 1},
        "hardened_tasks": 1,
        "by_origin": {"later-commit": 1, "solution": 1},
        "bonus_cases": 1,
        "against": {"able (claude-x)": 1},
        "vendors": ("claude",),
    }
    assert "several vendors" in benchmark.home.release("v2").datasheet.read_text()

    export_release(benchmark, "v2", "swebench", tmp_path / "out.jsonl")
    instance = json.loads((tmp_path / "out.jsonl").read_text())
    assert ODD in instance["FAIL_TO_PASS"] and OLD in instance["PASS_TO_PASS"]
    assert instance["test_patch"].count("SECRET") == 2 and "test_extra" not in str(instance)

    export_release(benchmark, "v2", "harbor", out := tmp_path / "harbor")
    files = (path for path in out.rglob("*") if path.is_file() and path.suffix != ".whl")
    holders = [path for path in files if b"test_odd" in path.read_bytes()]
    assert holders == [out / "shop-1/tests/release/tasks/shop-1.json"]


@pytest.mark.slow
def test_revalidation_and_sql_take_them_in(benchmark, built):
    def rot(task):
        odd, *others = task.hardening.tests
        broken = odd.replace(files={"tests/test_odd.py": "def test_odd():\n    assert False\n"})
        record = task.hardening.replace(tests=(broken, *others))
        return with_hardening(task, record, CheckSettings.load(benchmark.data))

    define(built)
    ran(built, "reference", drafts=True)
    rows = ask(built, "sql", "select verdict, own_verdict, trial from trials")
    assert rows == [{"verdict": "pass", "own_verdict": "pass", "trial": 1}]
    benchmark.tasks.update("shop-1", rot)
    api.approve(benchmark, ["shop-1"])
    api.create_release(benchmark, "v2")
    [health] = revalidate(benchmark, "v2", repeats=2).tasks
    assert health.faults[-1].endswith(f"relied on: {ODD} (fails-with-fix).")
