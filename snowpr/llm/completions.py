"""Parses a server's response to a chat request."""

import json
from contextlib import suppress
from typing import Any

from snowpr.errors import JSON_SHAPE_ERRORS
from snowpr.llm.messages import BYTES_PER_TOKEN, Body, Call, Reply, size
from snowpr.records.opinion import Usage

# DeepSeek, OpenRouter and Gemini refuse a history whose tool calls have lost these.
_ECHOED = ("reasoning_content", "reasoning_details", "extra_content")
_ABORT_REASONS = ("error", "insufficient_system_resource", "aborted")


def parse_completion(completion: Any, request: Body) -> Reply:
    """Returns the reply in a completion, or raises one of `JSON_SHAPE_ERRORS` if it is none."""
    choice, counts = completion["choices"][0], completion.get("usage") or {}
    message = choice["message"]
    if read := counts.get("prompt_tokens"):
        written = counts.get("completion_tokens") or 0
        cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        usage = Usage(requests=1, input_tokens=read, cached_tokens=cached, output_tokens=written)
    else:
        read, written = (size(str(part)) // BYTES_PER_TOKEN for part in (request, message))
        usage = Usage(requests=1, input_tokens=read, output_tokens=written, estimated=True)
    # OpenRouter's details name the call that they belong to.
    keeps_ids = bool(message.get("reasoning_details"))
    return Reply(
        text=message.get("content") or "",
        calls=tuple(_call(call, keeps_ids) for call in message.get("tool_calls") or ()),
        echo=_echo(message),
        is_cut_off=choice.get("finish_reason") == "length",
        usage=usage,
    )


def failure_in_body(body: Any) -> str | None:
    """Returns why the provider aborted, if it says so in the body and not by its status."""
    with suppress(*JSON_SHAPE_ERRORS):
        choice = (body.get("choices") or [{}])[0]
        # A call that cannot be parsed is the model's own mistake.
        if str(choice.get("native_finish_reason")).startswith("MALFORMED"):
            return None
        if error := body.get("error") or choice.get("error"):
            return str(error.get("message", error) if isinstance(error, dict) else error)
        if (reason := choice.get("finish_reason")) in _ABORT_REASONS:
            return f"its reply ended with `{reason}`"
    return None


def _call(call: Any, keeps_id: bool) -> Call:
    arguments = call["function"].get("arguments") or "{}"
    return Call(
        id=call.get("id", "") if keeps_id else "",
        tool=call["function"]["name"],
        arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
        echo=_echo(call),
    )


def _echo(part: Any) -> dict[str, Any]:
    return {key: part[key] for key in _ECHOED if part.get(key) is not None}
