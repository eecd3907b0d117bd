"""One stage's model, and a conversation with it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from snowpr.config.llm import Endpoint
from snowpr.errors import NoAnswer
from snowpr.llm.client import BaseClient, ContextOverflow
from snowpr.llm.messages import (
    BYTES_PER_TOKEN,
    REASONING_FIELD,
    Body,
    LlmSchema,
    Message,
    Reply,
    schema,
    size_of_messages,
)
from snowpr.llm.prompts import Prompt
from snowpr.llm.replies import ReplyCache
from snowpr.records.base import digest
from snowpr.records.opinion import Provenance, Usage
from snowpr.storage.files import first_validation_error

T = TypeVar("T")
F = TypeVar("F", bound=LlmSchema)

_CALL_AS_TEXT = re.compile(
    r'(?s)(?!\s*\{).*(<tool_call>|<function=|\[TOOL_CALLS\])|\s*\{\s*"name":'
)
_MAX_HALVINGS = 4
_MIN_OUTPUT_TOKENS = 400
_MAX_QUOTED_LENGTH = 1500


class UnusableReply(Exception):
    """A reply, or a call of a tool, that the model must correct. The message is for the model."""

    def __init__(self, message: str, remedy: str = "If it stays so, try another model.") -> None:
        super().__init__(message)
        self.remedy = remedy


class OutOfBudget(NoAnswer):
    def __init__(self) -> None:
        super().__init__("The budget ran out before a usable reply.", "Raise the stage's `tokens`.")


@dataclass(frozen=True)
class Model:
    """A stage's model, with its prompt, its client and its cache."""

    settings: Endpoint
    prompt: Prompt
    client: BaseClient
    replies: ReplyCache

    def digest(self, *inputs: object) -> str:
        """Returns a digest of all that an answer depends on, without contacting the server."""
        settings = self.settings
        # That the writer also writes a variant changes none of its other answers.
        budgets = settings.model_dump(exclude={*Endpoint.model_fields, "specification"})
        sampling = (settings.context, settings.temperature, settings.extra)
        parts = (settings.model, self.prompt.digest, sampling, budgets, inputs)
        return digest(*parts, *self.replies.salt)[:16]

    def room(self, context: int) -> int:
        """Returns how many bytes a request may have, in a context of so many tokens."""
        return (context - self.client.max_output_tokens(context)) * BYTES_PER_TOKEN

    def probe(self, with_tools: bool) -> None:
        """Raises unless the server takes a request of the kind that the stage sends."""
        tool = {"type": "function", "function": {"name": "wait", "parameters": schema(LlmSchema)}}
        options = {"tools": [tool]} if with_tools else _response_format(LlmSchema)
        body = self.client.body(
            [Message(role="user", text="Reply with {}.")], options, max_tokens=16
        )
        if (reply := self.client.complete(body)) is None:
            raise NoAnswer("The model server's reply is no chat completion.", "Check `url`.")
        if (agent := self.settings.agent) and not (reply.text or reply.calls):
            raise NoAnswer(f"The agent {agent} ended with no answer.", f"Check [agents.{agent}].")

    def converse(self, work: Callable[[Conversation], T]) -> T:
        """Runs `work` in a new conversation.

        Sizes are estimates. If the server finds a request too long, `work` starts over with half
        the room.
        """
        conversation = Conversation(self, self.room(self.client.context))
        for _ in range(_MAX_HALVINGS + 1):
            try:
                return work(conversation)
            except ContextOverflow:
                fixed = size_of_messages(conversation.messages[:1])
                sent = size_of_messages(conversation.messages)
                conversation = Conversation(
                    self, (fixed + min(sent, conversation.room)) // 2, conversation.usage
                )
        raise context_too_small()


def context_too_small() -> NoAnswer:
    return NoAnswer(
        "The model's context is too small for the prompt.",
        "Serve it with 32,768 tokens or more, and check `context` under [llm].",
    )


class Conversation:
    """The messages exchanged with a model about one question, and the tokens that they cost.

    `room` is how many bytes a request may have.
    """

    def __init__(self, model: Model, room: int, usage: Usage | None = None) -> None:
        self.model, self.room, self.usage = model, room, usage or Usage()
        self.messages: list[Message] = []
        self.cut: tuple[str, ...] = ()
        """The files whose diff was shortened to fit."""
        self.budget: int | None = None
        """The limit on the tokens of all requests and replies together."""
        self.out_of_budget = False
        self.trees: Mapping[str, str] = {}
        """The git trees that an agent is given as folders, by name."""

    def provenance(self, inputs: str) -> Provenance:
        return Provenance(
            model=str(self.model.settings.model),
            prompt_digest=self.model.prompt.digest,
            inputs=inputs,
            usage=self.usage,
            cut=self.cut,
            out_of_budget=self.out_of_budget,
        )

    def say(self, block: str, **values: object) -> None:
        """Appends a block of the stage's prompt as a message from the user."""
        self.messages.append(Message(role="user", text=self.model.prompt.render(block, **values)))

    def ask(self, answer_type: type[F], check: Callable[[F], F] = lambda answer: answer) -> F:
        """Asks for a JSON answer of this type, and asks again if `check` raises `UnusableReply`."""
        return self._exchange(
            _response_format(answer_type),
            lambda reply: check(parse_json_reply(answer_type, reply.text)),
        )

    def corrected(self, answer: F, check: Callable[[F], F]) -> F:
        """Returns an answer that `check` accepts: this one, or else one that is asked for anew."""
        try:
            return check(answer)
        except UnusableReply as fault:
            self.say("again", fault=fault)
            return self.ask(type(answer), check)

    def step(self, tools: Sequence[Body]) -> Message:
        """Asks for the next message, which may call these tools."""
        self._exchange({"tools": tools}, require_content)
        return self.messages[-1]

    def _exchange(self, options: Body, read: Callable[[Reply], T]) -> T:
        """Returns what `read` makes of a reply, from the cache or else from the server.

        An unusable reply is sent back with its fault. Only a usable one is cached, as the reply to
        the first request.
        """
        model, start, body = self.model, self.usage, self._body(self.messages, options)
        key = digest(body, *model.replies.salt)[:32]
        if cached := model.replies.get(key):
            with suppress(UnusableReply):
                value = read(cached)
                self.usage += cached.usage
                self._append_reply(cached)
                return value
        spent = Usage()
        fault = UnusableReply("It is no chat completion.", "Check `url` under [llm].")
        for _ in range(model.settings.retries + 1):
            if (reply := model.client.complete(body)) is None:
                continue
            spent += reply.usage
            self.usage = start + spent
            try:
                value = self._read(reply, read)
            except UnusableReply as error:
                fault = error
                # Where tools are offered, DeepSeek wants the field on each of its messages.
                needs_reasoning = REASONING_FIELD in reply.echo and "tools" in options
                echo = {REASONING_FIELD: "…"} if needs_reasoning else {}
                cut = " […]" if reply.text[_MAX_QUOTED_LENGTH:] else ""
                text = reply.text[:_MAX_QUOTED_LENGTH] + cut or "…"
                rejected = Message(role="assistant", text=text, echo=echo)
                again = Message(role="user", text=model.prompt.render("again", fault=fault))
                body = self._body([*self.messages, rejected, again], options, is_retry=True)
            else:
                model.replies.put(key, reply.replace(usage=spent))
                self._append_reply(reply)
                return value
        message = f"No reply of {model.settings.model} could be used. The last: {fault}"
        raise NoAnswer(message, fault.remedy)

    def _body(self, messages: Sequence[Message], options: Body, is_retry: bool = False) -> Body:
        client = self.model.client
        options = {**options, "trees": self.trees} if self.trees else options
        if self.budget is None:
            return client.body(messages, options)
        # A step leaves as much again for the answer, which is asked for once whatever is left.
        shares = 2 if "tools" in options else 1
        sent = (size_of_messages(messages) + len(str(options.get("tools", "")))) // BYTES_PER_TOKEN
        left = (self.budget - self.usage.tokens) // shares - sent
        if left < _MIN_OUTPUT_TOKENS and (is_retry or shares > 1):
            raise OutOfBudget
        max_tokens = min(max(left, _MIN_OUTPUT_TOKENS), client.max_output_tokens(client.context))
        return client.body(messages, options, max_tokens)

    def _read(self, reply: Reply, read: Callable[[Reply], T]) -> T:
        if not reply.is_cut_off:
            return read(reply)
        context, usage = self.model.client.context, reply.usage
        max_tokens = self.model.client.max_output_tokens(context)
        # vLLM shortens a reply to what the request leaves of the context, and does not say so.
        if usage.tokens >= context - 1 and usage.output_tokens < max_tokens:
            raise ContextOverflow
        raise UnusableReply(
            "It was cut off at the limit of its length.", "Raise `max_tokens` under [llm]."
        )

    def _append_reply(self, reply: Reply) -> None:
        message = reply.as_message(len(self.messages))
        self.messages.append(message if message.calls else message.replace(echo={}))


def parse_json_reply(answer_type: type[F], text: str) -> F:
    """Parses the JSON object in a model's text, or raises `UnusableReply` with what is wrong."""
    if not text.lstrip().startswith("{"):
        # Not every server sets a model's thoughts apart, or holds it to the schema.
        text = text.split("</think>", 1)[-1]
        text = text[max(text.find("{"), 0) : text.rfind("}") + 1 or None]
    try:
        return answer_type.model_validate(json.loads(text, strict=False))
    except ValidationError as error:
        raise UnusableReply(f"Its JSON is wrong at {first_validation_error(error)}.") from error
    except (ValueError, RecursionError) as error:
        raise UnusableReply(
            "It is not one JSON object." if text.strip() else "It is empty."
        ) from error


def _response_format(answer_type: type[LlmSchema]) -> Body:
    shape = {"name": "answer", "schema": schema(answer_type)}
    return {"response_format": {"type": "json_schema", "json_schema": shape}}


def require_content(reply: Reply) -> None:
    """Raises `UnusableReply` for a reply that is empty, or that writes a tool call as text."""
    if not (reply.calls or reply.text.strip()):
        raise UnusableReply("It is empty.")
    if not reply.calls and _CALL_AS_TEXT.match(reply.text.split("</think>", 1)[-1]):
        raise UnusableReply(
            "It wrote a call of a tool as text.", "Check the server's parser of tool calls."
        )
