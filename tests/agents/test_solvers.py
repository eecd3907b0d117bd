import json
from pathlib import Path

import pytest

from snowpr import Benchmark, add_pack, report
from snowpr.agents.solvers.answer import MergedAnswer, last_object, merged
from snowpr.agents.solvers.material import Material, as_text
from tests.authoring.reader import READERS, files_in
from tests.crew import define, kept, ran, tried
from tests.llm.server import OVERFLOW, Raw, completion, text_of
from tests.shop import FIXED, SOURCE
from tests.support import write


def solver(harness, server, **more):
    llm = {"url": server.url, "retries": 0, "context": 8000, "max_tokens": 2000}
    return {"harness": harness, "model": "m", "llm": llm, **more}


def faultless(request):
    """A model that makes no mistake about what it is shown, with two bytes to a token."""
    text = text_of(request)
    if len(text) > 2 * 6000:
        return OVERFLOW
    files = files_in(text)
    name = (
        "broken-references"
        if "catalog.csv" in files
        else "two-currencies"
        if "rates.csv" in files
        else "metric-drift"
    )
    return completion(
        f"Let me see {{that}}.\n```json\n{json.dumps(READERS[name](files))}\n```",
        usage=(len(text) // 2, 50),
    )


@pytest.mark.slow
def test_only_the_bounded_one_gets_past_its_context(tmp_path, server):
    tasks = add_pack(
        benchmark := Benchmark(tmp_path), "dataops", scales=[5, 300], only=[*READERS], repeats=2
    ).tasks
    server.script(faultless)
    define(tmp_path, direct=solver("direct", server), bounded=solver("bounded", server))
    results = ran(tmp_path, "direct", "bounded", tasks=[one.id for one in tasks]).results
    for one in map(kept, results):
        is_large = one.trial.task.endswith("x300")
        if is_large and one.work.agent == "direct":
            assert (one.grade.verdict, one.work.ending) == ("fail", "context")
            assert one.grade.reason.startswith(
                "The agent overflowed its model's context. A prompt of"
            )
        else:
            assert (one.grade.verdict, one.work.steps > 1) == ("pass", is_large), one.grade.reason
    by_scale = [x for x in report(benchmark).slices if x.by == "dataops scale"]
    rates = [
        (x.value, x.agents["direct"].pass_at_1, x.agents["bounded"].pass_at_1) for x in by_scale
    ]
    assert rates == [("5", 1, 1), ("300", 0, 1)]


@pytest.mark.slow
@pytest.mark.parametrize("harness", ["direct", "bounded"])
class TestEither:
    def test_with_no_records_toml_it_edits_files(self, built, server, harness):
        server.script("I do not know.", {SOURCE: FIXED, "../out": "x"})
        made = tried(built, solver(harness, server))
        assert (
            b"+    return n // 2" in made.files["submission.diff"] and "../out" in made.work.warning
        )
        assert (made.work.ending, made.work.steps, made.work.tokens.input) == ("finished", 2, 200)
        assert SOURCE in files_in(text_of(server.requests[0])) and "test_half" not in str(
            server.requests
        )

    @pytest.mark.parametrize(
        ("reply", "budget", "ending", "fault"),
        [
            ("No idea.", {}, "crashed", None),
            ("No idea.", {"steps": 1}, "steps", None),
            ("No idea.", {"tokens": 50}, "tokens", None),
            (completion("{", finish="length"), {}, "reply", None),
            (completion("{}", usage=(7000, 1)), {}, "context", None),
            (Raw(401, {}), {}, "crashed", "outage"),
        ],
    )
    def test_it_says_why_it_stopped(self, built, server, harness, reply, budget, ending, fault):
        server.script(reply)
        work = tried(built, solver(harness, server, **budget)).work
        assert (work.ending, work.fault and work.fault.kind) == (ending, fault)


def test_lines_with_one_key_stay_together_under_their_headers(tmp_path):
    files = {
        "a.csv": b"\xef\xbb\xbfid,n\r\nK1,1\r\nK2,2",
        "b.txt": "K2 b\nK1 b\n",
        "c.txt": Path("/etc/passwd"),
    }
    write(tmp_path, files | {"records.toml": "lines = ['*.csv', '*.txt']\nkey = 'K\\d'"})
    material = Material.read(tmp_path)
    assert [files_in(as_text([one], material.heads)) for one in material.groups] == [
        {"a.csv": "id,n\nK1,1\n", "b.txt": "K1 b\n"},
        {"a.csv": "id,n\nK2,2\n", "b.txt": "K2 b\n"},
    ]


def test_answers_merge_by_key():
    ours, theirs = (
        {"a": {"x": 1}, "b": [1], "c": "old", "n": 1},
        {"a": {"y": 2}, "b": [1, 2], "c": "new", "n": 0.5},
    )
    assert merged(ours, theirs) == {"a": {"x": 1, "y": 2}, "b": [1, 2], "c": "old", "n": 1.5}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('Say {"a": 1}, or rather {"a": {"b": 2}}. Done {x}.', {"a": {"b": 2}}),
        ("```json\n{ }\n```", {}),
        ('{"a": {"b": 2}, "c": }', None),
        ('{"a":' * 100_000, None),
    ],
    ids=range(4),
)
def test_the_last_object_of_a_reply_is_its_answer(text, found):
    assert last_object(text) == found


def test_an_answer_writes_nothing_outside_the_workspace(tmp_path):
    write(top := tmp_path / "workspace", {"link": tmp_path, ".git/HEAD": "x"})
    answer = MergedAnswer(top, None)
    answer.add(
        dict.fromkeys(
            ("../a", "link/b", str(tmp_path / "c"), ".git/config", "", "\0", "new/d"), "text"
        )
    )
    assert "../a" in answer.write()
    assert [x.name for x in tmp_path.iterdir()] == ["workspace"] and not (
        top / ".git/config"
    ).exists()
    assert (top / "new/d").read_text() == "text"
