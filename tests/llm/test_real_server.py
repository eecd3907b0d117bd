"""The protocol, against llama.cpp and a tiny model. What that model thinks is never asserted."""

import json
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import Literal

import pytest
from pydantic import Field

from snowpr.benchmark import Benchmark
from snowpr.config.llm import Llm
from snowpr.errors import NoAnswer
from snowpr.llm import Models
from snowpr.llm.client import Client, ContextOverflow
from snowpr.llm.messages import LlmSchema, Message
from snowpr.llm.serving import serving
from snowpr.llm.tool_loop import Tool, run_tool_loop, tool_definition
from snowpr.pipeline.build.screening import inspect
from snowpr.pipeline.results.pairwise import prefer
from snowpr.pipeline.run.scoring import score
from snowpr.progress import SILENT
from snowpr.reports.selection import select
from snowpr.storage import BenchmarkHome
from snowpr.storage.data import DataFiles
from tests.crew import tried
from tests.rubrics.questions import GROUNDED, JUDGED, answered, questions
from tests.shop import ask, snowpr
from tests.support import TOOLS, need, write

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("model")]
TOP = Path(__file__).parents[2]
MODEL = TOOLS / "model"
LINE = [
    *(f"{MODEL}/llama/bin/llama-server", "-m", f"{MODEL}/model.gguf", "--alias", "{model}"),
    *("--host", "127.0.0.1", "--port", "{port}", "-c", "8192", "-np", "1", "-t", "1", "--offline"),
    *("-fa", "on", "--no-ui", "--chat-template-file", f"{TOP}/tests/offline/tools.jinja"),
]


class Colour(LlmSchema):
    """Looks up a colour."""

    colour: Literal["red", "blue"]
    shade: int = Field(ge=1, le=5)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    need(
        (MODEL / "model.gguf").exists(), "needs llama.cpp and a model, which `make model` installs"
    )
    home = BenchmarkHome(tmp_path_factory.mktemp("model"))
    with serving(Llm(model="tiny", serve=LINE), home, Event(), SILENT) as found:
        yield found


@pytest.fixture
def model(url, tmp_path):
    with ExitStack() as stack:

        def opened(**settings):
            llm = Llm(
                **{"url": url, "model": "tiny", "temperature": 0, "max_tokens": 100, **settings}
            )
            return stack.enter_context(
                Models(llm, BenchmarkHome(tmp_path), DataFiles(), Event(), SILENT)
            ).of("inspector")

        yield opened


def asked(conversation, text="Name a colour and its shade, as JSON."):
    conversation.messages = [Message(role="user", text=text)]
    return conversation


def test_a_reply_follows_the_schema_and_its_tokens_are_counted(model):
    tiny = model()
    assert isinstance(tiny.converse(lambda conversation: asked(conversation).ask(Colour)), Colour)
    spent = tiny.client.spent
    assert spent.input_tokens > 10 and spent.output_tokens > 5 and not spent.estimated
    assert tiny.client.context == 8192


def test_overflow_and_a_reply_that_is_cut_off_are_recognised(model):
    tiny = model(max_tokens=2, retries=1)
    with pytest.raises(ContextOverflow):
        tiny.client.complete(tiny.client.body([Message(role="user", text="1 2 3 " * 4000)], {}))
    with pytest.raises(NoAnswer, match="cut off"):
        tiny.converse(lambda conversation: asked(conversation).ask(Colour))


def test_a_tool_is_called_and_its_result_is_taken_back(model):
    calls = []
    tool = Tool("look_up", Colour, lambda one: calls.append(one) or "It is dark.")
    tiny = model(max_tokens=300)

    def work(conversation):
        offered = tiny.client.body(
            asked(conversation, "Call look_up for red, shade 2.").messages,
            {"tools": [tool_definition(tool.name, tool.arguments_type)], "tool_choice": "required"},
        )
        reply = tiny.client.complete(offered)
        first = reply.calls[0].replace(id="c00000000")
        conversation.messages.append(Message(role="assistant", text="", calls=(first,)))
        conversation.messages.append(
            Message(role="tool", text=tool.run(json.loads(first.arguments)), answers=first.id)
        )
        return first.tool, run_tool_loop(conversation, [tool], Colour, steps=0, tokens=10_000)

    name, answer = tiny.converse(work)
    assert (
        name == "look_up" and calls[0].keys() == {"colour", "shade"} and isinstance(answer, Colour)
    )


def with_short_prompts(folder, url):
    settings = "temperature = 0\nmax_tokens = 60\nretries = 0\nwriter.revisions = 0\ninspector.steps = 1\nauditor.steps = 1"
    # On a CPU, reading the rubrics would take minutes, and they are no part of the protocol.
    for path in (TOP / "judge_prompts").glob("*.j2"):
        short = re.sub(
            r"(?s)(block system %}\n[^\n]*\n).*?({% endblock)", r"\1\2", path.read_text()
        )
        write(folder, {f"own/judge_prompts/{path.name}": short})
    write(
        folder,
        {"snowpr.toml": f'customize = "own"\n[llm]\nurl = "{url}"\nmodel = "tiny"\n{settings}'},
    )


def test_the_server_takes_the_requests_of_the_judges_of_submissions(url, tmp_path, monkeypatch):
    questions(tmp_path, checklist=JUDGED)
    with_short_prompts(tmp_path, url)
    benchmark = Benchmark.open(tmp_path)
    for agent in "ab":
        answered(benchmark, f"{GROUNDED} answer-{agent}", f"{agent}/trial")
    exchanges, complete = [], Client.complete

    def overheard(client, body):
        exchanges.append((json.dumps(body["messages"]), reply := complete(client, body)))
        return reply

    monkeypatch.setattr(Client, "complete", overheard)
    score(benchmark, [tmp_path / "a"])
    [(scoring, _)] = exchanges
    # The tiny model may run out of tokens before its answer is whole.
    with suppress(NoAnswer):
        prefer("a", "b", "design", select(benchmark, [tmp_path / "a", tmp_path / "b"], (), None))
    comparing = exchanges[1][0]
    assert ("answer-a" in scoring, "answer-b" in scoring) == (True, False)
    assert "answer-a" in comparing and "answer-b" in comparing
    for _, reply in exchanges:
        assert re.match(r'\s*\{\s*"reasoning"\s*:', reply.text)
        assert reply.usage.input_tokens > 100 and not reply.usage.estimated


def test_the_server_takes_the_requests_of_every_stage(url, built):
    with_short_prompts(built, url)
    assert "inspector: tiny, 8,192 tokens" in snowpr(built, "doctor").stdout
    inspected = inspect(Benchmark.open(built), ["shop-1"]).report
    judged, _, *later = ask(built, "build")["stages"]
    for stage in (judged, vars(inspected) | {"usage": inspected.usage.model_dump()}, *later):
        assert stage["usage"]["input_tokens"] > 200 and not stage["usage"]["estimated"]
        unusable = [
            why for why in stage["unanswered"].values() if why.startswith("No reply of tiny")
        ]
        assert len(stage["answered"] + unusable) == 1, stage


def test_the_server_takes_the_requests_of_the_built_in_harness(url, built):
    llm = {"url": url, "temperature": 0, "max_tokens": 30, "retries": 0}
    agent = {"harness": "builtin", "model": "tiny", "mode": "repl", "steps": 2, "llm": llm}
    work = tried(built, agent).work
    assert work.fault is None and work.steps and work.tokens.input > 300, work
