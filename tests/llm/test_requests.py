"""The adapter, against a server that misbehaves."""

import json
import time
from threading import Event

import pytest

from snowpr.config.llm import Llm
from snowpr.errors import InputError, NoAnswer
from snowpr.llm import Models
from snowpr.llm.messages import LlmSchema, Message
from snowpr.progress import SILENT
from snowpr.sandbox.background import free_port
from snowpr.storage import BenchmarkHome
from snowpr.storage.data import DataFiles
from tests.llm.server import HANG_UP, Raw, Scripted, completion

GOOD = {"number": 7}


class Number(LlmSchema):
    number: int


@pytest.fixture
def asking(server, tmp_path):
    def ask(text="Seven?", times=1, **settings):
        def work(conversation):
            conversation.messages = [Message(role="user", text=text)]
            return conversation.ask(Number).number, conversation.usage

        llm = Llm(**{"url": server.url, "model": "m", "retries": 2, **settings})
        with Models(llm, BenchmarkHome(tmp_path), DataFiles(), Event(), SILENT) as models:
            for _ in range(times - 1):
                with pytest.raises(NoAnswer):
                    models.of("judge").converse(work)
            return models.of("judge").converse(work)

    return ask


FAULTS = {
    "rate limit": (Raw(429, {"error": {"message": "Slow down"}}), "429: Slow down"),
    "5xx": (Raw(503, b"<html>Busy</html>"), "503: <html>Busy"),
    "cut off": (completion('{"number": 1}', finish="length"), "cut off"),
    "null content": (completion(None), "empty"),
    "prose": ("Seven, I think.", "not one JSON object"),
    "wrong shape": ({"number": "many"}, "wrong at number"),
    "no completion": (Raw(200, b"<html>Sign in</html>"), "no chat completion"),
    "no choices": (Raw(200, {"choices": []}), "no chat completion"),
    "error with 200": (Raw(200, {"error": {"message": "Upstream is away"}}), "Upstream is away"),
    "broken off": (completion(json.dumps(GOOD), finish="error"), "ended with `error`"),
    "deep": ("[" * 100_000, "not one JSON object"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_retried_a_bounded_number_of_times_and_is_not_cached(asking, server, fault):
    reply, said = FAULTS[fault]
    server.script(reply)
    with pytest.raises(NoAnswer, match=said):
        asking()
    assert len(server.requests) == 3
    server.script(reply, reply, GOOD)
    assert asking()[0] == 7 and len(server.requests) == 3


@pytest.mark.slow
def test_a_time_out_and_a_lost_connection_are_retried(asking, server):
    server.script(lambda request: time.sleep(3), HANG_UP, GOOD)
    assert asking(timeout=1)[0] == 7 and len(server.requests) == 3
    server.script(lambda request: time.sleep(3))
    with pytest.raises(NoAnswer, match=r"did not answer in time. Raise `timeout`"):
        asking("Again?", timeout=0.5, retries=0)


def test_the_model_is_told_what_was_wrong_and_all_its_tokens_count(asking, server):
    server.script({"number": "many"}, GOOD)
    _, usage = asking()
    *_, said, told = server.requests[1]["messages"]
    assert "many" in said["content"] and "wrong at number" in told["content"]
    assert (usage.requests, usage.input_tokens, usage.output_tokens) == (2, 200, 20)
    assert asking() == (7, usage) and len(server.requests) == 2


def test_the_cache_goes_by_content_model_and_sampling(asking, server, tmp_path):
    server.script(GOOD)
    for _ in range(2):
        for other in ({}, {"text": "Eight?"}, {"model": "n"}, {"temperature": 0}):
            asking(**other)
    assert len(server.requests) == 4
    for entry in BenchmarkHome(tmp_path).replies.iterdir():
        entry.write_text("{")
    assert asking()[0] == 7 and len(server.requests) == 5


def test_another_server_is_asked_anew_under_the_same_name(asking, server):
    server.script(GOOD)
    with Scripted() as other:
        other.script({"number": 8})
        assert [asking(url=x.url)[0] for x in (server, other, server, other)] == [7, 8, 7, 8]
        assert len(server.requests) == len(other.requests) == 1


@pytest.mark.parametrize(
    "text", ['Here:\n```json\n{"number": 7}\n```', '<think>{"number": 1}?</think>\n{"number": 7}']
)
def test_an_answer_is_found_after_thoughts_or_in_a_code_block(asking, server, text):
    server.script(text)
    assert asking()[0] == 7 and len(server.requests) == 1


def test_tokens_that_the_server_does_not_count_are_marked_as_estimates(asking, server):
    server.script(completion(json.dumps(GOOD), usage=None))
    _, usage = asking("word " * 600)
    assert usage.estimated and 1000 <= usage.input_tokens < 1300 and usage.output_tokens > 0


@pytest.mark.parametrize(
    ("listing", "settings", "most"),
    [
        (
            {"data": [{"id": "a", "max_model_len": 4000}, {"id": "m", "max_model_len": 8000}]},
            {},
            2000,
        ),
        ({"data": [{"id": "file.gguf", "meta": {"n_ctx": 4096}}]}, {}, 1024),
        ({"data": [{"id": "m", "max_model_len": None}]}, {}, 8192),
        ([], {}, 8192),
        ({"data": [{"id": "m", "max_model_len": 8000}]}, {"context": 4000}, 1000),
        ({"data": [{"id": "m", "max_model_len": 8000}]}, {"max_tokens": 50}, 50),
    ],
)
def test_a_reply_gets_up_to_a_quarter_of_the_context(asking, server, listing, settings, most):
    server.listing = Raw(200, listing)
    server.script(GOOD)
    asking(**settings)
    assert server.requests[0]["max_tokens"] == most


def test_fields_can_be_added_to_a_request_and_left_out(asking, server):
    server.script(GOOD)
    asking()
    asking(omit=["max_tokens", "temperature"], extra={"max_completion_tokens": 9})
    plain, other = server.requests
    assert plain.keys() == {"model", "messages", "max_tokens", "temperature", "response_format"}
    assert other.keys() == {"model", "messages", "max_completion_tokens", "response_format"}


def test_only_the_named_key_is_sent_and_never_through_a_proxy(asking, server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: private")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("TEAM_KEY", "sesame\n")
    server.script(GOOD)
    asking()
    assert "private" not in str(server.headers) and "authorization" not in server.headers[-1]
    asking("Eight?", key_variable="TEAM_KEY")
    assert server.headers[-1]["authorization"] == "Bearer sesame"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (
            Raw(401, {"error": {"message": "Bad key sesame"}}),
            "401: Bad key …. Check the key in TEAM_KEY",
        ),
        (
            Raw(404, {"error": {"message": "No such model"}}),
            "No such model. It serves m. Check `model`",
        ),
        (
            Raw(400, {"message": "tool choice requires --tool-call-parser"}),
            "Start it with --tool-call-parser",
        ),
        (Raw(307, {}, {"location": "/elsewhere"}), "answered 307"),
    ],
)
def test_a_wrong_config_stops_at_once(asking, server, monkeypatch, reply, said):
    with pytest.raises(InputError, match=r"TEAM_KEY, which `key_variable` .* is not set"):
        asking(key_variable="TEAM_KEY")
    monkeypatch.setenv("TEAM_KEY", "sesame")
    server.script(reply)
    with pytest.raises(InputError, match=said):
        asking(key_variable="TEAM_KEY")
    assert len(server.requests) == 1


def test_a_short_outage_is_outlasted_and_a_long_one_is_not(asking, server, monkeypatch):
    server.script(*[Raw(503, {})] * 30, GOOD)
    assert asking("Eight?", times=31, retries=0)[0] == 7
    monkeypatch.setattr("snowpr.llm.client._OUTAGE_SECONDS", 0)
    server.script(*[Raw(400, {})] * 30, GOOD)
    assert asking("Nine?", times=31)[0] == 7
    server.script(Raw(500, {}))
    with pytest.raises(NoAnswer, match="answered 500"):
        asking(times=100, retries=0)
    assert len(server.requests) == 20


def test_the_context_of_a_busy_server_is_not_guessed(asking, server):
    server.listing = Raw(503, {})
    server.script(GOOD)
    with pytest.raises(NoAnswer, match="answered 503"):
        asking()
    assert asking(context=4096)[0] == 7


def test_a_server_that_is_not_there_is_named(asking):
    url = f"http://127.0.0.1:{free_port()}/v1"
    with pytest.raises(NoAnswer, match=f"{url} cannot be reached: .*refused"):
        asking(url=url, retries=0, times=50)
