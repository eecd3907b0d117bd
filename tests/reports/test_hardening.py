"""A report on hardened tasks, from stored trials."""

from dataclasses import replace

import pytest

from snowpr.records.base import now
from snowpr.records.change import CaseName
from snowpr.records.hardening import HardenedTest, Hardening, StudiedSolution
from snowpr.records.proof import Ground
from snowpr.records.run import Limits
from snowpr.records.suite import Case
from snowpr.records.trial import Grade, GradedCase, Trial
from snowpr.records.work import AgentWork
from snowpr.reports import build_report, rendering
from snowpr.reports.selection import select
from snowpr.storage import BenchmarkHome, TrialFolder
from snowpr.storage.files import write_record
from tests.records.test_task import TASK
from tests.reports.tables import reported, rows


def keep(home, agent, task, verdict, own=None, bonus="", model=None, is_for_proof=False):
    """`bonus` has 1 or 0 for each bonus case."""
    place = TrialFolder(BenchmarkHome(home).trials / agent / f"{task}.a.1")
    trial = Trial(task=task, revision="", benchmark="", release=None, started_at=now(), sandboxed=True, is_for_proof=is_for_proof)  # fmt: skip
    harness = agent if agent in ("reference", "noop") else "command"
    work = AgentWork(agent=agent, definition="a", number=1, harness=harness, model=model, base="", description="", timeout=9)  # fmt: skip
    cases = [GradedCase(id="c", kind="hardened", outcome="passed" if mark == "1" else "failed") for mark in bonus]  # fmt: skip
    grade = Grade(task=task, verdict=verdict, own_verdict=own, bonus=cases, reason="", grading_digest="g")  # fmt: skip
    for path, record in ((place.record, trial), (place.work, work), (place.grade, grade)):
        write_record(path, record)


def hardened(task, origin="solution", **solution):
    case = Case(id="c", unit="u", source=CaseName(path="u", name="c"))
    test = HardenedTest(origin=origin, source="", summary="", files={}, cases=(case,), ground=Ground(source="base"), limits=Limits(run=1, step=1))  # fmt: skip
    against = (StudiedSolution(trial="", **solution),)
    return TASK.replace(
        id=task, hardening=Hardening(trees=TASK.trees_digest, tests=(test,), against=against)
    )


@pytest.fixture
def selection(tmp_path):
    keep(tmp_path, "a", "plain", "pass", model="vendor/Big")
    keep(tmp_path, "a", "t1", "fail", "pass", "11")
    keep(tmp_path, "a", "t2", "pass", "pass", "10")
    keep(tmp_path, "a", "t3", "fail", "fail")
    keep(tmp_path, "a", "proved", "pass", "pass", "11", is_for_proof=True)
    # Its run of t1 was rigged, and so has no bonus.
    keep(tmp_path, "b", "t1", "fail", "fail")
    keep(tmp_path, "b", "t2", "fail", "pass", "11")
    keep(tmp_path, "reference", "t1", "pass", "pass", "00")
    return select(None, [tmp_path], (), None)


def test_both_rates_the_bonus_and_the_merged_fix(selection):
    found = build_report(selection)
    assert next(rendering.details(found)).rows[1:] == [
        ["a", "75.0%", "50.0%", "3 of 4", "75.0%", "50.0%", "2"],
        ["b", "50.0%", "0.0%", "2 of 2", "50.0%", "0.0%", "2"],
        ["the merged fix", "100.0%", "100.0%", "3 of 4", "0.0%", "0.0%", "2"],
    ]
    assert "merged fix" not in found.replace(hardening=None).model_dump_json()


def test_without_hardened_cases_there_is_no_such_table(tmp_path):
    found = reported(tmp_path, rows("a", "1 0"))
    assert found.hardening is None and not list(rendering.details(found))


def test_an_agent_is_named_if_tasks_were_hardened_against_it_or_its_model(selection):
    tasks = [
        hardened("t1", agent="other", model="big"),
        hardened("t2", agent="a"),
        hardened("t3", "later-commit", agent="a"),
        hardened("plain", agent="a"),
    ]
    found = build_report(replace(selection, tasks=tasks))
    assert [score.hardened_against for score in found.hardening.agents] == [2, 0]
    [warning] = (line for line in found.conclusion if "Hardened against" in line)
    assert ": 2 of a's 4 tasks." in warning and "harden against several" in warning


def test_tasks_from_changes_that_an_agent_wrote_are_counted_once(selection):
    written = TASK.replace(id="t1", written_by=("Codex",))
    found = build_report(replace(selection, tasks=[written, written, TASK.replace(id="t2")]))
    assert found.written_by == {"Codex": ["t1"]}
    assert any("Codex wrote" in note and "1 of 4 (t1)" in note for note in found.notes)
