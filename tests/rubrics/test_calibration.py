import pytest

from snowpr import Benchmark, score
from snowpr.records.rubric import Example
from snowpr.rubrics.calibration import calibrate, load_calibrations, why_uncalibrated
from snowpr.rubrics.examples import Examples
from snowpr.statistics import kappa
from tests.llm.server import text_of
from tests.rubrics.questions import GROUNDED, JUDGED, UPSERT, answered, judge_says, questions
from tests.shop import ask, snowpr

OTHER = {"met": "unmet", "unmet": "met"}


def labelled(root, count, label):
    examples = Examples((benchmark := Benchmark(root)).home)
    for number in range(count):
        about = {"task": "t", "question": "?", "description": "", "model": "m", "judge": "j"}
        answer = [*OTHER][number % 2]
        one = Example(asked="concern", shown=[str(number)], concern="c", answer=answer, **about)
        examples.put(one)
        examples.label(one.key, label(one), "a script", "model")
    [found] = calibrate(benchmark)
    return found


def test_kappa_is_cohen_s():
    pairs = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15
    assert kappa(pairs) == pytest.approx(0.4)
    assert kappa([("y", "y"), ("y", "n")]) == 0 and kappa([("y", "y")]) is None


def test_only_held_out_labels_count(tmp_path):
    found = labelled(
        tmp_path,
        45,
        lambda example: example.answer if example.is_held_out else OTHER[example.answer],
    )
    assert (found.agreement, found.kappa, found.lacks) == (1, 1, "")
    assert len(found.disagreements) == found.tuning == 45 - found.held_out > 0
    assert found.labelled_by == {"model": found.held_out}
    known = load_calibrations(Benchmark(tmp_path).home)
    assert why_uncalibrated(known, "concern", "j", ["c"]) == ""
    assert "no held-out label" in why_uncalibrated(known, "concern", "j", ["c", "new"])
    assert why_uncalibrated(known, "concern", "another prompt") and why_uncalibrated(
        known, "design", "j"
    )


@pytest.mark.parametrize(
    ("count", "label", "lacks"),
    [
        (12, lambda example: example.answer, "and needs 20"),
        (45, lambda example: "met", "all alike"),
        (
            45,
            lambda example: OTHER[example.answer] if example.is_held_out else example.answer,
            "its kappa is -",
        ),
    ],
)
def test_what_is_not_calibrated(tmp_path, count, label, lacks):
    found = labelled(tmp_path, count, label)
    assert lacks in found.lacks
    assert not any(
        Examples(Benchmark(tmp_path).home).get(key).is_held_out for key in found.disagreements
    )


@pytest.mark.slow
def test_labels_lift_the_mark_until_the_judge_changes(tmp_path, server):
    questions(tmp_path, checklist=JUDGED)
    server.config(tmp_path, "rubric")
    server.script(lambda request: judge_says(UPSERT in text_of(request), UPSERT))
    benchmark = Benchmark.open(tmp_path)
    for number in range(40):
        answered(benchmark, f"{GROUNDED}Note {number}. {UPSERT * (number % 2)}", f"trials/{number}")
    assert "not calibrated" in str(score(benchmark, [tmp_path / "trials"]).notes)
    examples = Examples(benchmark.home)
    while one := examples.next_to_label()[0]:
        examples.label(
            one.key, [*OTHER][UPSERT not in examples.text(one.shown[0])], "a script", "model"
        )
    assert "m on concerns: calibrated." in snowpr(tmp_path, "calibrate").stdout
    assert "not calibrated" not in str(ask(tmp_path, "report", "trials"))
    server.config(tmp_path, "rubric", more="temperature = 0.9")
    snowpr(tmp_path, "score", "trials")
    assert "not calibrated" in str(ask(tmp_path, "report", "trials"))
    assert ask(tmp_path, "calibrate")["rubrics"][0]["lacks"] == ""
