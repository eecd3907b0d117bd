"""The chat protocol's parts, and their size."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from snowpr.records.base import Document, Record
from snowpr.records.opinion import Usage

BYTES_A_TOKEN = 3
"""Code has about 3.5 with today's tokenizers. Where it has fewer, the server says so."""

Body = Mapping[str, object]


class Form(BaseModel):
    """What a model fills in: an answer, or the arguments of a tool."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Call(Record):
    id: str
    tool: str
    arguments: str


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[Call, ...] = ()
    answers: str | None = None
    """The id of a call."""

    @property
    def wire(self) -> Body:
        fields: dict[str, object] = {"role": self.role, "content": _encodable(self.text)}
        if self.answers:
            fields["tool_call_id"] = self.answers
        if self.calls:
            fields["tool_calls"] = [
                {
                    "id": one.id,
                    "type": "function",
                    "function": {"name": _encodable(one.tool), "arguments": _object(one.arguments)},
                }
                for one in self.calls
            ]
        return fields


class Reply(Document):
    text: str
    calls: tuple[Call, ...] = ()
    is_cut_off: bool = False
    usage: Usage


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def size_of(messages: Sequence[Message]) -> int:
    return sum(size(one.text) + sum(size(c.arguments) for c in one.calls) for one in messages)


@cache
def schema(form: type[Form]) -> Body:
    """With no references, which not every server follows."""
    whole = form.model_json_schema()
    definitions = whole.pop("$defs", {})

    def plain(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return plain(definitions[node["$ref"].rpartition("/")[2]])
        closed = {"additionalProperties": False} if node.get("type") == "object" else {}
        kept = (pair for pair in node.items() if pair[0] != "title" or isinstance(pair[1], dict))
        return {key: plain(value) for key, value in kept} | closed

    return dict(plain(whole))


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _object(arguments: str) -> str:
    """A server refuses a history with arguments that it cannot parse, even its own model's."""
    try:
        return _encodable(arguments) if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"
