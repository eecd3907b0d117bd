import json
import os
import random

import pytest

from snowpr.agents.events import claude, codex, cursor, mini, own
from snowpr.agents.phases import Phases
from snowpr.agents.result import AgentResult
from snowpr.config.agents import Price
from snowpr.records.trajectory import Actor
from snowpr.records.work import Cost, Tokens
from snowpr.storage.data import DataFiles
from tests.agents.events import BY_MODEL, CLAUDE, CODEX, CURSOR, USAGE, said, text, used


def reading(folder, reader, events=(), **files):
    (folder / "stdout").write_text("".join(json.dumps(one) + "\n" for one in events))
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return reader.read(folder)


def test_a_subagents_steps_and_tokens_count(tmp_path):
    small = {"inputTokens": 40, "outputTokens": 2}
    events = [
        said("m1", used("t1", "Task"), USAGE),
        said("m1", text("Again the same usage."), USAGE),
        said("s1", used("t2"), {"input_tokens": 40, "output_tokens": 2}, "t1", "small"),
    ]
    last = {"type": "result", "usage": USAGE}
    for end in ([], [last], [last | {"modelUsage": {"big": BY_MODEL, "small": small}}]):
        result = reading(tmp_path, claude, [*events, *end])
        assert result.total == Tokens(input=1040, cached=600, cache_write=100, output=52)
        assert (result.steps, result.tool_calls) == (2, {"Task": 1, "Bash": 1})
    assert result.total.new == 492
    prices = {"big": Price(input=10, cached=1, cache_write=20, output=100)}
    assert result.cost(prices, "big") == Cost()
    cost = result.cost(prices | {"small": Price(input=1, output=5)}, "big")
    assert (cost.usd, cost.basis) == (
        pytest.approx((3000 + 600 + 2000 + 5000 + 50) / 1e6),
        "priced",
    )


def test_what_is_not_known_is_not_zero(tmp_path):
    prices = {"m": Price(input=1, output=1)}
    spawning = {"type": "item.completed", "item": {"id": "x", "type": "collab_tool_call"}}
    for reader, events in (
        (codex, CODEX[:-1]),
        (codex, [spawning, *CODEX]),
        (cursor, CURSOR[:-1]),
        (own, []),
    ):
        result = reading(tmp_path, reader, events)
        assert (result.total, result.cost(prices, "m")) == (None, Cost(usd=None, basis="unknown"))
    assert (result.steps, result.tool_calls) == (None, None)
    unpriced = {"info": {"model_stats": {"instance_cost": 0.0}}}
    assert reading(tmp_path, mini, trajectory=unpriced).reported_usd is None
    assert AgentResult(reported_usd=0).cost(prices, "m") == Cost(usd=0, basis="reported")


def test_a_command_tells_its_totals_or_its_trajectory(tmp_path):
    metrics = {"prompt_tokens": 100, "cached_tokens": 30, "completion_tokens": 5, "cost_usd": 0.5}
    call = {"tool_call_id": "a", "function_name": "ls", "arguments": {}}
    inner = {
        "steps": [{"source": "agent", "message": "", "metrics": metrics, "tool_calls": [call]}]
    }
    result = reading(tmp_path, own, trajectory=inner | {"subagent_trajectories": [inner]})
    assert (result.steps, result.tool_calls, result.reported_usd) == (2, {"ls": 2}, 1)
    assert result.total == Tokens(input=200, cached=60, output=10)
    totals = {"input_tokens": 9, "cached_tokens": 4, "output_tokens": 1, "steps": 3, "cost_usd": 0}
    result = reading(tmp_path, own, trajectory={}, usage=totals)
    assert (result.total.new, result.steps, result.reported_usd) == (6, 3, 0)


@pytest.mark.parametrize("cost", ["NaN", "-1", "1e999", "true", '"0.5"', "1" * 5000])
def test_a_cost_that_is_none_is_unknown(tmp_path, cost):
    (tmp_path / "usage.json").write_text(f'{{"cost_usd": {cost}}}')
    assert own.read(tmp_path).reported_usd is None


def test_a_link_or_a_pipe_is_not_read(tmp_path):
    (tmp_path / "private").write_text('{"cost_usd": 5}')
    (tmp_path / "usage.json").symlink_to("private")
    os.mkfifo(tmp_path / "trajectory.json")
    assert own.read(tmp_path).reported_usd is None


@pytest.mark.parametrize("reader", [claude, codex, cursor, mini, own])
def test_no_events_crash_a_reader(tmp_path, reader):
    chance = random.Random(0)
    junk = [None, True, -1, 1e30, "x\ud800", [], {}, [[1]], {"type": "result"}]
    reply = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"arguments": "{}"}}]}
    step = {"source": "agent", "tool_calls": [{"arguments": {}}], "observation": {"results": [{}]}}
    saved = {"messages": [reply, {"role": "exit"}], "steps": [step], "info": {"exit_status": "x"}}

    def spoilt(value):
        if chance.random() < 0.08:
            return chance.choice(junk)
        if isinstance(value, dict):
            return {key: spoilt(one) for key, one in value.items()}
        return list(map(spoilt, value)) if isinstance(value, list) else value

    steps = 0
    for _ in range(100):
        events = map(spoilt, CLAUDE + CODEX + CURSOR)
        result = reading(tmp_path, reader, events, trajectory=spoilt(saved))
        trajectory = result.trajectory(Actor(name="a", version="1"), "Do.", result.cost({}, None))
        steps += len(json.loads(json.dumps(trajectory.model_dump()))["steps"]) - 1
    assert steps > 50


@pytest.mark.parametrize(
    "usage",
    [
        {"output_tokens": 9},
        {"input_tokens": 9},
        {"input_tokens": 1, "cached_tokens": 9, "output_tokens": 1},
        [],
    ],
)
def test_half_a_usage_is_not_priced(tmp_path, usage):
    result = reading(tmp_path, own, usage=usage)
    assert result.total is None and "usage file" in result.warning


@pytest.mark.parametrize(
    ("phase", "calls"),
    [
        ("explore", ["Read", "grepToolCall", "read_file", "$ cat tests/test_a.py", "$ grep -rn pytest . 2>/dev/null", "$ sed -n 1,9p a.py"]),
        ("edit", ["Edit", "file_change", "write_file", "$ sed -i s/a/b/ a.py", "$ cat <<E > a.py", "$ edit_file('a', 'b', 'c')"]),
        ("verify", ["$ cd a && python -m pytest -q | tail", "$ bash -lc 'go test ./...'", "$ X=1 ./gradlew test", "$ shell('pytest')"]),
        ("other", ["TodoWrite", "Task", "$ echo done"]),
    ],
)  # fmt: skip
def test_calls_are_sorted_into_phases(phase, calls):
    for call in calls:
        (turn := AgentResult().turn()).call(
            "", *(("Bash", {"command": call[2:]}) if call[0] == "$" else (call, {}))
        )
        assert Phases.load(DataFiles()).count([turn]) == {phase: 1}, call
