import pytest

from snowpr import Benchmark, review
from snowpr.errors import Conflict, GateError, InputError
from snowpr.pipeline.build import check, draft
from snowpr.pipeline.build.driver import open_driver
from snowpr.pipeline.build.task_stages import CheckStage
from tests.shop import HALF, ask, snowpr


@pytest.fixture
def benchmark(built):
    return Benchmark.open(built)


def states(task):
    return {version.variant: version.state for version in task.all_variants}


def test_each_variant_is_checked_and_approved_by_itself(benchmark):
    assert review.describe(benchmark, "1", "Pass test_half.", variant="leaky").checks.failures == [
        "no-leak"
    ]
    review.describe(benchmark, "1", "Halve it.", variant="brief")
    with pytest.raises(GateError, match="it fails no-leak"):
        review.approve(benchmark, ["1"], variant="leaky")
    review.approve(benchmark, ["1"], variant="brief")
    assert states(benchmark.tasks.get("shop-1")) == {
        "main": "draft",
        "leaky": "failed",
        "brief": "approved",
    }
    assert states(review.describe(benchmark, "1", "Other words."))["brief"] == "approved"
    assert set(states(review.reject(benchmark, "1", "Unfair.")).values()) == {"rejected"}
    review.approve(benchmark, ["1"])
    review.describe(benchmark, "1", "Halve it, please.", variant="brief")
    assert states(review.remove_variant(benchmark, "1", "leaky")) == {
        "main": "approved",
        "brief": "draft",
    }
    assert (
        ask(benchmark.home.root, "show", 1)["variants"]["brief"]["description"]
        == "Halve it, please.\n"
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda benchmark: review.describe(benchmark, "1", "Text.", variant="../a"),
            "cannot name a variant",
        ),
        (lambda benchmark: review.approve(benchmark, ["1"], variant="mian"), "It has: main"),
        (lambda benchmark: review.remove_variant(benchmark, "1", "main"), "cannot be removed"),
        (lambda benchmark: review.label(benchmark, "1"), "nothing to set"),
        (lambda benchmark: review.undo(benchmark, "1"), "nothing to undo"),
    ],
)
def test_a_wrong_edit_is_explained_and_leaves_no_trace(benchmark, edit, message):
    with pytest.raises(InputError, match=message):
        edit(benchmark)
    assert not benchmark.tasks.get("shop-1").log


def test_every_edit_is_logged_and_can_be_undone_by_who_made_it(benchmark):
    first = benchmark.tasks.get("shop-1")
    [approved] = review.approve(benchmark, ["1"], "Ada")
    review.label(benchmark, "1", "Ada", area=" pay  ments ", difficulty="hard")
    edited = review.describe(benchmark, "1", "Halve it.", "Ada")
    assert (edited.state, edited.area) == ("draft", "pay ments")
    with pytest.raises(InputError, match="is by Ada"):
        review.undo(benchmark, "1", "Bo")
    assert review.undo(benchmark, "1", "Ada").state == "approved"
    assert review.undo(benchmark, "1", "Ada").area == first.area
    last = review.undo(benchmark, "1", "Ada")
    assert last.replace(log=()) == first
    assert [(entry.action, entry.detail) for entry in last.log[2:]] == [
        ("describe", ""),
        ("undo", "describe"),
        ("undo", "label"),
        ("undo", "approve"),
    ]
    assert [entry.revision for entry in last.log[:3]] == [approved.revision] * 2 + [edited.revision]
    rows = ask(benchmark.home.root, "sql", "select distinct reviewer, made_by from log")
    assert rows == [{"reviewer": "Ada", "made_by": "person"}]


def test_the_later_of_two_edits_is_told_and_neither_is_lost(benchmark):
    seen = benchmark.tasks.get("shop-1")
    review.describe(benchmark, "1", "By Ada.", "Ada", seen=seen.stamp)
    with pytest.raises(Conflict, match=r"`describe`, by Ada. Your text is kept"):
        review.describe(benchmark, "1", "By Bo.", "Bo", seen=seen.stamp)
    message = snowpr(
        benchmark.home.root, "approve", 1, "--revision", seen.revision[:12], code=1
    ).stderr
    task = benchmark.tasks.get("shop-1")
    assert "has changed since you read it" in message and task.state == "draft"
    assert task.description.text == "By Ada.\n" and task.log[1].text == "By Bo.\n"
    snowpr(benchmark.home.root, "approve", 1, "--revision", task.revision[:12])
    with pytest.raises(Conflict, match="`approve`"):
        review.reject(benchmark, "1", "Too easy.", "Bo", seen=task.stamp)


@pytest.mark.slow
def test_a_new_draft_keeps_what_reviewers_did_and_other_cases_void_each_approval(benchmark):
    review.describe(benchmark, "1", "Halve it.", variant="brief")
    review.approve(benchmark, ["1"], variant="brief")
    before = review.label(benchmark, "1", area="pay", difficulty="easy")
    draft(benchmark, ["1"])
    [task] = check(benchmark, repeats=2)
    assert (task.labels, task.log, states(task)) == (before.labels, before.log, states(before))
    review.set_aside(benchmark, "1", [HALF], "Unfair.")
    assert states(check(benchmark, repeats=2)[0]) == {"main": "failed", "brief": "failed"}
    review.undo(benchmark, "1")
    assert states(check(benchmark, repeats=2)[0]) == states(before)


def test_a_revision_guards_against_a_rejection_and_an_empty_one_guards_too(benchmark):
    revision = review.reject(benchmark, "1", "Unfair.", "Bo").revision
    for seen in (revision, ""):
        with pytest.raises(Conflict):
            review.approve(benchmark, ["1"], "Ada", seen=seen)


@pytest.mark.slow
def test_a_running_check_does_not_bring_back_an_undone_text(benchmark):
    read_by_the_check = review.describe(benchmark, "1", "A slip.")
    review.undo(benchmark, "1")
    review.approve(benchmark, ["1"])
    with open_driver(benchmark, repeats=2) as driver:
        checked = CheckStage().run(read_by_the_check, driver.context)
        assert CheckStage().store(read_by_the_check, checked, driver.context) == "approved"
