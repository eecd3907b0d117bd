import json
import sqlite3
import time

import pytest

from snowpr.agents.builtin import kernel_client
from tests.crew import tried
from tests.llm.server import OVERFLOW, Raw, call, completion, results_in
from tests.shop import SOURCE
from tests.support import write

pytestmark = pytest.mark.slow
STEPS = [
    ("search", {"pattern": "def h.lf"}),
    ("read_file", {"path": SOURCE, "start": 5, "lines": 1}),
    ("edit_file", {"path": SOURCE, "old": "return n\n", "new": "return n // 2\n"}),
    ("edit_file", {"path": SOURCE, "old": "return", "new": ""}),
    ("write_file", {"path": "new/é.txt", "content": "é\r\n"}),
    ("shell", {"command": "python -c 'from shop.price import half; print(half(8))'; exit 3"}),
    ("sql", {"query": "SELECT 6 * 7 AS answer"}),
    ("sql", {"query": "SELECT n FROM t", "database": "data.db"}),
]


def builtin(server, **more):
    return {"harness": "builtin", "model": "m", "llm": {"url": server.url, "retries": 0}, **more}


def python(*codes):
    return [*(call("python", code=one) for one in codes), "Done."]


def test_both_modes_have_the_same_operations(built, server):
    with sqlite3.connect(built / "data.db") as database:
        database.execute("CREATE TABLE t AS SELECT 5 AS n")
    scripts = {
        "code": [completion(calls=STEPS), "Done."],
        "repl": python(*(f"{name}(**{given!r})" for name, given in STEPS)),
    }
    seen, trees = {}, set()
    for mode, script in scripts.items():
        server.script(*script)
        trees.add(
            tried(built, builtin(server, mode=mode, add={"data.db": "data.db"})).work.submission
        )
        seen[mode] = [one.removeprefix("Line 1: ") for one in results_in(server.requests[-1])]
        offered = [one["function"]["name"] for one in server.requests[0]["tools"]]
        assert set(offered) == ({"python"} if mode == "repl" else {name for name, _ in STEPS})
    assert "edit_file(path, old, new)" in server.requests[0]["messages"][0]["content"]
    assert len(trees) == 1 and seen["code"] == seen["repl"]
    found, line, _, twice, _, ran, duck, lite = seen["code"]
    assert (found, line) == (f"./{SOURCE}:5:def half(n):\n", "def half(n):\n")
    assert "2 times" in twice and ran == "4\n[exit code 3]"
    assert (duck, lite) == ("[{'answer': 42}]", "[{'n': 5}]")


def test_the_repl_persists_is_sealed_and_survives_its_code(built, server, monkeypatch):
    monkeypatch.setattr(kernel_client, "_CALL_SECONDS", 1)
    monkeypatch.setenv("LLM_KEY", "sesame-sesame")
    reach = f"import socket; socket.create_connection(('127.0.0.1', {server.server_port}))"
    server.script(
        *python(
            "n = len(search('def ').splitlines())",
            "while True: pass",
            "print('x' * 100_000); n",
            f"open({str(built / SOURCE)!r})",
            reach,
            "import os; os.environ.get('LLM_KEY', 'no key')",
            "os._exit(1)",
            "n",
        )
    )
    agent = builtin(server, mode="repl")
    agent["llm"]["key_variable"] = "LLM_KEY"
    work = tried(built, agent).work
    _, loop, long, theft, reached, key, ended, lost = results_in(server.requests[-1])
    assert "stopped after 1 s" in loop and long.endswith("\n3") and len(long) < 17_000
    assert "FileNotFoundError" in theft and "ConnectionRefusedError" in reached and key == "no key"
    assert "variables are lost" in ended and "NameError" in lost and work.ending == "finished"
    assert server.headers[-1]["authorization"] == "Bearer sesame-sesame"


@pytest.mark.parametrize(
    ("limit", "ending", "steps"),
    [({"steps": 3}, "steps", 3), ({"tokens": 200}, "tokens", 2), ({"timeout": 2}, "timeout", 1)],
)
def test_a_budget_ends_it_and_it_is_scored(built, server, limit, ending, steps):
    server.script(call("shell", command="sleep 60" if "timeout" in limit else "true"))
    work = tried(built, builtin(server, **limit)).work
    assert (work.ending, work.steps, work.fault) == (ending, steps, None) and work.seconds < 30


def test_old_results_make_room_and_a_full_context_is_the_agents_doing(built, server):
    reading = call("read_file", path="tests/test_price.py")
    server.script(reading, reading, OVERFLOW, call("nonsense"), OVERFLOW)
    work = tried(built, builtin(server)).work
    dropped, whole = results_in(server.requests[3])
    assert "dropped" in dropped and "test_double" in whole
    assert (work.ending, work.fault, work.steps) == ("context", None, 3)


def test_it_is_told_the_teams_notes_and_skills_and_uncounted_tokens_are_unknown(built, server):
    skill = "---\nname: sums\ndescription: >\n  How we round.\n---\nDown.\n"
    write(built, {"notes.md": "Prefer integers.", "skills/sums/SKILL.md": skill})
    server.script(completion("<tool_call>", usage=None), completion("Done."))
    made = tried(built, builtin(server, add={"AGENTS.md": "notes.md"}, skills=["skills/sums"]))
    system = server.requests[0]["messages"][0]["content"]
    assert "Prefer integers." in system and ".agents/skills/sums/SKILL.md: How we round." in system
    assert (made.work.steps, made.work.tokens, made.work.cost.usd) == (2, None, None)
    assert "total_prompt_tokens" not in json.loads(made.files["trajectory.json"])["final_metrics"]


def test_a_providers_own_fields_go_back_with_its_calls(built, server):
    first, second = call("search", pattern="a"), call("search", pattern="b")
    signed, detailed = (reply.body["choices"][0]["message"] for reply in (first, second))
    signed["reasoning_content"] = "Look first."
    signed["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    key = detailed["tool_calls"][0]["id"]
    detailed["reasoning_details"] = [{"type": "reasoning.encrypted", "id": key, "data": "c2ln"}]
    server.script(first, second, "Done.")
    assert tried(built, builtin(server)).work.ending == "finished"
    *_, sent, _, later, result = server.requests[2]["messages"]
    assert sent["reasoning_content"] == "Look first."
    assert sent["tool_calls"][0]["extra_content"] == signed["tool_calls"][0]["extra_content"]
    assert later["reasoning_details"] == detailed["reasoning_details"]
    assert later["tool_calls"][0]["id"] == result["tool_call_id"] == key


def test_an_outage_keeps_what_was_written(built, server):
    server.script(call("write_file", path="a.py", content="1"), Raw(503, {}))
    work = tried(built, builtin(server)).work
    assert work.fault.kind == "outage" and "503" in work.fault.message and work.submission


@pytest.mark.parametrize(
    ("then", "is_outage"),
    [
        (lambda _: time.sleep(3) or "Late.", True),
        (Raw(400, {}), False),
        (Raw(402, {}), True),
        (completion("I will now", finish="error"), True),
        (Raw(400, {"error": {"message": "Function call is missing a thought_signature"}}), True),
        (Raw(400, {"error": {"message": "Your credit balance is too low"}}), True),
    ],
)
def test_a_server_that_hangs_is_an_outage_and_a_request_that_it_refuses_is_none(
    built, server, then, is_outage
):
    server.script(call("search", pattern="a"), then)
    work = tried(built, builtin(server, timeout=2.5)).work
    assert (bool(work.fault), work.steps) == (is_outage, 1)
