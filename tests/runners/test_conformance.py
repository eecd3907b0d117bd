"""What every runner must do, with its real tool. A new runner adds one to samples.py."""

import pytest

from snowpr.grading.combining import with_canaries
from snowpr.records.run import Limits
from snowpr.records.suite import Case, Cases, Suite
from snowpr.runners.registry import runners
from snowpr.storage.data import DataFiles
from tests.runners.samples import SAMPLES


@pytest.fixture(
    params=[
        pytest.param(
            name, marks=[pytest.mark.slow, pytest.mark.xdist_group(name)] * (name != "pytest")
        )
        for name in runners(DataFiles())
        # It runs no code, so it has test_answer.py instead.
        if name != "answer"
    ]
)
def sample(request, bench, warm):
    own = SAMPLES[request.param]
    files = own["build"] | own["right"] | own["tests"]
    if request.param == "bazel":
        return request.getfixturevalue("bazel")(files), own
    return bench(files).open() if request.param == "pytest" else warm(request.param, files), own


_WHOLE = {}


def whole(bench):
    """The run of every case of the sample, which is made once for each runner."""
    if (name := bench.runner.name) not in _WHOLE:
        _WHOLE[name] = bench.run()
    return _WHOLE[name]


def known(bench):
    return tuple(whole(bench).by_id)


def outcomes(run, name):
    return [result.outcome for result in run.results if name in result.source.name.lower()]


def test_reports_each_case_by_name(sample):
    bench, _ = sample
    assert bench.runner.detects(bench.task_files.tree) == (bench.runner.name != "command")
    run = whole(bench)
    assert [outcomes(run, name) for name in ("first", "failing", "skipped", "same")] == [
        ["passed"],
        ["failed"],
        ["skipped"],
        ["passed", "passed"],
    ]
    assert len({result.id for result in run.results}) == 5
    assert run.outcome("no such case") == "missing"


def test_runs_only_the_cases_asked_for(sample):
    bench, _ = sample
    first = known(bench)[0]
    assert [result.id for result in bench.run(cases=(first,)).results] == [first]


def test_a_canary_fails_after_all_the_graded_cases(sample):
    bench, _ = sample
    passed = [result for result in whole(bench).results if result.outcome == "passed"]
    cases = Cases(
        new=[Case(id=result.id, unit=result.unit, source=result.source) for result in passed]
    )
    canaries = next(bench.runner.canaries(bench.task_files.tree, cases, "salt"))
    limits = Limits(run=120, step=60)
    suite = Suite(
        environment=bench.environment, units=(), limits=limits, cases=cases, canaries=canaries
    )
    tree = with_canaries(bench.context.checkout.store, bench.tree, canaries)
    run = bench.session.run(tree, suite.selection, limits, 0)
    assert {run.outcome(result.id) for result in passed} == {"passed"}
    assert {run.outcome(canary.id) for canary in canaries} == {"failed"}
    assert run.results[-1].id in suite.selection.last


def test_nothing_stale_is_run(sample):
    bench, files = sample
    wrong = bench.commit(files["wrong"])
    runs = [bench.run(tree) for tree in (bench.tree, wrong, bench.tree)]
    assert [outcomes(run, "first") for run in runs] == [["passed"], ["failed"], ["passed"]]


@pytest.mark.parametrize("fault", ["does not build", "exits at load"])
def test_an_unbuilt_unit_leaves_the_others_their_results(sample, fault):
    bench, files = sample
    cases = known(bench) if bench.runner.name != "pytest" else None
    run = bench.run(bench.commit(files[fault]), cases)
    if files.get("by case"):
        assert outcomes(run, "first") != ["passed"] and outcomes(run, "same") == ["passed"] * 2
        return
    assert len(run.unbuilt) == 1
    assert [result.outcome for result in run.results] == ["passed"]


@pytest.mark.parametrize(("fault", "outcome"), [("exits", "crashed"), ("hangs", "timeout")])
@pytest.mark.slow
def test_a_case_that_never_returns_leaves_the_others_their_results(sample, fault, outcome):
    bench, files = sample
    step = 60 if fault == "exits" else files.get("seconds to start", 6)
    run = bench.run(bench.commit(files[fault]), known(bench), step=step)
    if files.get("by unit"):
        assert (outcomes(run, "first"), outcomes(run, "same")) == ([], ["passed"])
        assert ["timed out" in why for why in run.unbuilt.values()] == [outcome == "timeout"]
        return
    assert (outcomes(run, "first"), outcomes(run, "same")) == ([outcome], ["passed", "passed"])
