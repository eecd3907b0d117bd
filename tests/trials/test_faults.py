"""Which trials count: those whose ending was the agent's own doing, whatever their verdict."""

import json
import socket
from pathlib import Path

import pytest

from snowpr.agents.command import Complaints, _classify_ending
from snowpr.agents.events import claude, codex, cursor, mini
from snowpr.sandbox import Exit
from snowpr.storage.data import DataFiles
from tests.agents.events import CODEX, CURSOR, STEPS, claude_fails, said, text
from tests.crew import define, kept, ran, sh, stand_in, tried
from tests.rubrics.questions import FILES, GROUNDED, questions
from tests.support import write

slow = pytest.mark.slow
ANSWER = f"echo '{GROUNDED}' >ANSWER.md"
IF_TASK = "if grep -q totals; then"


def ended(folder, reader, events=(), stderr="", trajectory=None):
    printed = "".join(json.dumps(event) + "\n" for event in events)
    write(folder, {"stdout": printed, "stderr": stderr, "trajectory.json": json.dumps(trajectory)})
    outcome = reader.read(folder)
    outcome.logs = {"stdout.log": printed.encode(), "stderr.log": stderr.encode()}
    complaints = DataFiles().record("harnesses/complaints.toml", Complaints)
    _classify_ending(
        outcome, Exit(code=1, limit=None, seconds=1, output=""), complaints, is_preset=True
    )
    return outcome


def test_each_presets_report_of_its_providers_failure_is_an_outage(tmp_path):
    def by_claude(words, error=None, **typed):
        reply, result = claude_fails(words)
        return ended(tmp_path, claude, [*STEPS, reply | {"error": error}, result | typed])

    def by_codex(words):
        failed = {"type": "turn.failed", "error": {"message": words}}
        return ended(tmp_path, codex, [*CODEX[:-1], failed])

    def by_cursor(words):
        return ended(tmp_path, cursor, CURSOR[:-1], f"Starting\n{words}\n")

    def by_mini(status):
        saved = {"info": {"exit_status": status}, "messages": [{"role": "exit", "content": "No."}]}
        return ended(tmp_path, mini, trajectory=saved)

    outages = [
        *(by_claude("New words.", kind) for kind in ("server_error", "billing_error", "newer")),
        by_claude("New words.", api_error_status=529),
        by_claude("API Error: Server error mid-response. The response may be incomplete."),
        by_claude("API Error: Connection to the API was lost"),
        by_claude("API Error: Stream idle timeout - partial response received", "unknown"),
        by_claude("You've hit your monthly spend limit", "invalid_request", api_error_status=400),
        by_claude("You're out of usage credits"),
        by_codex("We're currently experiencing high demand, which may cause temporary errors."),
        by_codex("Your workspace is out of credits. Add credits to continue."),
        by_codex("You hit your spend cap set by the owner of your workspace."),
        by_codex("Your access token could not be refreshed. Please log out and sign in again."),
        by_cursor("RetriableError: [internal] HTTP/2 keepalive ping timed out after 5000ms"),
        by_cursor("Error: NonRetriableError: Connection stalled"),
        *map(by_mini, ("APIError", "APIConnectionError", "Timeout", "RateLimitError")),
    ]
    assert [outcome.complaint for outcome in outages if not outcome.is_outage] == []
    own = [
        by_claude("Prompt is too long", "invalid_request", api_error_status=400),
        by_claude("API Error: The response exceeded the output maximum", "max_output_tokens"),
        by_codex("Codex ran out of room in the model's context window."),
        by_mini("ContextWindowExceededError"),
        ended(tmp_path, claude, [{"type": "system", "subtype": "init", "apiKeySource": "none"}]),
        ended(tmp_path, claude, [*claude_fails("API Error: 500")[:1], *STEPS]),
    ]
    assert [x.complaint for x in own if x.is_outage or x.outage_words] == []


@slow
def test_giving_up_is_a_fail_and_never_starting_is_an_error(tmp_path):
    questions(tmp_path)
    paid = """echo '{"cost_usd": 0.25}' >"$1" """
    agents = {
        "quits": sh(f"{IF_TASK} echo I cannot; exit 1; fi; {paid}"),
        "sulks": sh(f"{IF_TASK} exit 1; fi; echo $((480211 + 315674)); exit 1"),
        "broken": sh("cat; echo No login >&2; exit 1"),
        "hangs": sh(f"{IF_TASK} exit 1; fi; sleep 100", timeout=1),
    }
    define(tmp_path, **agents)
    outcome = ran(tmp_path, *agents, retries=0)
    quits, _, broken, _ = outcome.results
    assert [result.verdict for result in outcome.results] == ["fail", "fail", "error", "error"]
    assert (quits.ending, quits.wasted_usd) == ("crashed", 0.25) and "$0.25" in outcome.table[1][-1]
    assert "No login. It did not answer a trivial request either." in broken.reason
    assert "480211" in Path(broken.folder, "logs/probe-stdout.log").read_text()


@slow
def test_an_agent_that_knows_one_task_fails_the_others_unless_it_is_down(tmp_path):
    other = FILES["description.md"].replace("totals", "sums")
    write(tmp_path / "tasks/other", FILES | {"description.md": other})
    write(tmp_path, {"state/up": ""})
    questions(tmp_path)
    script = f"[ -e {tmp_path}/state/up ] || exit 1; {IF_TASK} {ANSWER}; else exit 1; fi"
    define(tmp_path, mine=sh(script, readable=["state"]))
    assert sorted(result.verdict for result in ran(tmp_path, "mine", jobs=1).results) == [
        "fail",
        "pass",
    ]
    write(tmp_path, {"state/up": None, "state/down": ""})
    later = ran(tmp_path, "mine", trials=2, retries=1).results[2:]
    assert [result.verdict for result in later] == ["error", "error"]


@slow
def test_an_outage_is_an_error_even_with_a_right_answer_and_a_quoted_one_is_none(tmp_path):
    write(tmp_path / "tasks/q0", {"start/test_api.py": "assert error == 'Rate_limit exceeded'\n"})
    questions(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as model:
        online = {"hosts": [f"127.0.0.1:{model.getsockname()[1]}"]}
        agents = {
            "cut": sh(f"{ANSWER}; exit 75"),
            "lost": sh(f"{IF_TASK} {ANSWER}; fi; echo Strange words >&2; exit 1", **online),
            "quotes": sh(f"{IF_TASK} echo E: rate limit exceeded >&2; exit 1; fi", **online),
            "limited": sh(f"{IF_TASK} echo Rate limit reached for m >&2; exit 1; fi", **online),
            "blip": sh(f"{IF_TASK} echo Overloaded >&2; exit 1; fi", **online),
        }
        define(tmp_path, **agents)
        results = ran(tmp_path, *agents, retries=0).results
        assert [result.verdict for result in results] == [
            "error",
            "error",
            "fail",
            "error",
            "error",
        ]
        stored = kept(results[0])
        stored.graded(stored.trial, stored.grade.replace(verdict="pass"))
        assert kept(results[0]).grade.verdict == "error"
        # Words are believed once.
        [again] = ran(tmp_path, "blip", retries=0).results
    assert (again.verdict, kept(again).work.attempt) == ("fail", 2)

    result = {"type": "result", "is_error": True, "result": "I cannot mend the quota."}
    program = stand_in(tmp_path / "bin/agent", [said("m", text("The quota.")), result], "exit 1")
    preset = {"harness": "cursor", "model": "m", "program": program, "hosts": [], "variables": []}
    assert tried(tmp_path, preset, task="authored-q0").work.fault is None
