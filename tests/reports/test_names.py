"""Names that look alike, and stray lines, in every reader of results and predictions."""

import json

import pytest

from snowpr import SnowPRError, compare, report
from snowpr.storage.names import plain_name
from snowpr.trials.predictions import read_predictions
from tests.reports.test_left_out import harbor, keep
from tests.support import write

NAME = "café bot"
UNSEEN = [
    "cafe\u0301 bot",
    "café\xa0bot",
    "café  bot",
    "\x1b[32mcafé bot\x1b[0m",
    "\ufeffcafé bot\u200b",
    "ca\u200dfé bot\u202c",
]
ROW = {"instance_id": "t", "model_name_or_path": "a", "resolved": True, "model_patch": ""}


def lines(*rows):
    return "".join(json.dumps(ROW | row) + "\n" for row in rows)


@pytest.mark.parametrize("other", UNSEEN, ids=ascii)
def test_what_nobody_can_see_makes_no_second_agent_or_task(tmp_path, other):
    files = {
        "a.csv": f"task,agent,passed\n{NAME},{NAME},1\n{other},{other},1\n{NAME},b,0\n",
        "b.jsonl": lines({"instance_id": other, "model_name_or_path": other}),
        f"{other}.run.json": json.dumps({"resolved_ids": [other]}),
        "job/t/result.json": harbor(other),
    }
    write(tmp_path, files)
    sources = [*(tmp_path / name for name in [*files][:3]), f"{other}={tmp_path / 'job'}"]
    found = report(sources=sources, agents=[other])
    assert [(score.agent, score.tasks, score.trials) for score in found.agents] == [(NAME, 1, 5)]
    assert compare(other, "b", sources=sources).a == NAME
    [prediction] = read_predictions(tmp_path / "b.jsonl")
    assert (prediction.task, prediction.agent) == (NAME, NAME)


@pytest.mark.parametrize("column", ["instance_id", "model_name_or_path"])
@pytest.mark.parametrize(
    "other", ["GPT-4o", "gpt\u20134o", "gpt-4\u043e", "gpt-\uff14o"], ids=ascii
)
def test_names_that_look_alike_are_refused_with_both_spellings(tmp_path, column, other):
    first, second = lines({column: "gpt-4o"}), lines({column: other})
    write(tmp_path, {"a": first, "b": second, "both": first + second})
    for names in (["a", "b"], ["both"]):
        with pytest.raises(SnowPRError) as refusal:
            report(sources=[tmp_path / name for name in names])
        assert "'gpt-4o'" in str(refusal.value) and ascii(other) in str(refusal.value)


def test_names_that_differ_on_purpose_stay_as_they_are(tmp_path):
    for name in ("\U0001f469\u200d\U0001f4bb", "\u0645\u06cc\u200c\u0631\u0648\u0645", "x\xb2"):
        assert plain_name(name) == name
    for agent in ("mine", "Mine"):
        keep(tmp_path / agent[0].encode().hex(), agent, "a")
    assert len(report(sources=[*tmp_path.iterdir()]).agents) == 2


@pytest.mark.parametrize("number", [1, 2, 4])
@pytest.mark.parametrize(
    "stray",
    ["Starting", "[INFO] go", "[12:00] go", "2025-01-01 go", "task,agent,passed", "7", "[1]", "{", '{"instance_id":', '{"total": {"n": 3}}'],
)  # fmt: skip
def test_a_stray_line_is_refused_by_its_number(tmp_path, stray, number):
    rows = lines({}, {}, {}).splitlines()
    rows.insert(number - 1, stray)
    (path := tmp_path / "file.jsonl").write_text("\n".join(rows) + "\n")
    for read in (read_predictions, lambda path: report(sources=[path])):
        with pytest.raises(SnowPRError, match=rf"file.jsonl, line {number},.*[Rr]emove"):
            read(path)


def test_joined_and_indented_objects_are_read_and_a_fault_in_one_has_its_line(tmp_path):
    (path := tmp_path / "file").write_text(f"{json.dumps(ROW, indent=2)}\n\ufeff{lines({})}")
    assert report(sources=[path]).agents[0].trials == len(read_predictions(path)) == 2
    path.write_text(json.dumps([ROW], indent=2).replace("true", "yes"))
    with pytest.raises(SnowPRError, match="line 5, is not valid JSON"):
        report(sources=[path])
