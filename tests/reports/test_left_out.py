"""Each trial that a source has is counted, or a note says why not."""

import json
import re

import pytest

import snowpr as api
from snowpr.records.base import now
from snowpr.records.trial import Grade, Trial
from snowpr.records.work import AgentWork
from snowpr.storage import BenchmarkHome, TrialFolder
from snowpr.storage.files import write_record
from tests.reports.tables import reported, rows, table
from tests.shop import snowpr
from tests.support import write


def keep(home, agent, tasks, definition="a" * 16, timeout=3600):
    """Trials as `run` leaves them."""
    for task in tasks:
        place = TrialFolder(BenchmarkHome(home).trials / agent / f"{task}.{definition}.1")
        start(place, task)
        work = AgentWork(agent=agent, definition=definition, number=1, harness="command", base="", description="", timeout=timeout)  # fmt: skip
        write_record(place.work, work)
    write(BenchmarkHome(home).trials, {f"{agent}/.definition": definition})


def start(place, task):
    trial = Trial(task=task, revision="", benchmark="", release=None, started_at=now(), sandboxed=True)  # fmt: skip
    write_record(place.record, trial)
    write_record(place.grade, Grade(task=task, verdict="pass", reason="", grading_digest=""))


def harbor(task):
    rewards = {"rewards": {"reward": 1}}
    return json.dumps({"task_name": task, "agent_info": {"name": "h"}, "verifier_result": rewards})


def left_out(notes):
    return sum(map(int, re.findall(r"(?m)^Trials .*left out, as .*: (\d+)\.$", "\n".join(notes))))


@pytest.fixture
def retimed(tmp_path):
    """Two agents on eight tasks, and then one of them on one task with another time limit."""
    for agent in ("mine", "other"):
        keep(tmp_path, agent, "abcdefgh")
    keep(tmp_path, "mine", "a", "b" * 16, timeout=5)
    return tmp_path


@pytest.mark.parametrize("agents", [(), ("mine",), ("mine", "other"), ("mine@aaaaaa",), ("other",)])
def test_the_trials_that_count_and_those_in_the_notes_are_all(retimed, agents):
    found = api.report(sources=[retimed], agents=agents)
    assert sum(score.trials for score in found.agents) + left_out(found.notes) == 17


def test_a_run_with_another_time_limit_is_told_in_every_form(retimed):
    former = "former definitions (mine@aaaaaa): 8."
    found = api.report(sources=[retimed], agents=["mine"])
    assert "time limit of 3,600 seconds and mine has 5" in found.notes[2]
    assert "An earlier one ran 8 and is left out" in found.conclusion[-1]
    assert api.compare("mine", "other", sources=[retimed]).notes[0].endswith(former)
    done = snowpr(retimed, "report", ".", "--agent", "mine", "--csv", "-", "--html", "r.html")
    assert former in done.stderr and former in (retimed / "r.html").read_text()
    assert (
        former in snowpr(retimed, "compare", "mine", "other", "--fail-if", "worse", code=2).stderr
    )


def test_an_agent_stays_where_its_latest_definition_has_no_trial(retimed):
    keep(retimed, "other", "", "c" * 16)
    assert {score.agent for score in api.report(sources=[retimed]).agents} == {
        "mine",
        "other@aaaaaa",
    }


def test_a_benchmarks_folder_gives_started_and_kept_trials(tmp_path):
    keep(tmp_path, "mine", "abc")
    start(TrialFolder(tmp_path / "person/a"), "a")
    (BenchmarkHome(tmp_path).trials / f"mine/c.{'a' * 16}.1/trial.json").unlink()
    found = api.report(sources=[tmp_path])
    assert {score.agent: score.trials for score in found.agents} == {"mine": 2, "person": 1}
    assert left_out(found.notes) == 1


def test_what_a_folder_holds_besides_is_counted(tmp_path):
    files = {
        "job/result.json": "{}",
        "job/a/result.json": harbor("a"),
        "job/b/result.json": harbor("b"),
        "job/c/trial.log": "",
        "old/2025/job/d/result.json": harbor("d"),
        "m/e/report.json": '{"e": {"resolved": true}}',
    }
    write(tmp_path, files)
    found = api.report(sources=[tmp_path])
    assert (found.tasks, left_out(found.notes)) == (2, 3) and "such as job/c" in found.notes[0]
    write(tmp_path, {"job/b/verifier/result.json": "{}"})
    assert api.report(sources=[tmp_path / "job"]).tasks == 2


def test_rows_instances_and_pairs_that_take_no_part_are_counted(tmp_path):
    write(tmp_path, {"sorted.csv": "Results\na,x,1\nb,x,0\ntask,agent,passed\nz,x,1\n"})
    assert api.report(sources=[tmp_path / "sorted.csv"]).notes[0].endswith("above its header: 2.")
    write(tmp_path, {"m.run.json": '{"resolved_ids": ["a"], "incomplete_ids": ["b", "c"]}'})
    assert api.report(sources=[tmp_path / "m.run.json"]).notes[0].endswith("for them: 2.")
    parts = (rows("a", "1 1", more=",r1"), rows("a", "ee", more=",r2"), rows("b", "1", more=",r3"))
    notes = " ".join(reported(tmp_path, *parts, more=",revision").notes)
    assert "errors on a revision with no scored trial: 2." in notes and "(a with b): 1." in notes
    path = table(tmp_path, rows("a", "1", more=",9"), rows("a", "1 0", more=",", start=1), more=",seconds")  # fmt: skip
    assert "left out of its seconds, as unknown: 2." in api.report(sources=[path]).notes[0]
