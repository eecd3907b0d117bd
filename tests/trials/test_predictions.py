import json

import pytest

import snowpr as api
from snowpr.errors import InputError
from snowpr.trials import predictions
from snowpr.trials.patches import grade_predictions
from snowpr.trials.predictions import Prediction, read_predictions
from tests.shop import SOURCE, ask, snowpr
from tests.support import git

A = {"instance_id": "shop-1", "model_name_or_path": "né", "model_patch": "a\r\n\u2028"}
B = {"instance_id": "shop-2", "model_name_or_path": "b", "model_patch": None, "cost": {"usd": 1}}
LINES = "\n".join(json.dumps(one, ensure_ascii=False) for one in (A, B))
BY_ID = {one["instance_id"]: one for one in (A, B)}


@pytest.fixture
def fix(built):
    return git(built, "diff", "HEAD~2", "HEAD~", "--", SOURCE) + "\n"


def save(folder, **patches):
    rows = (A | {"model_name_or_path": name, "model_patch": x} for name, x in patches.items())
    (path := folder.parent / "all.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        ("\n" + LINES + "\n").replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        json.dumps([A, B], indent=2).encode(),
        json.dumps(BY_ID).encode(),
        json.dumps(BY_ID).replace('"instance_id"', '"other"').encode(),
        (json.dumps(A, indent=2) + json.dumps(B, indent=2)).encode(),
    ],
    ids=["lines", "windows", "utf-16", "list", "keyed", "only-keyed", "joined"],
)
def test_each_form_reads_the_same(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert read_predictions(tmp_path / "file") == [
        Prediction("shop-1", "né", "a\r\n\u2028".encode()),
        Prediction("shop-2", "b", b""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "holds no predictions"),
        ("{}", "holds no predictions"),
        (LINES[:-9], "not valid JSON.*line 2"),
        ("[" * 100_000, "not valid JSON"),
        ("a\0b", "not a text file"),
        (LINES + "\n\n7", "line 4, is not a prediction"),
        ('[{"instance_id": "a", "patch": "b"}]', "item 1, has no `model_patch`"),
        ('{"model_patch": ""}', "has no `instance_id`"),
        (json.dumps(A | {"model_patch": False}), "`model_patch` that is not a string"),
        (json.dumps(A | {"model_patch": "\ud800"}), "half a character"),
        (json.dumps({"shop-2": A}), "'shop-1' under the key 'shop-2'"),
        ('{"a": {}, "a": {}}', "key 'a' twice"),
    ],
    ids=lambda text: text[:20].replace("\0", ""),
)
def test_a_damaged_file_is_named(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content.encode())
    with pytest.raises(InputError, match=message):
        read_predictions(tmp_path / "file")


def test_the_size_limit(tmp_path):
    with (tmp_path / "file").open("wb") as file:
        file.truncate(predictions.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 200 MB"):
        read_predictions(tmp_path / "file")


def new_file(path):
    return f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"


@pytest.mark.slow
def test_each_prediction_gets_its_verdict(built, fix):
    path = save(
        built,
        right=fix,
        stripped=fix.strip(),
        littered=fix + new_file("src/shop/__pycache__/price.pyc"),
        wrong=fix.replace("n // 2", "n // 3"),
        null=None,
        blank="\n",
        prose="I could not do it.",
        half=fix + fix.replace(SOURCE, "src/shop/absent.py"),
        reversed=git(built, "diff", "HEAD~", "HEAD~2", "--", SOURCE),
        outside=fix + new_file("../outside"),
    )
    grades = {grade["agent"]: grade for grade in ask(built, "grade", "--predictions", path, code=1)}
    assert {(grade["task"], grade["release"]) for grade in grades.values()} == {("shop-1", None)}
    assert [grade["verdict"] for grade in grades.values()] == ["pass"] * 3 + ["fail"] * 7
    assert grades["littered"]["submission"] == grades["right"]["submission"]
    assert "test_half" in grades["wrong"]["reason"]
    assert grades["null"]["reason"] == grades["blank"]["reason"] == "The patch is empty."
    for name in ("prose", "half", "reversed", "outside"):
        assert grades[name]["reason"].startswith("The patch does not apply"), name
    assert "absent.py" in grades["half"]["reason"]


@pytest.mark.slow
def test_the_newest_release_is_the_default_and_an_error_is_no_fail(built, fix):
    benchmark = api.Benchmark.open(built)
    api.approve(benchmark, ["shop-1"], "Test", "model")
    api.create_release(benchmark, "v1")
    path = save(built, mine=fix)
    output = snowpr(built, "grade", "--predictions", path, "--timeout", 0.01, code=3).stdout
    assert (
        "mine: error (shop-1)" in output and "against release v1: 0 pass, 0 fail, 1 error" in output
    )
    next(built.glob(".snowpr/releases/v1/objects/pack/*.pack")).unlink()
    [(_, grade)] = grade_predictions(benchmark, path).grades
    assert (grade.verdict, "object store" in grade.reason) == ("error", True)


def test_unknown_ids_stop_all_grading(built, tmp_path):
    (tmp_path / "file").write_text(json.dumps([A, B, A | {"instance_id": "django-1"}]))
    output = snowpr(built, "grade", "--predictions", tmp_path / "file", code=2).stderr
    assert output.startswith(
        "Error: This benchmark does not have 'shop-2' and 'django-1', so nothing"
    )


@pytest.mark.parametrize(
    "words", [[], ["a", "--predictions", "b"], ["a", "--predictions", "b", "--drafts"]]
)
def test_either_trials_or_predictions(tmp_path, words):
    assert "--predictions" in snowpr(tmp_path, "grade", *words, code=2).stderr
