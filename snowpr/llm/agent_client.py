"""A client whose requests are answered by a coding agent instead of a server.

Each request is one start of the agent, which is given the whole conversation as its instruction.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event
from typing import Any, Protocol

from snowpr.config.llm import Endpoint
from snowpr.errors import NoAnswer, Stopped
from snowpr.llm.client import BaseClient, ContextOverflow
from snowpr.llm.messages import BYTES_PER_TOKEN, Body, Call, LlmSchema, Message, Reply, size
from snowpr.llm.model import UnusableReply, parse_json_reply
from snowpr.llm.prompts import Prompt
from snowpr.records.opinion import Usage

ANSWER_FILE = "answer.json"
# A request then fits into one argument of a command, which is how some programs take it.
_CONTEXT = 40_960
# An agent that fails so often in a row is taken to be down. The rest then fail at once.
_MAX_FAILURES = 5


@dataclass(frozen=True)
class AgentReply:
    """What one start of an agent gave, without its secrets."""

    text: str
    """The answer's file or, if it wrote none, its final message."""
    usage: Usage
    failure: str = ""
    """Why it stopped before it was done. Its text then counts for nothing."""
    is_too_long: bool = False


class StageAgent(Protocol):
    """A configured agent that can stand behind a stage."""

    @property
    def label(self) -> str:
        """Its name, with that of its model."""

    @property
    def definition(self) -> str:
        """A digest of all in its config that its answers depend on."""

    def answer(self, instruction: str, trees: Mapping[str, str]) -> AgentReply:
        """Starts it once, in a workspace with a folder for each of these git trees."""


OpenAgent = Callable[[str, Callable[[Endpoint], str]], StageAgent]
"""Takes an agent's name, and a function that gives the URL of a model's server."""


class _WrittenCall(LlmSchema):
    name: str = ""
    arguments: Any = None


class _Step(LlmSchema):
    """An agent's calls of tools. Any other JSON object is its final answer."""

    notes: Any = ""
    tool_calls: list[_WrittenCall] = []


class AgentClient(BaseClient):
    """Puts each request to an agent, and limits how many run at once."""

    reads_trees = True

    def __init__(self, settings: Endpoint, agent: StageAgent, prompt: Prompt, stop: Event) -> None:
        super().__init__(settings, stop)
        self._agent, self._prompt = agent, prompt
        self._failures: list[str] = []

    @property
    def context(self) -> int:
        return self._settings.context or _CONTEXT

    def body(
        self, messages: Sequence[Message], options: Body, max_tokens: int | None = None
    ) -> Body:
        """An agent has its own settings for sampling, so none is sent."""
        as_json = [message.as_json() for message in messages]
        return {"agent": self._settings.model, "messages": as_json, **options}

    def complete(self, body: Mapping[str, Any]) -> Reply:
        instruction = self._instruction(body)
        with self._turn():
            if len(failures := self._failures) >= _MAX_FAILURES:
                raise self._no_answer(failures[-1])
            reply = self._agent.answer(instruction, body.get("trees", {}))
            usage = reply.usage
            if not (usage.tokens or reply.failure):
                read, written = (size(t) // BYTES_PER_TOKEN for t in (instruction, reply.text))
                usage = usage.replace(input_tokens=read, output_tokens=written, estimated=True)
            with self._lock:
                self.spent += usage
                if reply.is_too_long:
                    raise ContextOverflow
                self._failures = [*self._failures, reply.failure] if reply.failure else []
        if reply.failure:
            raise self._no_answer(reply.failure)
        if body.get("tools"):
            return _as_step(reply.text, usage)
        return Reply(text=reply.text, usage=usage)

    def _instruction(self, body: Mapping[str, Any]) -> str:
        tools = [json.dumps(tool["function"]) for tool in body.get("tools", ())]
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        return self._prompt.render(
            "instruction",
            messages=body["messages"],
            folders=list(body.get("trees", ())),
            tools="\n".join(tools),
            schema=json.dumps(schema) if schema else "",
            answer_file=ANSWER_FILE,
        )

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Waits for a free slot. After Ctrl-C the running agents end, and no other starts."""
        with self._slots:
            if self._stop.is_set():
                raise Stopped
            yield
        if self._stop.is_set():
            raise Stopped

    def _no_answer(self, failure: str) -> NoAnswer:
        name = self._settings.agent
        return NoAnswer(
            f"The agent {name} gave no answer. {failure.rstrip('.')}.",
            f"Check [agents.{name}] with `snowpr doctor`, then run the same command again.",
        )


def _as_step(text: str, usage: Usage) -> Reply:
    """Reads a reply that may call tools. Mere prose, such as "Done", counts as an empty one."""
    with suppress(UnusableReply):
        step = parse_json_reply(_Step, text)
        calls = tuple(
            Call(id="", tool=call.name, arguments=_as_text(call.arguments or {}))
            for call in step.tool_calls
        )
        return Reply(text=_as_text(step.notes) if calls else text, calls=calls, usage=usage)
    return Reply(text="", usage=usage)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
