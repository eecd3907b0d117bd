"""No report, event or message, however damaged, crashes what reads it."""

import json
from contextlib import suppress

import pytest

from snowpr import SnowPRError, report
from snowpr.agents.events import claude, codex, cursor
from snowpr.agents.solvers.answer import last_object
from snowpr.forges.messages import MessageReader
from snowpr.records.base import to_json
from snowpr.rubrics.checklist import parse
from snowpr.runners.bazel.events import read_events
from snowpr.runners.command.reports import read_reports
from snowpr.runners.dbt import events as dbt
from snowpr.runners.pytest import events as pytest_events
from snowpr.storage.data import DataFiles
from snowpr.storage.files import decode
from tests.agents.events import CLAUDE, CODEX, CURSOR
from tests.damage import damaged, seeds

JUNIT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="s"><testcase classname="a" name="b" time="0.1"><failure message="m">t</failure></testcase></testsuite>"""
JEST = {
    "status": "passed",
    "ancestorTitles": ["a"],
    "title": "b",
    "duration": 3,
    "failureMessages": ["m"],
}
GO = [
    {"Action": "run", "Test": "TestA"},
    {"Action": "output", "Test": "TestA", "Output": "--- FAIL: TestA\n"},
    {"Action": "fail", "Test": "TestA", "Elapsed": 0.1},
    {"Action": "output", "Output": "FAIL\n"},
    {"Action": "fail"},
]
LIBTEST = [
    {"type": "suite", "event": "started"},
    {"type": "test", "event": "started", "name": "a", "class": "c"},
    {"type": "test", "event": "failed", "name": "a", "class": "c", "stdout": "m", "exec_time": 1},
    {"type": "suite", "event": "failed"},
]
FILE = {"name": "test.xml", "uri": "file:///a/test.xml"}
BAZEL = [
    {"id": {"targetConfigured": {"label": "//a"}}, "configured": {"targetKind": "cc_test rule"}},
    {"id": {"actionCompleted": {"primaryOutput": "o"}}, "action": {"stderr": FILE}},
    {
        "id": {"targetCompleted": {"label": "//a"}},
        "children": [{"actionCompleted": {"primaryOutput": "o"}}],
    },
    {
        "id": {"testResult": {"label": "//a"}},
        "testResult": {
            "status": "PASSED",
            "testAttemptDurationMillis": "5",
            "testActionOutput": [FILE],
        },
    },
    {
        "id": {"buildMetrics": {}},
        "buildMetrics": {"actionSummary": {"runnerCount": [{"name": "remote", "count": 1}]}},
        "lastMessage": True,
    },
]
PYTEST = [
    {"event": x, "id": "a.py::b[1]", "outcome": "passed", "seconds": 1}
    for x in ("start", "step", "finish")
]
DBT = [
    {"start": "m"},
    {
        "case": {
            "id": "a::b",
            "unit": "a",
            "source": {"path": "a", "name": "b"},
            "outcome": "passed",
        }
    },
    {"done": True},
]
ROWS = [{"task": x, "agent": "a", "trial": 1, "passed": True, "cost_usd": 0.5} for x in "ab"]
HARBOR = {
    "task_name": "t",
    "trial_name": "t__1",
    "agent_info": {"name": "a", "model_info": {"name": "m"}},
    "agent_result": {"cost_usd": 1, "n_input_tokens": 5},
    "verifier_result": {"rewards": {"reward": 1}},
    "agent_execution": {
        "started_at": "2026-01-01T00:00:00Z",
        "finished_at": "2026-01-01T00:01:00Z",
    },
}
SWEBENCH = {
    "submitted_ids": ["a", "b"],
    "resolved_ids": ["a"],
    "unresolved_ids": ["b"],
    "error_ids": [],
    "empty_patch_ids": [],
}


def lines(events):
    return "".join(json.dumps(one) + "\n" for one in events)


def of_a_tool(kind):
    return lambda path: read_reports([path], kind, path.parent).cases


def of_an_agent(harness):
    return lambda path: harness.read(path.parent).turns


def refusing(read):
    def attempt(path):
        with suppress(SnowPRError):
            return read(path)

    return attempt


reported = refusing(lambda path: to_json(report(None, [path])))
PARSERS = {
    "junit": (JUNIT, of_a_tool("junit")),
    "jest": (
        lines([{"testResults": [{"name": "a.js", "assertionResults": [JEST]}]}]),
        of_a_tool("jest"),
    ),
    "go": (lines(GO), of_a_tool("go")),
    "libtest": (lines(LIBTEST), of_a_tool("libtest")),
    "bazel": (lines(BAZEL), lambda path: read_events(path.read_bytes()).targets),
    "pytest": (lines(PYTEST), lambda path: pytest_events.read_report(path, ["a.py"], None).results),
    "dbt": (lines(DBT), lambda path: dbt.read_report(path).results),
    "claude": (lines(CLAUDE), of_an_agent(claude)),
    "codex": (lines(CODEX), of_an_agent(codex)),
    "cursor": (lines(CURSOR), of_an_agent(cursor)),
    "reply": (lines([{"a": [1]}]), lambda path: last_object(decode(path.read_bytes()))),
    "message": (
        "Merge pull request #12 from a/b\n\nHalve it (#12)\nSee merge request a/b!12\n",
        lambda path: MessageReader(DataFiles()).read(decode(path.read_bytes())),
    ),
    "checklist": (
        '[a]\nquestion = "?"\nstructure.sql = "Merge When[then=x]"\n[b]\nquestion = "?"\nstructure.go = "(block) @a"\n',
        refusing(lambda path: parse("c", decode(path.read_bytes()), DataFiles())),
    ),
    "rows.jsonl": (lines(ROWS), reported),
    "rows.csv": ('task,agent,passed,cost_usd\n"a",b,true,$1.50\nc,b,0,2\n', reported),
    "result.json": (lines([HARBOR]), reported),
    "model.run.json": (lines([SWEBENCH]), reported),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damage_never_crashes_it(tmp_path, name):
    (text, read), path = PARSERS[name], tmp_path / (name if "." in name else "stdout")
    path.write_text(text)
    assert read(path)
    for random in seeds(150):
        path.write_bytes(damaged(text.encode(), random))
        read(path)
