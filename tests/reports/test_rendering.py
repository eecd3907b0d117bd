import csv

import pytest

import snowpr as api
from tests.crew import SOLVE, costing, define, ran
from tests.reports.tables import rows, table
from tests.shop import ask, snowpr

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
NAMES = ["<img src=x onerror=alert(1)>", "=1+1|$a^$ 模型"]


@pytest.fixture
def visit(browser):
    faults = []
    with browser.new_context() as context:

        def opened(path):
            page = context.new_page()
            page.on(
                "request",
                lambda request: request.url.startswith(path.as_uri()) or faults.append(request.url),
            )
            page.on("console", faults.append)
            page.goto(path.as_uri())
            return page

        yield opened
    assert faults == []


def test_names_stay_text(tmp_path, visit):
    parts = (
        rows(name, results * 9, cost, f",{NAMES[0]}")
        for name, results, cost in zip(NAMES, ("1 ", "0 "), (2, 1), strict=True)
    )
    table(tmp_path, *parts, more=",area")
    done = snowpr(
        tmp_path, "report", "results.csv", "--html", "r.html", "--csv", "r.csv", "--markdown", "-"
    )
    page = visit(tmp_path / "r.html")
    assert (
        page.locator("h1").inner_text() == f"{NAMES[0]} is the best agent here."
        and not page.locator("img").count()
    )
    assert set(NAMES) <= set(page.locator("#pareto svg text").all_text_contents())
    assert set(NAMES) <= set(page.locator("#budgets svg text").all_text_contents())
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#budgets svg text").first.bounding_box()["height"] >= 10
    assert page.locator("#grid td").all_inner_texts()[:3] == ["t0", "1/1", "0/1"]
    with (tmp_path / "r.csv").open() as file:
        assert [(score["agent"], score["tier"]) for score in csv.DictReader(file)] == [
            (NAMES[0], "1"),
            (f"'{NAMES[1]}", "2"),
        ]
    assert (
        done.stdout.startswith("# Which agent?")
        and "<img" not in done.stdout
        and "1|" not in done.stdout
    )


def test_a_benchmarks_own_trials(built, tmp_path, visit):
    benchmark = api.Benchmark.open(built)
    api.describe(benchmark, "shop-1", "Make `half` round down.", variant="terse")
    define(built, mine=costing(9))
    ran(built, "mine")
    define(built, mine=costing(0.5, SOLVE), brief={"extends": "mine", "variant": "terse"})
    ran(built, "mine", "brief", "noop")
    found = ask(built, "report", "--html", tmp_path / "r.html")
    assert [(score["agent"], score["pass_at_1"], score["pareto"]) for score in found["agents"]] == [("brief", 1, True), ("mine", 1, True), ("noop", 0, None)]  # fmt: skip
    assert (found["variants"][0]["comparison"]["b"], found["always_solved"]) == ("mine", ["shop-1"])
    assert {part["by"]: part["value"] for part in found["slices"]}.items() > {"language": "python", "files changed": "1", "services": "none", "cross-language": "no"}.items()  # fmt: skip
    former = found["notes"][0].split("(")[1].split(")")[0]
    assert api.compare("mine", former, benchmark).difference == 1

    benchmark.tasks.update("shop-1", lambda task: task.replace(written_by=("Codex",)))
    assert api.report(benchmark).written_by == {"Codex": ["shop-1"]}

    page = visit(tmp_path / "r.html")
    assert (
        not page.locator(".trials:visible").count()
        and "merged changes" in page.locator("#funnel").inner_text()
    )
    page.locator("#grid a").nth(1).click()
    shown = page.locator(".trials:visible").inner_text()
    assert (
        "mine on shop-1" in shown
        and "regression cases pass" in shown
        and "+    return n // 2" in shown
    )
    snowpr(tmp_path, "report", built, "--html", "shared.html", "--share")
    for secret in ("n // 2", "test_half", "Halve prices", "price.py"):
        assert (
            secret in (tmp_path / "r.html").read_text()
            and secret not in (tmp_path / "shared.html").read_text()
        )

    api.approve(benchmark, ["shop-1"])
    api.create_release(benchmark, "v1")
    assert [score.agent for score in api.report(benchmark, release="v1").agents][-2:] == [
        "mine",
        "noop",
    ]
    api.reject(benchmark, "shop-1", "Unfair.")
    with pytest.raises(api.SnowPRError, match="have been rejected: 3"):
        api.report(benchmark)


def test_the_pass_rate_is_plotted_against_the_scale(tmp_path, visit):
    parts = (
        rows(name, f"{int(name == '_bounded' or scale < 100)} " * 4, more=f",{scale}", start=scale)
        for name in ("direct", "_bounded")
        for scale in (2000, 5, 40)
    )
    table(tmp_path, *parts, more=",scale")
    found = ask(tmp_path, "report", "results.csv", "--html", "r.html")["slices"]
    assert [(part["value"], part["agents"]["direct"]["pass_at_1"]) for part in found] == [
        ("5", 1),
        ("40", 1),
        ("2000", 0),
    ]
    drawn = visit(tmp_path / "r.html").locator(".scaling svg text").all_text_contents()
    assert {"5", "40", "2,000", "direct", "_bounded"} <= set(drawn)
