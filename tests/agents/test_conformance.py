"""Every harness, in a real sandbox. Only mini-swe-agent and our own are the real programs."""

import json
import subprocess

import pytest

from snowpr.agents.registry import HARNESSES
from snowpr.records.work import Tokens
from tests.agents.events import PRINTED, REFUSED
from tests.crew import SOLVE, printed, sh, stand_in, tried
from tests.llm.server import Raw, call, completion
from tests.support import TOOLS, need

pytestmark = pytest.mark.slow
CLIENTS = TOOLS / "clients/bin"
PRICES = "[prices.m]\ninput = 10\ncached = 1\noutput = 100\n[prices.'openai/m']\ninput = 10\ncached = 1\noutput = 100"
WITH_MODELS = [*PRINTED, "builtin", "mini-swe-agent"]


def half(reply):
    usage = {
        "prompt_tokens": 500,
        "completion_tokens": 25,
        "prompt_tokens_details": {"cached_tokens": 300},
    }
    return Raw(200, reply.body | {"usage": usage})


def agent_of(name, tmp_path, server, works=True):
    agent, refusal = {"harness": name, "model": "m"}, Raw(401, {"error": {"message": "Bad key"}})
    if name == "builtin":
        server.script(
            *[half(call("shell", command=SOLVE)), half(completion("Done."))] if works else [refusal]
        )
        return agent | {"llm": {"url": server.url}}
    if name == "mini-swe-agent":
        need((CLIENTS / name).exists(), "needs mini-swe-agent, which `make clients` installs")
        done = call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
        server.script(*[half(call("bash", command=SOLVE)), half(done)] if works else [refusal])
        env = {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "none"}
        hosts = [f"127.0.0.1:{server.server_port}"]
        return agent | {
            "program": str(CLIENTS / name),
            "model": "openai/m",
            "env": env,
            "hosts": hosts,
        }
    events, then = (PRINTED[name], SOLVE) if works else (REFUSED[name], "exit 1")
    return agent | {
        "program": stand_in(tmp_path / "bin" / name, events, then),
        "hosts": [],
        "variables": [],
    }


def test_these_are_all():
    assert set(HARNESSES.names()) == {
        *PRINTED,
        "builtin",
        "mini-swe-agent",
        "command",
        "direct",
        "bounded",
        "reference",
        "noop",
    }


@pytest.mark.parametrize("name", WITH_MODELS)
def test_it_gets_the_task_and_accounts_for_its_work(built, tmp_path, server, name):
    made = tried(built, agent_of(name, tmp_path, server), PRICES)
    work = made.work
    assert (work.fault, work.ending, work.sandbox) == (None, "finished", "bubblewrap"), made.files
    assert b"+    return n // 2" in made.files["submission.diff"]
    assert "Halve prices" in (str(server.requests[0]) if server.requests else printed(made))
    assert work.tokens.replace(cache_write=0) == Tokens(input=1000, cached=600, output=50)
    assert (work.steps, sum(work.tool_calls.values())) == (2, 2 if name == "mini-swe-agent" else 1)
    reports = name == "claude-code"
    assert work.cost.basis == ("reported" if reports else "priced")
    assert work.cost.usd == pytest.approx(0.25 if reports else 0.0096)
    user, first, _ = json.loads(made.files["trajectory.json"])["steps"]
    assert "Halve prices" in user["message"] and first["tool_calls"][0]["arguments"]["command"]
    assert (
        first["observation"]["results"][0]["source_call_id"]
        == first["tool_calls"][0]["tool_call_id"]
    )


@pytest.mark.parametrize("name", WITH_MODELS)
def test_a_model_that_refuses_is_an_outage(built, tmp_path, server, name):
    work = tried(built, agent_of(name, tmp_path, server, works=False)).work
    assert (work.fault.kind, work.submission, work.steps) == ("outage", None, 0), work


@pytest.mark.parametrize("name", [*PRINTED, "mini-swe-agent"])
def test_a_missing_program_never_starts(built, name):
    work = tried(built, {"harness": name, "model": "m", "program": "./absent"}).work
    assert work.fault.kind == "start" and "./absent is not installed" in work.fault.message


def test_harbor_reads_the_trajectories(built, tmp_path, server):
    need((CLIENTS / "harbor").exists(), "needs Harbor, which `make clients` installs")
    agents = [sh("true"), *(agent_of(name, tmp_path, server) for name in (*PRINTED, "builtin"))]
    texts = [tried(built, one).files["trajectory.json"].decode() for one in agents]
    script = "import sys, json; from harbor.models.trajectories import Trajectory as T\n"
    script += "print([len(T.model_validate_json(one).steps) for one in json.load(sys.stdin)])"
    line = [CLIENTS / "python", "-c", script]
    said = subprocess.check_output(
        line, input=json.dumps(texts), text=True, env={"HARBOR_TELEMETRY": "0"}
    )
    assert said == "[1, 3, 3, 3, 3, 3]\n"
