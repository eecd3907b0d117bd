import pytest

from snowpr import Benchmark, score
from snowpr.rubrics.examples import Examples
from tests.rubrics.questions import GROUNDED, JUDGED, answered, questions, said

pytestmark = pytest.mark.slow


@pytest.fixture
def benchmark(tmp_path, server):
    questions(tmp_path, checklist=JUDGED)
    server.config(tmp_path, "rubric")
    server.script(said(False))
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
    assert [x.answer for x in examples.labels.all().values()] == ["unmet"]
    for key in "11111":
        press(key)
    assert "5 of 6 labelled" in page.inner_text("nav.steps")
    labels = examples.labels.all()
    assert {(x.answer, x.reviewer, x.by) for x in labels.values()} == {("met", "Ada", "person")}
    page.get_by_text("Disagreements").click()
    page.wait_for_load_state()
    assert page.locator(".act").count() == sum(not examples.get(x).is_held_out for x in labels) > 0
