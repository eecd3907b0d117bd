"""One stage's model, and a conversation with it."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from snowpr.config.llm import Endpoint
from snowpr.errors import NoAnswer
from snowpr.llm.client import Client, Overflow
from snowpr.llm.messages import BYTES_A_TOKEN, THOUGHTS, Body, Form, Message, Reply, schema, size_of
from snowpr.llm.prompts import Prompt
from snowpr.llm.replies import Replies
from snowpr.records.base import digest
from snowpr.records.opinion import Provenance, Usage
from snowpr.storage.files import first_fault

T = TypeVar("T")
F = TypeVar("F", bound=Form)

_CALL_AS_TEXT = re.compile(
    r'(?s)(?!\s*\{).*(<tool_call>|<function=|\[TOOL_CALLS\])|\s*\{\s*"name":'
)
_MOST_HALVINGS = 4
_LEAST_OUTPUT = 400
_LONGEST_REPEATED = 1500


class Unusable(Exception):
    """A reply, or a call of a tool, that the model must mend. The message is for the model."""

    def __init__(self, message: str, remedy: str = "If it stays so, try another model.") -> None:
        super().__init__(message)
        self.remedy = remedy


class OutOfBudget(NoAnswer):
    def __init__(self) -> None:
        super().__init__("The budget ran out before a usable reply.", "Raise the stage's `tokens`.")


@dataclass(frozen=True)
class Model:
    settings: Endpoint
    prompt: Prompt
    client: Client
    replies: Replies

    def digest(self, *inputs: object) -> str:
        """Of all that an answer depends on. It takes no request."""
        own = self.settings
        budgets = own.model_dump(exclude=set(Endpoint.model_fields))
        sampling = (own.context, own.temperature, own.extra)
        return digest(own.model, self.prompt.digest, sampling, budgets, inputs, *self.replies.salt)[
            :16
        ]

    def room(self, context: int) -> int:
        """The bytes that a request may have."""
        return (context - self.client.most_output(context)) * BYTES_A_TOKEN

    def probe(self, with_tools: bool) -> None:
        """Raises unless the server takes a request of the kind that the stage sends."""
        tool = {"type": "function", "function": {"name": "wait", "parameters": schema(Form)}}
        options = {"tools": [tool]} if with_tools else _shaped(Form)
        body = self.client.body([Message(role="user", text="Reply with {}.")], options, most=16)
        if self.client.complete(body) is None:
            raise NoAnswer("The model server's reply is no chat completion.", "Check `url`.")

    def consult(self, work: Callable[["Talk"], T]) -> T:
        """Sizes are estimates, so where the server says "too long" it starts over with less."""
        talk = Talk(self, self.room(self.client.context))
        for _ in range(_MOST_HALVINGS + 1):
            try:
                return work(talk)
            except Overflow:
                fixed, sent = size_of(talk.messages[:1]), size_of(talk.messages)
                talk = Talk(self, (fixed + min(sent, talk.room)) // 2, talk.usage)
        raise too_small()


def too_small() -> NoAnswer:
    return NoAnswer(
        "The model's context is too small for the prompt.",
        "Serve it with 32,768 tokens or more, and check `context` under [llm].",
    )


class Talk:
    def __init__(self, model: Model, room: int, usage: Usage | None = None) -> None:
        self.model, self.room, self.usage = model, room, usage or Usage()
        self.messages: list[Message] = []
        self.cut: tuple[str, ...] = ()
        self.budget: int | None = None
        """For the tokens of all requests and replies together."""
        self.out_of_budget = False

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
        self.messages.append(Message(role="user", text=self.model.prompt.render(block, **values)))

    def ask(self, form: type[F], check: Callable[[F], F] = lambda answer: answer) -> F:
        """`check` may raise `Unusable`."""
        return self._exchange(_shaped(form), lambda one: check(filled(form, one.text)))

    def step(self, tools: Sequence[Body]) -> Message:
        self._exchange({"tools": tools}, require_content)
        return self.messages[-1]

    def _exchange(self, options: Body, read: Callable[[Reply], T]) -> T:
        """Only a usable reply is kept, as the answer to the first request."""
        model, start, body = self.model, self.usage, self._body(self.messages, options)
        key = digest(body, *model.replies.salt)[:32]
        if kept := model.replies.get(key):
            try:
                value = read(kept)
                self.usage += kept.usage
                return self._heard(kept, value)
            except Unusable:
                pass
        spent, fault = Usage(), Unusable("It is no chat completion.", "Check `url` under [llm].")
        for _ in range(model.settings.retries + 1):
            if (reply := model.client.complete(body)) is None:
                continue
            spent += reply.usage
            self.usage = start + spent
            try:
                value = self._read(reply, read)
            except Unusable as error:
                fault = error
                # Where tools are offered, DeepSeek wants the field on each of its messages.
                echo = {THOUGHTS: "…"} if THOUGHTS in reply.echo and "tools" in options else {}
                text = reply.text[:_LONGEST_REPEATED] or "…"
                said = Message(role="assistant", text=text, echo=echo)
                again = Message(role="user", text=model.prompt.render("again", fault=fault))
                body = self._body([*self.messages, said, again], options, is_retry=True)
            else:
                model.replies.put(key, reply.replace(usage=spent))
                return self._heard(reply, value)
        said_last = f"No reply of {model.settings.model} could be used. The last: {fault}"
        raise NoAnswer(said_last, fault.remedy)

    def _body(self, messages: Sequence[Message], options: Body, is_retry: bool = False) -> Body:
        client = self.model.client
        if self.budget is None:
            return client.body(messages, options)
        # A step leaves as much again for the answer, which is asked for once whatever is left.
        shares = 2 if "tools" in options else 1
        sent = (size_of(messages) + len(str(options.get("tools", "")))) // BYTES_A_TOKEN
        left = (self.budget - self.usage.tokens) // shares - sent
        if left < _LEAST_OUTPUT and (is_retry or shares > 1):
            raise OutOfBudget
        most = min(max(left, _LEAST_OUTPUT), client.most_output(client.context))
        return client.body(messages, options, most)

    def _read(self, reply: Reply, read: Callable[[Reply], T]) -> T:
        if not reply.is_cut_off:
            return read(reply)
        context, usage = self.model.client.context, reply.usage
        most = self.model.client.most_output(context)
        # vLLM shortens a reply to what the request leaves of the context, and does not say so.
        if usage.tokens >= context - 1 and usage.output_tokens < most:
            raise Overflow
        raise Unusable(
            "It was cut off at the limit of its length.", "Raise `max_tokens` under [llm]."
        )

    def _heard(self, reply: Reply, value: T) -> T:
        message = reply.heard(len(self.messages))
        self.messages.append(message if message.calls else message.replace(echo={}))
        return value


def filled(form: type[F], text: str) -> F:
    if not text.lstrip().startswith("{"):
        # Not every server sets a model's thoughts apart, or holds it to the schema.
        text = text.split("</think>", 1)[-1]
        text = text[max(text.find("{"), 0) : text.rfind("}") + 1 or None]
    try:
        return form.model_validate(json.loads(text, strict=False))
    except ValidationError as error:
        raise Unusable(f"Its JSON is wrong at {first_fault(error)}.") from error
    except (ValueError, RecursionError) as error:
        raise Unusable("It is not one JSON object." if text.strip() else "It is empty.") from error


def _shaped(form: type[Form]) -> Body:
    shape = {"name": "answer", "schema": schema(form)}
    return {"response_format": {"type": "json_schema", "json_schema": shape}}


def require_content(reply: Reply) -> None:
    if not (reply.calls or reply.text.strip()):
        raise Unusable("It is empty.")
    if not reply.calls and _CALL_AS_TEXT.match(reply.text.split("</think>", 1)[-1]):
        raise Unusable(
            "It wrote a call of a tool as text.", "Check the server's parser of tool calls."
        )
