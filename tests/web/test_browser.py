"""The review app, in real Chromium."""

import pytest
from playwright.sync_api import expect

from snowpr import review
from snowpr.records.audit import Audit, Finding
from snowpr.records.demands import Name
from tests.shop import HALF

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=60_000)


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def block(benchmark, key, summary="A cheat passes."):
    finding = Finding(
        kind="cheat", severity="blocking", summary=summary, diff=f"+++ b/a.py\n+{summary}\n"
    )

    def audited(task):
        found = Audit(
            grading_digest=task.grading_digest,
            revision="",
            settings="",
            tried={},
            untried=0,
            findings=[finding],
        )
        return task.replace(audited=found)

    benchmark.tasks.update(key, audited)


def test_the_queue_is_settled_by_keyboard_and_a_slip_is_undone(visit, benchmark):
    page = visit()
    page.keyboard.press("j")
    press(page, "Enter")
    expect(page.locator("#fix .added")).to_have_text("6    return n // 2")
    expect(page.locator("#tests .added .k").first).to_have_text("def")
    expect(page.locator(".check")).to_have_count(11)
    assert "test_half" in page.locator("#checks .log").last.text_content()
    press(page, "3")
    press(page, "a")
    expect(page.get_by_role("status")).to_contain_text("You approved shop-1.")
    press(page, "a")
    press(page, "u")
    expect(page.locator(".heading")).to_contain_text("draft shop-7")
    page.keyboard.press("r")
    page.keyboard.type("a bad task")
    press(page, "Enter")
    press(page, "a")
    expect(page.locator(".empty")).to_contain_text("Nothing is waiting")
    first, second, _ = tasks = benchmark.tasks.all()
    assert [task.state for task in tasks] == ["approved", "rejected", "approved"]
    assert (first.labels.difficulty, first.decision.reviewer, second.decision.reason) == (
        "hard",
        "Ada",
        "a bad task",
    )


def test_text_checks_follow_typing_and_one_click_adds_what_is_missing(visit, benchmark):
    def demanding(task):
        demands = task.checked.demands.replace(
            names=(Name(word="halve", kind="symbol"),), wording=("too small",)
        )
        return task.replace(checked=task.checked.replace(demands=demands))

    benchmark.tasks.update("shop-1", demanding)
    page = visit("tasks/shop-1")
    page.get_by_label("Description").fill("Make test_half pass.")
    expect(page.locator("#text-checks")).to_contain_text("names the hidden test test_half")
    expect(page.locator("#approve")).to_be_disabled()
    page.get_by_label("Description").fill("Round down.\nAlways.")
    expect(page.locator("#text-checks")).not_to_contain_text("hidden test")
    page.get_by_label("Area").fill("pay")
    press(page, "Enter")
    expect(page.get_by_label("Description")).to_have_value("Round down.\nAlways.")
    click(page, "Add halve")
    assert benchmark.tasks.get("shop-1").checks.failures == ["states-wording"]
    click(page, "too small")
    task = benchmark.tasks.get("shop-1")
    assert (task.state, task.area) == ("draft", "pay")
    added = "\n\n## Interface\n\n- `halve`\n\n## Wording\n\n- `too small`\n"
    assert task.description.text == "Round down.\nAlways." + added
    assert "it has 3 different words of prose" in task.checks.warnings[0]
    expect(page.locator("#approve")).to_be_enabled()


def test_a_variant_is_written_and_approved_by_itself(visit, benchmark):
    page, main = visit("tasks/shop-1"), benchmark.tasks.get("shop-1").description
    page.get_by_label("Description").fill("Halve it.")
    page.get_by_label("Name of a new variant").fill("brief")
    press(page, "Enter")
    press(page, "a")
    task = benchmark.tasks.get("shop-1")
    assert [version.state for version in task.all_variants] == [
        "draft",
        "approved",
    ] and task.description == main
    expect(page.locator("#approve")).to_contain_text("Approve main")
    expect(page.get_by_label("Description")).to_have_value(main.text)


def test_of_two_reviewers_the_later_is_told_and_keeps_their_text(visit, benchmark):
    first, second = visit("tasks/shop-1"), visit("tasks/shop-1")
    second.get_by_label("Reviewing as").fill("Bø")
    second.get_by_label("Description").fill("By Bø.")
    first.get_by_label("Description").fill("By Ada.")
    press(first, "Control+Enter")
    expect(second.locator("#stale")).to_be_visible()
    press(second, "Control+Enter")
    expect(second.get_by_role("alert")).to_contain_text("by Ada")
    expect(second.locator("#saved")).to_contain_text("By Ada.")
    expect(second.get_by_label("Description")).to_have_value("By Bø.")
    second.reload()
    expect(second.locator("#saved pre")).to_be_visible()
    click(second, "Save Ctrl")
    log = benchmark.tasks.get("shop-1").log
    assert [(entry.action, entry.reviewer, entry.text) for entry in log] == [
        ("describe", "Ada", "By Ada.\n"),
        ("conflict", "Bø", "By Bø.\n"),
        ("describe", "Bø", "By Bø.\n"),
    ]


def test_a_finding_is_resolved_and_a_case_is_set_aside_and_checked_again(visit, benchmark):
    block(benchmark, "shop-8")
    page = visit()
    expect(page.locator(".row").first).to_contain_text("Blocking finding")
    page.locator(".row").first.click()
    expect(page.locator("#approve")).to_be_disabled()
    page.get_by_label("Reason for resolving").fill("It needs root.")
    press(page, "Enter")
    expect(page.locator("#approve")).to_be_enabled()
    page.get_by_label(HALF).check()
    page.get_by_label("Reason for setting aside").fill("Unfair.")
    press(page, "Enter")
    expect(page.locator(".heading .state")).to_have_text("failed")
    click(page, "Grade it again")
    expect(page.locator(".heading .state")).to_have_text("draft")
    assert [entry.action for entry in benchmark.tasks.get("shop-8").log] == [
        "resolve",
        "set-aside",
        "take-back",
    ]


def test_what_a_build_changed_is_not_approved_unseen(visit, benchmark):
    page = visit("tasks/shop-1")
    block(benchmark, "shop-1")
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you read it")
    assert benchmark.tasks.get("shop-1").state == "draft"


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (360, "dark")])
def test_text_stays_text_and_nothing_is_wider_than_the_window(visit, benchmark, width, scheme):
    text = "</textarea></pre>\"'><img src=x onerror=alert(1)>`<b>`{{7*7}}" + "w" * 300
    solution = benchmark.store.with_files(
        benchmark.tasks.get("shop-1").trees.solution,
        {"<i>.py": f"x = {text!r}\n".encode(), "caf\udce9": b"\xe9"},
    )
    benchmark.tasks.update(
        "shop-1",
        lambda task: task.replace(
            origin=task.origin.replace(title=text, text=text),
            trees=task.trees.replace(solution=solution),
        ),
    )
    block(benchmark, "shop-1", text)
    review.label(benchmark, "shop-1", text, area=text)
    review.describe(benchmark, "shop-1", text, text)
    review.reject(benchmark, "shop-1", text, text)
    for place in ("?state=all", "tasks/shop-1", "tasks/shop-1/fix/0"):
        page = visit(place, viewport={"width": width, "height": 800}, color_scheme=scheme)
        expect(page.locator("main")).to_contain_text("<img src=x onerror=alert(1)>")
        assert page.locator("main img, main i").count() == 0
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width
        colour = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        assert (int(colour[4:].split(",")[0]) < 100) == (scheme == "dark")
