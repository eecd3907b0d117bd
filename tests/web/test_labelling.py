import pytest

from snowpr import Benchmark, score
from snowpr.rubrics.examples import Examples
from tests.rubrics.questions import GROUNDED, JUDGED, answered, judge_says, questions

pytestmark = pytest.mark.slow


@pytest.fixture
def benchmark(tmp_path, server):
    questions(tmp_path, checklist=JUDGED)
    server.config(tmp_path, "rubric")
    server.script(judge_says(False))
    found = Benchmark.open(tmp_path)
    for number in range(6):
        answered(found, f"{GROUNDED}<script>alert({number})</script>", f"trials/{number}")
    score(found, [tmp_path / "trials"])
    return found


def test_examples_are_labelled_blind_from_the_keyboard(visit, benchmark):
    page, examples = visit(), Examples(benchmark.home)

    def press(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    page.get_by_text("Label examples").click()
    page.wait_for_load_state()
    shown = page.inner_text("main")
    assert "Can it be retried?" in shown and "<script>" in shown and "So it reads" not in shown
    for key in "j2k":
        press(key)
    assert [label.answer for label in examples.labels.all().values()] == ["unmet"]
    for key in "11111":
        press(key)
    assert "5 of 6 labelled" in page.inner_text("nav.steps")
    labels = examples.labels.all()
    assert {(label.answer, label.reviewer, label.by) for label in labels.values()} == {
        ("met", "Ada", "person")
    }
    page.get_by_text("Disagreements").click()
    page.wait_for_load_state()
    assert (
        page.locator(".act").count() == sum(not examples.get(key).is_held_out for key in labels) > 0
    )
