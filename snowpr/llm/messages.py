"""The messages of the chat protocol, their size, and the JSON Schema of a typed answer."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from snowpr.records.base import Document, Record
from snowpr.records.opinion import Usage

BYTES_PER_TOKEN = 3
"""A low estimate: code has about 3.5. Where it has fewer, the server reports an overflow."""
REASONING_FIELD = "reasoning_content"

Body = Mapping[str, object]


class LlmSchema(BaseModel):
    """What a model fills in: an answer, or the arguments of a tool."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Call(Record):
    """A model's call of a tool."""

    id: str
    tool: str
    arguments: str
    echo: dict[str, Any] = {}
    """Fields of the provider's own, which it wants back unchanged."""


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[Call, ...] = ()
    answers: str | None = None
    """In a tool's result, the id of the call."""
    echo: dict[str, Any] = {}

    def as_json(self) -> Body:
        fields: dict[str, object] = {"role": self.role, "content": _encodable(self.text)}
        fields |= _echoed(self.echo)
        if self.answers:
            fields["tool_call_id"] = self.answers
        if self.calls:
            fields["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {
                        "name": _encodable(call.tool),
                        "arguments": _valid_arguments(call.arguments),
                    },
                    **_echoed(call.echo),
                }
                for call in self.calls
            ]
        return fields


class Reply(Document):
    """A model's reply, as the cache stores it."""

    text: str
    calls: tuple[Call, ...] = ()
    echo: dict[str, Any] = {}
    is_cut_off: bool = False
    usage: Usage

    def as_message(self, position: int) -> Message:
        """Returns the reply as the message at this position of a conversation.

        Calls get ids from their position. A server's ids are random, and would keep the next
        request out of the cache.
        """
        calls = tuple(
            call.replace(id=call.id or f"c{position:04}{number:04}")
            for number, call in enumerate(self.calls)
        )
        return Message(role="assistant", text=self.text, calls=calls, echo=self.echo)


def size(text: str) -> int:
    """Returns the length of a text in UTF-8 bytes."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def size_of_messages(messages: Sequence[Message]) -> int:
    return sum(
        size(message.text)
        + size(str(message.echo.get(REASONING_FIELD, "")))
        + sum(size(call.arguments) for call in message.calls)
        for message in messages
    )


@cache
def schema(model_class: type[LlmSchema]) -> Body:
    """Returns a class's JSON Schema with no titles, and no `$ref`, which some servers ignore."""
    whole = model_class.model_json_schema()
    definitions = whole.pop("$defs", {})

    def plain(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return plain(definitions[node["$ref"].rpartition("/")[2]])
        closed = {"additionalProperties": False} if node.get("type") == "object" else {}
        fields = (pair for pair in node.items() if pair[0] != "title" or isinstance(pair[1], dict))
        return {key: plain(value) for key, value in fields} | closed

    return dict(plain(whole))


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _echoed(echo: Body) -> Body:
    return {key: _encodable(part) if isinstance(part, str) else part for key, part in echo.items()}


def _valid_arguments(arguments: str) -> str:
    """A server refuses a history with arguments that it cannot parse, even its own model's."""
    try:
        return _encodable(arguments) if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"
