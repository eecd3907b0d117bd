"""Coding agents behind the model stages, in the real sandbox."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from snowpr import Benchmark
from snowpr.config import load_config
from snowpr.errors import InputError, NoAnswer, Stopped
from snowpr.llm.messages import LlmSchema, Message
from snowpr.llm.tool_loop import Tool, run_tool_loop
from snowpr.pipeline.execution.models import open_models
from snowpr.progress import SILENT
from snowpr.prompt_context.tools import RepositoryTools
from tests.agents.test_conformance import agent_of
from tests.crew import define, sh
from tests.drafting.test_writer import GOOD
from tests.llm.server import call, text_of
from tests.shop import SOURCE, ask, snowpr

LLM = '[llm]\nagent = "one"\nretries = 1'


class Word(LlmSchema):
    word: str


def answering(word):
    """A line of shell, in whose word variables and commands are expanded."""
    return f"""printf '{{"word": "%s"}}' "{word}" >answer.json"""


def asked(model, text="Give a word."):
    def work(conversation):
        conversation.messages.append(Message(role="user", text=text))
        return conversation.ask(Word).word

    return model.converse(work)


@pytest.fixture
def model_of(built):
    def model_of(agent, more=LLM):
        define(built, more, one=agent)
        return open_models(Benchmark.open(built), SILENT).of("auditor")

    return model_of


def test_it_writes_a_description_and_is_asked_again_after_an_unusable_reply(built):
    script = f"""
        echo '{{"input_tokens": 70, "output_tokens": 5, "cost_usd": 0.25}}' >"$1"
        if grep -q 'could not be used'; then cat >answer.json <<'END'
        {json.dumps(GOOD)}
        END
        fi"""
    define(built, '[llm.writer]\nagent = "one"', one=sh(script, model="m"))
    [estimate] = ask(built, "draft", "--dry-run")["estimates"]
    assert (estimate["model"], estimate["due"], estimate["most_tokens"]) == ("one", 1, None)
    assert "2 requests, 140 tokens in and 10 out, for $0.50" in snowpr(built, "draft").stdout
    task = ask(built, "show", 1)
    assert GOOD["text"] in task["description"] and task["description_by"] == "m via one"
    assert task["description_provenance"]["usage"]["usd"] == 0.5
    assert ask(built, "draft") == []


def test_a_reply_is_cached_until_the_agent_changes(model_of):
    random = answering("$(cat /proc/sys/kernel/random/uuid)")
    first = asked(model := model_of(sh(random)))
    assert asked(model_of(sh(random))) == first
    assert asked(other := model_of(sh(f"true; {random}"))) != first
    assert other.digest() != model.digest()


def test_it_has_only_its_own_variables_and_cannot_write_outside(built, model_of, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "sk-own-0123456789abcdef")
    monkeypatch.setenv("OTHER", "other")
    script = f"touch {built}/new {built}/.snowpr/new; {answering('$OWN_KEY/$OTHER')}"
    assert asked(model_of(sh(script, variables=["OWN_KEY"]))) == "[OWN_KEY]/"
    assert not ((built / "new").exists() or (built / ".snowpr/new").exists())
    assert not any("sk-own" in path.read_text() for path in (built / ".snowpr/replies").iterdir())


def test_its_final_message_counts_and_a_long_request_comes_as_a_file(model_of):
    steps = {"steps": [{"source": "agent", "message": 'It is {"word": "found"}'}]}
    script = f"""grep -q needle request.md && echo '{json.dumps(steps)}' >"$1" """
    agent = {"command": ["sh", "-c", script, "sh", "{trajectory}", "{prompt}"]}
    assert asked(model_of(agent), "hay " * 50_000 + "needle") == "found"


@pytest.mark.parametrize(
    ("end", "said"),
    [("echo Overloaded >&2; exit 75", "exited with 75: Overloaded"), ("sleep 60", "timeout limit")],
)
def test_what_it_wrote_before_it_failed_is_no_answer(built, model_of, end, said):
    with pytest.raises(NoAnswer, match=f"The agent one gave no answer.*{said}"):
        asked(model_of(sh(f"{answering('early')}; {end}", timeout=1)))
    assert not [*built.glob(".snowpr/replies/*.json")]


def test_an_agent_that_keeps_failing_is_started_no_more(model_of):
    model = model_of({"command": ["./absent"]})
    for _ in range(7):
        with pytest.raises(NoAnswer, match="absent is not installed"):
            asked(model)
    assert model.client.spent.requests == 5


@pytest.mark.parametrize("has_own_tool", [False, True])
def test_it_reads_the_trees_as_files_and_calls_other_tools_in_json(built, model_of, has_own_tool):
    calls = {"notes": "seen", "tool_calls": [{"name": "shout", "arguments": {"word": "hey"}}]}
    script = f"""
        cat >told; halves=$(grep -l 'n // 2' */{SOURCE} | cut -d/ -f1)
        if grep -q '"shout"' told && ! grep -q HEY told; then echo '{json.dumps(calls)}' >answer.json
        else {answering("$halves $(grep -x 'seen' told) $(grep -x HEY told)")}; fi"""
    model, benchmark = model_of(sh(script)), Benchmark.open(built)
    trees = benchmark.tasks.get("shop-1").trees
    tools = RepositoryTools(benchmark.store, {"base": trees.base, "merged": trees.merged}).tools
    tools += [Tool("shout", Word, lambda given: given.word.upper())] if has_own_tool else []
    answer = model.converse(lambda talk: run_tool_loop(talk, tools, Word, 5, 100_000))
    assert answer.word.split() == (["merged", "seen", "HEY"] if has_own_tool else ["merged"])
    assert model.client.spent.requests == 1 + has_own_tool


def test_ctrl_c_ends_the_running_agent_and_those_that_wait(built):
    define(built, f"{LLM}\nconcurrency = 1", one=sh("sleep 60"))
    benchmark = Benchmark.open(built)
    model = open_models(benchmark, SILENT).of("judge")
    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(asked, model, text) for text in "abc"]
        time.sleep(0.5)
        benchmark.machine.stop.set()
        assert all(isinstance(future.exception(timeout=20), Stopped) for future in futures)


@pytest.mark.parametrize("harness", ["builtin", "direct", "bounded"])
def test_our_own_harnesses_can_answer(model_of, server, harness):
    server.script({"word": "ours"})
    assert asked(model_of({"harness": harness, "model": "m", "llm": {"url": server.url}})) == "ours"


@pytest.mark.slow
def test_the_real_mini_swe_agent_writes_a_description(built, tmp_path, server):
    define(built, '[llm.writer]\nagent = "one"', one=agent_of("mini-swe-agent", tmp_path, server))
    server.script(
        call("bash", command=f"echo '{json.dumps(GOOD)}' >answer.json"),
        call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
    )
    [task] = ask(built, "draft")
    assert GOOD["text"] in task["description"] and "+def test_half" in text_of(server.requests[0])
    assert task["description_provenance"]["usage"]["input_tokens"] == 200


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('agent = "two"', r"at llm.agent: there is no \[agents.two\]. There are: one"),
        ('writer.agent = "reference"', "at llm.writer.agent: `reference` has no model"),
        ('agent = "noop"', "`noop` has no model"),
        ('agent = "one"\nurl = "http://127.0.0.1:1/v1"', "cannot go with `url`"),
        ('agent = "one"\njudge.model = "m"', "the judge has a `model`, but the agent one"),
    ],
)
def test_a_wrong_config_is_named(tmp_path, text, said):
    (tmp_path / "snowpr.toml").write_text(f'[agents.one]\ncommand = ["true"]\n[llm]\n{text}')
    with pytest.raises(InputError, match=said):
        load_config(tmp_path / "snowpr.toml")


def test_an_agent_cannot_be_its_own_model_or_run_with_no_sandbox(model_of):
    with pytest.raises(InputError, match=r"needs an `llm.url` of its own, since its model cannot"):
        model_of({"harness": "builtin", "model": "m"})
    with pytest.raises(InputError, match="needs a sandbox"):
        asked(model_of(sh("true"), f'{LLM}\n[sandbox]\nkind = "none"'))
