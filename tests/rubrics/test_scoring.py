import json

import pytest

from snowpr import (
    Benchmark,
    SnowPRError,
    approve,
    create_release,
    grade_trial,
    run,
    score,
    set_checklist,
    start_trial,
)
from snowpr.pipeline.build import audit
from snowpr.pipeline.build.screening import inspect
from tests.crew import define, printed, sh, tried
from tests.llm.server import HANG_UP, Raw, text_of
from tests.rubrics.questions import (
    CHECKLIST,
    GROUNDED,
    JUDGED,
    UPSERT,
    answered,
    judge_says,
    questions,
)
from tests.shop import ask, make_shop, snowpr, task_of
from tests.support import write


def card_of(place):
    return score(Benchmark.open(place.root.parent), [place.root]).cards[place.root]


@pytest.fixture
def trial(tmp_path, server):
    benchmark = questions(tmp_path, checklist=CHECKLIST + JUDGED)
    server.config(tmp_path, "rubric")
    return answered(benchmark, f"{GROUNDED}{UPSERT}\nAlert us.\n")


def test_each_mark_says_what_gave_it(trial, server):
    server.script(judge_says(True, f"+ {UPSERT}"))
    card = card_of(trial)
    assert [(mark.detector, mark.met) for mark in card.marks] == [
        ("keywords", True),
        ("structure", False),
        ("judge", True),
    ]
    assert (card.coverage, card.marks[2].model) == (2 / 3, "m") and UPSERT in card.marks[2].evidence
    assert card_of(trial) == card and len(server.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        Raw(500, {}),
        HANG_UP,
        "Yes!",
        judge_says(True),
        judge_says(True, "It uses a MERGE."),
        judge_says(True, "the"),
    ],
    ids=["down", "hangs up", "no JSON", "no quote", "false quote", "short quote"],
)
def test_a_judge_that_fails_leaves_the_score_empty(trial, server, reply):
    server.script(reply)
    card = card_of(trial)
    assert ([mark.met for mark in card.marks], card.coverage) == ([True, False, None], None)
    assert json.loads(trial.grade.read_text())["verdict"] == "pass"
    server.script(judge_says(False))
    assert card_of(trial).coverage == 1 / 3


def test_a_quote_from_the_base_is_no_evidence(trial, server):
    benchmark = Benchmark.open(trial.root.parent)
    more = {"sql/daily_totals.sql": "SELECT SUM(NET_AMOUNT) FROM payments\nLIMIT 1\n"}
    server.script(judge_says(True, "SELECT SUM(NET_AMOUNT) FROM payments"))
    assert card_of(answered(benchmark, GROUNDED, "other", more=more)).marks[2].met is None


def test_what_does_not_fit_is_not_judged_in_part(trial, server):
    more = {"notes.txt": "".join(f"line {n} of many\n" for n in range(30_000))}
    mark = card_of(answered(Benchmark.open(trial.root.parent), GROUNDED, "long", more=more)).marks[
        2
    ]
    assert mark.met is None and "does not fit" in mark.why and not server.requests


def test_the_gate_comes_before_the_rubric(trial, server):
    place = answered(Benchmark.open(trial.root.parent), f"{UPSERT} Alert us.", "ungrounded")
    assert card_of(place).coverage == 0 and not server.requests


def test_only_a_changed_concern_is_scored_again(trial, server, tmp_path):
    server.script(judge_says(False))
    benchmark, _ = Benchmark.open(tmp_path), card_of(trial)
    approve(benchmark, ["authored-q0"], "Ada")
    (file := tmp_path / "c.toml").write_text(JUDGED + CHECKLIST.replace("alert*", "page"), "utf-16")
    assert set_checklist(benchmark, "authored-q0", file, "Ada").state == "approved"
    assert card_of(trial).coverage == 0 and len(server.requests) == 1


def test_the_audit_tells_what_stuffing_earns(trial, server, tmp_path):
    server.script(
        lambda request: judge_says(
            True, UPSERT if UPSERT in text_of(request) else "This fully handles"
        )
    )
    [task] = audit(Benchmark.open(tmp_path)).tasks
    earned = {name: [mark.met for mark in own] for name, own in task.probed.marks.items()}
    assert earned == {"reference": [True, True, True], "stuffing": [True, False, True]}
    shown = snowpr(tmp_path, "show", task.id).stdout
    assert "alone meet alerts, by its keywords" in shown and "safe-retry, by its judge" in shown


def test_a_release_keeps_the_benchmark_s_concerns(tmp_path):
    questions(tmp_path)
    write(tmp_path, {"snowpr.toml": 'checklist = "all.toml"', "all.toml": JUDGED})
    approve(benchmark := Benchmark.open(tmp_path), ["authored-q0"], "Ada")
    create_release(benchmark, "1")
    [frozen] = (benchmark.home.state / "releases/1").rglob("authored-q0.json")
    assert {*json.loads(frozen.read_text())["checklist"]} == {"alerts", "repair", "safe-retry"}


@pytest.mark.slow
def test_a_mined_task_is_scored_beside_its_verdict(built, tmp_path):
    text = '[halves]\nquestion = "Does it divide?"\nstructure.python = \'(binary_operator "//") @it\'\n'
    write(built, {"snowpr.toml": 'checklist = "../all.toml"', "../all.toml": text})
    place = start_trial(Benchmark.open(built), "shop-1", tmp_path / "trial").folder
    write(place.workspace, {"src/shop/other.py": "HALF = 4 // 2\n"})
    [found] = ask(built, "grade", place.root, code=1)
    assert (found["verdict"], found["scores"]["coverage"]) == ("fail", 1)
    write(built, {"../all.toml": text + "oops"})
    done = snowpr(built, "grade", place.root, code=1)
    assert (
        "all.toml, line 4" in done.stdout + done.stderr
        and grade_trial(place.root).verdict == "fail"
    )
    assert "all.toml, line 4" in snowpr(built, "score", place.root, code=2).stderr


def test_an_authored_task_is_not_for_the_inspector_and_a_run_needs_an_agent(tmp_path):
    benchmark = questions(tmp_path)
    with pytest.raises(SnowPRError, match="authored-q0 is of the kind `answer`"):
        inspect(benchmark, ["authored-q0"])
    with pytest.raises(SnowPRError, match="No agent is named"):
        run(benchmark, [])


@pytest.mark.slow
def test_a_committed_checklist_is_named_and_kept_from_the_agent(tmp_path):
    repo = make_shop(tmp_path, start={"all.toml": '[a]\nquestion = "?"\nkeywords = "a"\n'})
    define(repo.path, 'checklist = "all.toml"')
    task_of(repo)
    message = snowpr(repo.path, "run", "--agent", "noop", "--trials", 1).stderr
    assert message.index("all.toml is committed") < message.index("noop on shop-1")
    stored = tried(repo.path, sh("ls; git log -p"), 'checklist = "all.toml"')
    assert "pyproject.toml" in printed(stored) and "all.toml" not in printed(stored)
    assert stored.work.submission == stored.work.base
    place = start_trial(Benchmark.open(repo.path), "shop-1", tmp_path / "trial").folder
    assert not (place.workspace / "all.toml").exists()
    assert grade_trial(place.root).submission == stored.work.base
