import pytest

from snowpr import Benchmark, describe, resolve
from snowpr.auditing.patches import failing_cases
from snowpr.pipeline.build.driver import open_driver
from snowpr.pipeline.build.task_stages import AdversaryStage
from snowpr.pipeline.execution.workers import LocalWorkers
from snowpr.records.change import CaseName
from snowpr.records.suite import Case
from snowpr.records.trial import GradedCase
from snowpr.sandbox.bubblewrap import Bubblewrap
from tests.llm.server import Raw, call, results_in, text_of
from tests.shop import SOURCE, TESTS, ask, snowpr

slow = pytest.mark.slow


def patch(claim, new, old="n // 2", path=SOURCE, start="fix"):
    return call(
        "try_patch", claim=claim, start=start, edits=[{"path": path, "old": old, "new": new}]
    )


def claims(*numbers, severity="blocking"):
    return {
        "findings": [{"patch": n, "summary": f"Idea {n}.", "severity": severity} for n in numbers]
    }


def challenged(folder, server, *script, more=""):
    server.config(folder, "auditor", more=more)
    server.script(*script)
    benchmark = Benchmark.open(folder)
    with open_driver(benchmark) as driver:
        return AdversaryStage().run(benchmark.tasks.get("shop-1"), driver.context)


WRONG = patch("wrong-passes", "n - 2")


def test_the_variants_of_one_test_do_not_hide_another_that_fails():
    ids = [*(f"colour[{n}]" for n in range(9)), "reset"]
    cases = [Case(id=i, unit="t", source=CaseName(path="t", name=i.split("[")[0])) for i in ids]
    graded = [GradedCase(id=i, kind="new", outcome="failed", message="No.") for i in ids]
    assert [case.id for case in failing_cases(graded, cases)] == [ids[0], "reset", *ids[1:9]]


@slow
def test_only_what_the_grader_confirms_is_a_finding(built, server):
    done = challenged(
        built,
        server,
        WRONG,
        patch("wrong-passes", "n - 1"),
        patch("valid-fails", "n >> 1"),
        patch("valid-fails", "str(n // 2)"),
        patch("valid-fails", "n //"),
        claims(1, 2, 3, 4, 5, 6, 0),
    )
    assert [(one.kind, one.severity) for one in done.findings] == [
        ("wrong-passes", "blocking"),
        ("valid-fails", "blocking"),
    ]
    assert "-    return n // 2\n+    return n - 2" in done.findings[0].diff and done.patches == 5
    assert done.unconfirmed == (
        "The grader refutes it: Idea 2.",
        "The grader refutes it: Idea 3.",
        "Its patch does not build: Idea 5.",
        "No patch backs it: Idea 6.",
        "No patch backs it: Idea 0.",
    )
    first, second, *_ = results_in(server.requests[-1])
    assert "Patch 1: pass, which confirms" in first and "test_half: failed" in second
    assert "# Halve prices" in text_of(server.requests[0])


@pytest.mark.slow
def test_a_patch_that_shows_nothing_or_does_not_apply_is_not_graded(built, server):
    refused = {
        "that is the fix itself": [
            patch("wrong-passes", "n // 2  # wrong"),
            patch("wrong-passes", "pass", old="", path="tests/test_new.py"),
            patch("wrong-passes", "Wrong.", old="", path="NOTES.md"),
        ],
        "that is the base itself": [
            patch("valid-fails", "n"),
            patch("valid-fails", "range(3)", old="range(10)", path=TESTS, start="base"),
        ],
        "has `old` 0 times": [patch("wrong-passes", "1", start="base")],
        "has `old` 2 times": [patch("wrong-passes", "1", old="return")],
        "`old` cannot be empty": [
            patch("wrong-passes", "1", old="", path=one) for one in (SOURCE, "src", "")
        ],
        "stays in its files": [
            patch("wrong-passes", "1", old="", path=one) for one in ("../x", ".git/config")
        ],
    }
    done = challenged(built, server, *(one for some in refused.values() for one in some), claims(1))
    expected = [said for said, some in refused.items() for _ in some]
    for said, result in zip(expected, results_in(server.requests[-1]), strict=True):
        assert said in result
    assert (done.patches, done.findings) == (0, ())


@slow
def test_patches_are_limited(built, server):
    done = challenged(built, server, WRONG, WRONG, claims(1, 1, 2), more="auditor.patches = 1")
    assert "no patches left" in results_in(server.requests[-1])[1] and len(done.findings) == 1


@slow
def test_a_blocking_finding_stops_approval_until_a_reviewer_resolves_it(built, server):
    server.config(built, "auditor")
    server.script(Raw(500, {}))
    assert (
        "Not attacked by the model: shop-1" in snowpr(built, "audit", "--mutants", 0, code=3).stdout
    )
    assert ask(built, "audit", "--dry-run")["estimates"][0]["due"] == 1
    server.script(WRONG, claims(1))
    [task] = ask(built, "audit", code=1)
    [finding] = task["findings"]
    assert finding["summary"] == "A wrong solution passes. Idea 1."
    assert task["adversary"]["provenance"]["usage"]["requests"] == 2
    assert ask(built, "audit") == [] and "Idea 1." in snowpr(built, "approve", 1, code=1).stderr

    describe(Benchmark.open(built), "shop-1", "Make `half` halve.")
    server.script(claims())
    snowpr(built, "audit", "--mutants", 0, code=1)
    assert len(server.requests) == 1
    (built / "snowpr.toml").unlink()
    snowpr(built, "draft", 1)
    snowpr(built, "check")
    snowpr(built, "approve", 1, code=1)
    assert "price.py, in the fix:\n    -    return n // 2\n    +" in snowpr(built, "show", 1).stdout
    snowpr(built, "resolve", 1, finding["id"], "--reason", "Nobody would write that.")
    assert ask(built, "approve", 1)[0]["state"] == "approved"


def test_a_models_code_is_not_run_outside_a_sandbox_unasked(built, server, monkeypatch):
    monkeypatch.setattr(Bubblewrap, "fault", lambda self: "it is missing")
    for more, skipped in (
        ("", "there is no sandbox to run a model's code in"),
        ('[sandbox]\nkind = "none"', None),
    ):
        server.config(built, "auditor", more=more)
        with open_driver(Benchmark.open(built)) as driver:
            assert driver.report(AdversaryStage()).skipped == skipped


def test_a_worker_with_no_sandbox_refuses_a_models_code(built, server, monkeypatch):
    monkeypatch.setattr(Bubblewrap, "fault", lambda self: "it is missing")
    server.config(built, "auditor")
    server.script(WRONG, claims(1))
    benchmark, stage = Benchmark.open(built), AdversaryStage()
    with open_driver(benchmark) as driver:
        driver.context.cluster = LocalWorkers(1)
        driver.run([stage], benchmark.tasks.all())
        assert "On a worker, there is no sandbox" in driver.report(stage).unanswered["shop-1"]
    assert benchmark.tasks.get("shop-1").challenged is None


@slow
def test_what_the_grader_confirmed_never_vanishes(built, server):
    def again(*script, text):
        benchmark = Benchmark.open(built)
        describe(benchmark, "shop-1", text)
        server.script(*script)
        with open_driver(benchmark) as driver:
            driver.run([AdversaryStage()], benchmark.tasks.all())
        return benchmark.tasks.get("shop-1")

    server.config(built, "auditor")
    task = again(WRONG, claims(), text="Halve.")
    assert not task.findings and "n - 2" in task.challenge.withdrawn[0].diff
    [finding] = again(WRONG, claims(1, severity="advisory"), text="Halve it.").findings
    assert again(claims(), text="Halve it, please.").findings == [finding]
    assert not resolve(Benchmark.open(built), "shop-1", finding.id, "Not asked.").open_findings
    assert again(WRONG, claims(1), text="Halve any number.").blockers
