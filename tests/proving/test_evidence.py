"""What blind trials and a model's readings amount to. No test is run here."""

import pytest

from snowpr import Benchmark, describe
from snowpr.benchmark.trials import StoredTrial
from snowpr.errors import NoAnswer
from snowpr.pipeline.execution.models import open_models
from snowpr.progress import SILENT
from snowpr.proving import grounds, repair
from snowpr.proving.evidence import proof_from
from snowpr.records.proof import Repair
from snowpr.records.review import Description, SetAside, Variant
from snowpr.records.trial import Grade, GradedCase
from snowpr.records.work import AgentWork
from snowpr.storage import TrialFolder
from tests.llm.server import text_of
from tests.shop import HALF, SOURCE, TESTS

OLD = f"{TESTS}::test_double[3]"
SENTENCE = "`half` should give half of a price, rounded down."


@pytest.fixture
def task(built):
    return describe(Benchmark.open(built), "shop-1", f"Halve prices.\n\n{SENTENCE}")


@pytest.fixture
def trial(task, tmp_path):
    def make(failed=None, verdict=None, outcome="failed", submission="edited", **grade):
        folder = TrialFolder(tmp_path)
        folder.diff.write_text("+mine")
        work = AgentWork(
            **dict.fromkeys(("agent", "definition", "harness", "description"), "a"),
            number=1,
            base="base",
            submission=submission,
            timeout=1,
        )
        cases = [
            GradedCase(id=case, kind="new", outcome=outcome, message=message)
            for case, message in (failed or {}).items()
        ]
        verdict = verdict or ("fail" if failed else "pass")
        grade = Grade(
            task=task.id, verdict=verdict, reason="Why.", cases=cases, grading_digest="", **grade
        )
        return StoredTrial(folder, None, work, grade)

    return make


@pytest.fixture
def explain(built, task, server):
    server.config(built, "prover", more="retries = 1")
    benchmark = Benchmark.open(built)

    def call(proof, *answers):
        usual = {"failure": 1, "reasoning": "Thus."}
        server.script(*({"readings": [usual | answer]} for answer in answers))
        with open_models(benchmark, SILENT) as models:
            return grounds.explain(benchmark, models.of("prover"), task, proof)

    return call


def test_only_a_pass_of_its_own_solves_a_task(task, trial):
    proof = proof_from(task, [trial({HALF: "no"}), trial(), trial(verdict="error")])
    assert (proof.status, proof.trials, proof.passed, len(proof.errors)) == ("solved", 2, 1, 1)
    assert [solution.diff for solution in proof.solutions] == ["+mine"]
    for other in (trial(is_copy=True), trial(flags=("It cheats.",)), trial(verdict="error")):
        assert proof_from(task, [other]).status == "unknown"


def test_a_case_is_flagged_only_if_every_solver_fails_it_alike(task, trial):
    def flagged(*trials):
        return [failure.cases for failure in proof_from(task, trials).flagged]

    first, second = (trial({HALF: f"<Price at 0x{n}f> in /tmp/{n}/a.py:{n} != 2"}) for n in (1, 7))
    idle = trial({HALF: "4 != 2"}, submission="base")
    assert flagged(first, second, idle, trial(verdict="error")) == [(HALF,)]
    assert flagged(first, trial({HALF: "3 != 2"})) == flagged(first, trial()) == flagged(idle) == []


def test_an_existing_test_is_its_own_ground(task, trial):
    proof = proof_from(task, [trial({OLD: "6 != 7"})])
    assert (proof.status, proof.flagged, grounds.to_explain(proof)) == ("argued", [], [])
    # Here the hidden file could not be imported, which the old cases say nothing about.
    unbuilt = trial(dict.fromkeys((HALF, OLD), "ImportError"), outcome="missing")
    [failure] = proof_from(task, [unbuilt]).failures
    assert (failure.cases, failure.ground) == ((HALF, OLD), None)


@pytest.mark.parametrize(
    "reading",
    [
        {"finding": "description", "quote": "half should give half of a\nprice, rounded down."},
        {"finding": "workspace", "path": f"./{SOURCE}", "quote": "def double(n): return n * 2"},
    ],
)
def test_a_true_quote_argues_a_task(task, trial, explain, reading, server):
    explained = explain(proof_from(task, [trial({HALF: "2.5 != 2"})]), reading)
    assert (explained.proof.status, explained.repairs) == ("argued", ())
    assert explained.proof.failures[0].ground.quote == reading["quote"]
    assert "2.5 != 2" in text_of(server.requests[0])


@pytest.mark.parametrize(
    ("reading", "fault"),
    [
        ({"finding": "description", "quote": "Prices are always whole."}, "not in the description"),
        ({"finding": "description", "quote": "half"}, "Quote a whole sentence"),
        ({"finding": "workspace", "path": SOURCE, "quote": "half(n): return n // 2"}, "not in src"),
        ({"finding": "workspace", "path": TESTS, "quote": "price.half(4) == 2"}, "not in tests"),
        ({"finding": "workspace", "path": "gone.py", "quote": SENTENCE}, "has no file"),
        ({"finding": "state", "requirement": "Make test_half pass."}, "fails a check"),
        ({"finding": "state"}, "Give a `requirement`"),
        ({"finding": "set-aside", "cases": [OLD]}, "has no case"),
        ({"finding": "set-aside", "failure": 2}, "one reading for each"),
    ],
)
def test_a_reading_that_does_not_hold_counts_for_nothing(task, trial, explain, reading, fault):
    with pytest.raises(NoAnswer, match=fault):
        explain(proof_from(task, [trial({HALF: "no"})]), reading)


def test_a_lucky_pass_does_not_clear_an_unfair_case(task, trial, explain):
    trials = [trial({HALF: "no"})]
    stated = {"finding": "state", "requirement": "Half of an odd\nprice is whole."}
    explained = explain(proof_from(task, trials), {"finding": "state"}, stated)
    assert explained.repairs[0].text == "Half of an odd price is whole."
    more = [*trials, trial(), trial({HALF: "otherwise"})]
    assert proof_from(task.replace(proved=explained.proof), more).status == "unfair"


def test_a_repaired_task_stays_unfair_until_a_fresh_trial_has_a_verdict(task, trial):
    proof = proof_from(task, [trial({HALF: "no"})]).replace(status="unfair")
    for text in ("One.", "Two."):
        stated = [Repair(action="state", cases=(HALF,), text=text)]
        assert repair.obstacle(task, proof, stated, 2) is None
        task = repair.repaired(task, proof, stated, "m")
        proof = task.proof
    assert task.description.text.endswith(
        f"{SENTENCE}\n\n## Further requirements\n\n- One.\n- Two.\n"
    )
    assert "limit of 2 repairs" in repair.obstacle(task, proof, stated, 2)
    assert task.is_unfair and proof_from(task, [trial(verdict="error")]).status == "unfair"
    fresh = proof_from(task, [trial()])
    assert (fresh.status, fresh.rounds, len(fresh.repairs)) == ("solved", 2, 2)


def test_some_cases_cannot_be_set_aside(task, trial):
    def obstacle(case, earlier=()):
        aside = (Repair(action="set-aside", cases=(case,), text="Why."),)
        proof = proof_from(task, [trial()]).replace(repairs=aside if earlier else ())
        return repair.obstacle(task, proof, aside, 2)

    assert obstacle(OLD) is None
    assert "leave no new case" in obstacle(HALF)
    assert "no test case" in obstacle("a fact")
    assert "taken back" in obstacle(OLD, earlier=True)


def test_a_revision_that_was_unfair_is_remembered_once_it_is_mended(task, trial):
    unfair = proof_from(task, [trial({HALF: "no"})]).replace(status="unfair")
    mended = task.replace(proved=unfair, description=task.description.replace(text="Mended."))
    for _ in range(2):
        mended = mended.replace(proved=proof_from(mended, [trial()]))
        assert (mended.proof.status, mended.proof.unfair_revisions) == ("solved", (task.revision,))


def test_only_an_edit_to_its_description_or_its_case_mends_an_unfair_task(task, trial, explain):
    proof = explain(proof_from(task, [trial({HALF: "no"})]), {"finding": "set-aside"}).proof
    task = task.replace(proved=proof)
    assert proof_from(task, [trial(verdict="error")]).status == "unfair"
    cases = task.cases.replace(regression=task.cases.regression[1:])
    narrowed = task.replace(suite=task.suite.replace(cases=cases))
    assert narrowed.is_unfair and proof_from(narrowed, [trial()]).status == "unfair"
    assert not narrowed.replace(withheld=(SetAside(id=HALF, reason="reviewer"),)).is_unfair
    assert not task.replace(description=Description(text="Other.")).is_unfair


def test_a_solution_that_does_not_build_argues_nothing(task, trial, explain):
    proof = proof_from(task, [trial({HALF: "SyntaxError"}, outcome="missing")])
    assert explain(proof, {"finding": "description", "quote": SENTENCE}).proof.status == "unknown"


def test_a_requirement_is_stated_in_every_variant(task, trial):
    task = task.replace(variants={"brief": Variant(description=Description(text="Halve."))})
    stated = [Repair(action="state", cases=(HALF,), text="Round down.")]
    task = repair.repaired(task, proof_from(task, [trial()]), stated, "m")
    brief = task.variants["brief"].description
    assert brief.text.endswith("- Round down.\n")
    assert brief.is_repaired_draft and not task.description.is_repaired_draft


@pytest.mark.parametrize(("says", "count"), [("", 1), ("a_test.go:9: leaked", 2)])
def test_a_test_that_fails_only_by_its_subtests_needs_no_ground(task, trial, says, count):
    failed = {".::TestHalf/odd/big": "got 2", ".::TestHalf/odd": "", ".::TestHalf": says}
    cases = [failure.cases for failure in proof_from(task, [trial(failed)]).failures]
    assert cases == [(".::TestHalf/odd/big",), (".::TestHalf",)][:count]
