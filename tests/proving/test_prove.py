"""`snowpr prove` from end to end, with real agents in the sandbox and a scripted model."""

import shutil

import pytest

from snowpr import Benchmark, describe
from tests.crew import define, sh
from tests.llm.server import text_of
from tests.shop import OLD_CASES, PRICE, SOURCE, TESTS, ask, make_shop, snowpr, task_of

pytestmark = pytest.mark.slow

SHOW = 'def show(n):\n    return f"${n}"\n'
FIXED = """\
def show(n):
    show.calls = 1
    return f"(${-n})" if n < 0 else f"${n}"
"""
CASES = """

def test_refund():
    assert price.show(-2) == "($2)"


def test_calls():
    price.show(1)
    assert price.show.calls == 1
"""
REFUND, CALLS = f"{TESTS}::test_refund", f"{TESTS}::test_calls"
RULE = "A refund is shown in round brackets, with no minus sign."
# It solves what it is told, and otherwise guesses.
SOLVER = sh(f"""
    form='"-$%d"'
    grep -q 'round brackets' ../instruction.md && form='"($%d)"'
    echo "show = lambda n: $form % -n if n < 0 else '\\$%d' % n" >>{SOURCE}
""")


@pytest.fixture(scope="module")
def _vague(tmp_path_factory):
    change = {SOURCE: f"{PRICE}\n\n{FIXED}", TESTS: OLD_CASES + CASES}
    repo = make_shop(tmp_path_factory.mktemp("vague"), change, {SOURCE: f"{PRICE}\n\n{SHOW}"})
    task_of(repo, repeats=3)
    describe(Benchmark.open(repo.path), "shop-1", "Show refunds as accountants do.")
    return repo.path


@pytest.fixture
def vague(_vague, tmp_path):
    return shutil.copytree(_vague, tmp_path / "shop", symlinks=True)


def readings(request):
    failures = text_of(request).rpartition('name="failures"')[2].split("Failure ")[1:]
    return {
        "readings": [
            {"failure": number, "reasoning": "Nothing says so.", "requirement": RULE}
            | {"finding": "state" if REFUND in failure else "set-aside"}
            for number, failure in enumerate(failures, start=1)
        ]
    }


def test_an_unfair_task_is_flagged_refused_repaired_and_solved_afresh(vague, server):
    define(vague, guess=SOLVER)
    prove = ("prove", "--agent", "guess", "--trials", "1")
    [task] = ask(vague, *prove)
    assert (task["proof"]["status"], task["proof"]["trials"]) == ("unknown", 1)
    flagged = Benchmark.open(vague).tasks.get("shop-1").proof.flagged
    assert sorted(case for failure in flagged for case in failure.cases) == [CALLS, REFUND]

    llm = f'[llm.prover]\nurl = "{server.url}"\nmodel = "m"\n'
    define(vague, llm + "repairs = 0", guess=SOLVER)
    server.script(readings)
    [task] = ask(vague, *prove, code=1)
    assert task["proof"]["status"] == "unfair"
    assert "since it is unfair" in snowpr(vague, "approve", "shop-1", code=1).stderr
    assert "proved unfair: shop-1" in snowpr(vague, "run", "--agent", "guess", code=2).stderr
    assert len([*vague.glob(".snowpr/proofs/guess/*")]) == 1

    define(vague, llm, guess=SOLVER)
    [task] = ask(vague, *prove)
    assert [task["proof"][key] for key in ("status", "trials", "passed")] == ["solved", 1, 1]
    stored = Benchmark.open(vague).tasks.get("shop-1")
    assert stored.description.text.startswith("Show refunds") and RULE in stored.description.text
    assert [case.id for case in stored.cases.new] == [REFUND]
    assert [(case.id, case.reason) for case in stored.withheld] == [(CALLS, "unfair")]
    assert (stored.log[-1].action, stored.log[-1].by) == ("repair", "model")
    assert "($%d)" in stored.proof.solutions[0].diff
    snowpr(vague, "approve", "shop-1")

    assert ask(vague, *prove)[0]["state"] == "approved" and len(server.requests) == 1
    assert len([*vague.glob(".snowpr/proofs/guess/*")]) == 2
    for place in ([], [".snowpr/proofs"]):
        snowpr(vague, "report", *place, code=2)


def test_build_proves_with_the_configured_agents_and_a_copy_proves_nothing(built):
    copier = sh(f"sed -i 's|return n$|return n // 2|' {SOURCE}")
    down = {"command": ["sh", "-c", "echo 'API Error: 529 Overloaded'; exit 75"]}
    define(built, '[prove]\nagents = ["copier"]\ntrials = 1', copier=copier, down=down)
    assert ask(built, "build", "--no-audit", "--dry-run")["due"]["prove"] == 1
    snowpr(built, "build", "--no-audit")
    proof = Benchmark.open(built).tasks.get("shop-1").proof
    assert (proof.status, proof.passed, proof.solutions) == ("unknown", 1, [])

    [task] = ask(built, "prove", "shop-1", "--agent", "down", code=3)
    assert (task["proof"]["trials"], task["proof"]["passed"]) == (1, 1)
    failed = snowpr(built, "prove", "shop-1", "--agent", "down", code=3)
    assert "shop-1 got no verdict from down, trial 1" in failed.stdout + failed.stderr
    assert "Trials with no verdict (1)" in snowpr(built, "show", "shop-1").stdout
    # Another agent's outage is no fault of this command.
    snowpr(built, "prove", "shop-1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "No agent is named"),
        (("--agent", "nobody"), "no agent 'nobody'"),
        (("--agent", "noop"), "is a baseline"),
        (("--agent", "reference"), "is a baseline"),
        (("--agent", "terse"), "has a `variant`"),
    ],
)
def test_agents_that_cannot_prove_are_refused(built, arguments, cause):
    define(built, terse=sh("true", variant="terse"))
    assert cause in snowpr(built, "prove", *arguments, code=2).stderr
