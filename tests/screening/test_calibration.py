import codecs

import pytest

from snowpr import Benchmark, SnowPRError
from snowpr.pipeline.build.screening import judge
from snowpr.pipeline.results.calibrate import calibrate_judge
from snowpr.statistics import share, spearman
from tests.llm.server import by_text, judged
from tests.shop import FIX, ask, attempt, snowpr
from tests.support import write

LABELS = "id,label\nshop-1,keep\nshop-2,keep\nshop-3,reject\nshop-4,keep\n"


@pytest.fixture
def scored(four, server):
    """It rejects shop-2 alone. shop-1 is hard, shop-4 is easy."""
    server.config(four.path, "judge")
    replies = {
        "def alpha": judged(difficulty="hard"),
        "def beta": judged(("sweep", "def beta(n):")),
        "def gamma": judged(),
        "def delta": judged(difficulty="easy"),
    }
    server.script(by_text(replies))
    judge(Benchmark.open(four.path))
    return four.path


def against(folder, content):
    write(folder, {"labels": content})
    return calibrate_judge(Benchmark.open(folder), labels=folder / "labels")


@pytest.mark.slow
def test_precision_recall_and_correlation(scored):
    rates = {1: "0000", 2: "1000", 3: "1110", 4: "1111", 9: "1"}
    rows = [f"shop-{key},a,{n},{one}" for key, row in rates.items() for n, one in enumerate(row)]
    table = "\n".join(["task,agent,trial,passed", *rows, "shop-4,a,9,error"])
    write(scored, {"labels.csv": LABELS.replace("4,keep", "4,reject"), "trials.csv": table})
    words = ("calibrate", "trials.csv", "--labels", "labels.csv")
    said = ask(scored, *words)
    found = said["judge"]
    assert (found["precision"], found["recall"]) == (1 / 3, 1 / 2)
    assert found["disagreements"] == ["shop-2", "shop-3", "shop-4"]
    assert found["spearman"] == pytest.approx(0.9**0.5) and found["p_value"] == pytest.approx(1 / 6)
    assert found["pass_rates"] == {"easy": 1, "medium": 0.5, "hard": 0}
    assert said["notes"] == [
        "Left out, as unknown or not judged: 1 of the tasks with trials, such as shop-9.",
        "Trials that are left out, as they are errors: 1.",
    ]
    shown = snowpr(scored, *words).stdout
    assert "Precision of keeping: 33% (95% interval: 6% to 79%)" in shown and "+0.95" in shown


@pytest.mark.slow
def test_decisions_and_trial_folders_are_used_and_their_limits_are_said(built, server):
    assert "No candidate has been judged" in snowpr(built, "calibrate", code=2).stderr
    server.config(built, "judge")
    snowpr(built, "judge")
    assert "Precision and recall: unknown" in snowpr(built, "calibrate").stdout
    snowpr(built, "approve", 1, "--by", "model")
    trial = attempt(built, FIX).root
    assert "no graded trial" in snowpr(built, "calibrate", trial, code=2).stderr
    snowpr(built, "grade", trial)
    said = ask(built, "calibrate", trial, trial.parent)
    assert said["labelled_by"] == {"model": 1} and "recall is overstated" in said["notes"][0]
    assert (said["judge"]["pass_rates"], said["judge"]["spearman"]) == ({"medium": 1}, None)


def test_labels_as_people_save_them_give_the_same(scored):
    clean = against(scored, LABELS).judge
    assert (clean.kept_rightly, clean.kept_wrongly, clean.rejected_wrongly) == (2, 1, 1)
    for content in (
        codecs.BOM_UTF8 + LABELS.replace("\n", "\r\n").encode(),
        LABELS.replace(",", "\t").encode("utf-16"),
        'sep=;\nOur labels, May\n\nNote; PR ; Label\n"a; b";1;Yes\n;;\n;#2;TRUE\n;3;0\n;4.0;approve\n;5;\n',
        LABELS + LABELS,
        '{"id": 1, "keep": true}\n\n{"id": 2, "keep": true}\n{"id": 3, "keep": false}\n{"id": 4, "keep": 1}',
        '[{"id": 1, "keep": 1}, {"id": 2, "keep": 1},\n{"id": 3, "keep": 0}, {"id": 4, "keep": 1}]',
    ):
        assert against(scored, content).judge == clean, content


def test_a_wrong_file_of_labels_is_explained(scored):
    for content, said in {
        "": "lacks one of the columns `id` and `label`",
        "id,score\n1,3": "lacks one of the columns",
        "id,label\n1,maybe": "line 2, has 'maybe' as `label`. Write keep or reject.",
        "id,label\n,keep": "line 2, has no `id`",
        'id,label\n1,"keep\n2,keep': "not valid CSV",
        LABELS + "1,reject": "line 6, gives shop-1 another label",
        '{"id": 1, "label": "keep"}\n{"id"': "line 2, is not valid JSON",
        "[1]": "item 1, is not a JSON object",
    }.items():
        with pytest.raises(SnowPRError, match=said):
            against(scored, content)


@pytest.mark.slow
def test_too_little_data_gives_no_figure():
    assert share(0, 0) is None and spearman([0, 1], [0, 1]) is None
    assert spearman([1, 1, 1], [0, 0.5, 1]) is None
    assert share(8, 10).interval == pytest.approx((0.490, 0.943), abs=0.001)
