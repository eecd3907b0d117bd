"""What a release, its exports, its runs and its reports say about the proofs of its tasks."""

import json

import pytest

import snowpr as api
from snowpr.benchmark.source import open_release
from snowpr.cli.views.funnel import step_after
from snowpr.cli.views.task import next_step_for
from snowpr.errors import InputError
from snowpr.pipeline.results.funnel import funnel
from snowpr.pipeline.results.sql import query
from snowpr.pipeline.run.plan import plan_run
from snowpr.records.audit import Audit, Finding
from snowpr.releases.create import left_out
from snowpr.releases.export import export_release
from snowpr.trials.resolved_agent import resolve_agent
from tests.proofs import REPAIR, prove
from tests.shop import snowpr
from tests.support import write

IDS = ["shop-1", "shop-7", "shop-8"]


@pytest.fixture
def benchmark(built):
    """With the approved tasks shop-1, shop-7 and shop-8."""
    found = api.Benchmark.open(built)
    for key in IDS[1:]:
        found.tasks.put(key, lambda _, key=key: found.tasks.get("shop-1").replace(id=key))
    api.approve(found, IDS, "Ada")
    return found


def with_audit(task):
    mutant = Finding(kind="mutant", severity="advisory", summary="", diff="")
    audit = Audit(
        grading_digest=task.grading_digest,
        revision=task.revision,
        settings="",
        tried={"cheat": 4, "mutant": 3},
        untried=0,
        findings=(mutant,),
    )
    return task.replace(audited=audit)


def test_approve_gives_the_caveats_as_notes_and_in_its_json(benchmark):
    prove(benchmark, "shop-1", "solved")
    done = snowpr(benchmark.home.root, "approve", *IDS, "--json")
    assert list(json.loads(done.stdout)[0]["caveats"]) == ["never-audited"]
    assert "Never proved, so a right solution may fail: 2 of 3 tasks (shop-7 and" in done.stderr


def test_the_manifest_and_the_datasheet_state_the_evidence(benchmark):
    prove(benchmark, "shop-1", "solved", repairs=(REPAIR,))
    prove(benchmark, "shop-7", "argued")
    benchmark.tasks.update("shop-1", with_audit)
    evidence = api.create_release(benchmark, "v1").datasheet.evidence
    assert evidence.model_dump(exclude={"caveats": {"thin"}}) == {
        "proofs": {"solved": 1, "argued": 1, "unknown": 0, "unproved": 1},
        "solvers": ({"agent": "able", "model": "m-1", "tasks": 2, "trials": 4, "passed": 1},),
        "explained_by": (),
        "repaired": 1,
        "audited": 1,
        "need_no_audit": 0,
        "attacks": {"cheat": {"tried": 4, "survived": 0}, "mutant": {"tried": 3, "survived": 1}},
        "caveats": {"never-proved": ("shop-8",), "never-audited": ("shop-7", "shop-8")},
    }
    sheet = benchmark.home.release("v1").datasheet.read_text()
    assert "- Never proved, so a right solution may fail: 1 of 3 (shop-8)." in sheet
    assert "| able | m-1 | 2 | 4 | 1 |" in sheet and "| Mutants of the fix | 3 | 1 |" in sheet


def test_an_unfair_task_is_retired_with_the_reason(benchmark):
    api.create_release(benchmark, "v1")
    prove(benchmark, "shop-7", "unfair")
    assert funnel(benchmark).proofs == {"unfair": 1} and "unfair" in step_after(funnel(benchmark))
    (retired,) = api.create_release(benchmark, "v2").changes.retired
    assert (retired.id, retired.reason) == (
        "shop-7",
        "It was proved unfair. The reason for unfair.",
    )
    (note,) = left_out([benchmark])
    assert "proved unfair since their approval" in note and "shop-7" in note
    for key in IDS:
        prove(benchmark, key, "unfair")
    with pytest.raises(InputError, match="proved unfair since their approval"):
        api.create_release(benchmark, "v3")


def test_a_release_is_advised_only_for_a_task_that_is_not_in_one_as_it_is(benchmark):
    def step():
        return next_step_for(benchmark.tasks.get("shop-1"), benchmark.home)

    assert "release create" in step()
    api.create_release(benchmark, "v1")
    assert step().startswith("It is in release v1.")
    api.describe(benchmark, "shop-1", "Halve it.", variant="brief")
    api.approve(benchmark, ["shop-1"], variant="brief")
    assert "release create" in step()


def test_run_and_report_notice_what_was_proved_after_the_release(benchmark, tmp_path):
    api.create_release(benchmark, "v1")
    release = open_release(benchmark, "v1")
    rows = [f"{key},able,1,{release.entry(key).revision}\n" for key in IDS]
    write(tmp_path, {"trials.csv": "".join(["task,agent,passed,revision\n", *rows])})
    prove(benchmark, "shop-1", "unfair")
    prove(benchmark, "shop-8", "solved")
    api.describe(benchmark, "shop-7", "Halve it, and round down.")
    prove(benchmark, "shop-7", "solved", repairs=(REPAIR,))
    plan = plan_run(benchmark, [resolve_agent(benchmark, "noop", None, True)], None, False, (), 1)
    assert ["shop-1" in plan.warnings[0], "shop-7" in plan.warnings[1]] == [True, True]
    for version in (None, "v1"):
        report = api.report(benchmark, [tmp_path / "trials.csv"], release=version)
        assert (report.tasks, report.caveats.keys() - {"thin"}) == (1, set())
        assert report.conclusion[-1].startswith("Trials are left out for 2 tasks")
        assert report.conclusion[-1].endswith(": shop-1 and shop-7.")
    repaired = f"shop-7,able,0,{benchmark.tasks.get('shop-7').revision}\n"
    write(tmp_path, {"trials.csv": "".join(["task,agent,passed,revision\n", *rows, repaired])})
    report = api.report(benchmark, [tmp_path / "trials.csv"])
    assert (report.tasks, report.unsolved) == (2, ["shop-7"])
    write(tmp_path, {"trials.csv": f"task,agent,passed,revision\n{rows[0]}"})
    with pytest.raises(InputError, match=r"no trials .* found unfair .*: shop-1"):
        api.report(benchmark, [tmp_path / "trials.csv"])


def test_sql_gives_each_tasks_proof(benchmark):
    prove(benchmark, "shop-1", "unfair")
    rows = query(benchmark, "SELECT id, proof FROM tasks WHERE id < 'shop-8' ORDER BY id").rows
    assert rows == [("shop-1", "unfair"), ("shop-7", None)]


def test_nothing_of_a_proof_reaches_an_agent(benchmark, tmp_path):
    def holders(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return [str(path.relative_to(folder)) for path in files if b"BLIND_" in path.read_bytes()]

    prove(benchmark, "shop-1", "solved")
    api.create_release(benchmark, "v1")
    exported = export_release(benchmark, "v1", "harbor", tmp_path / "harbor")
    assert exported.caveats["never-proved"] == ["shop-7", "shop-8"]
    # Harbor gives `tests` to the verifier alone.
    assert holders(tmp_path / "harbor") == ["shop-1/tests/release/tasks/shop-1.json"]
    export_release(benchmark, "v1", "swebench", tmp_path / "out/swebench.jsonl")
    api.start_trial(benchmark, "shop-1", tmp_path / "out/trial", release="v1")
    assert holders(tmp_path / "out") == []
