"""A tool loop, in which a model calls tools within a budget and then gives a typed answer."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic

from snowpr.llm.messages import (
    BYTES_PER_TOKEN,
    Body,
    Call,
    LlmSchema,
    Message,
    schema,
    size,
    size_of_messages,
)
from snowpr.llm.model import Conversation, F, OutOfBudget, UnusableReply, parse_json_reply
from snowpr.llm.prompts import fence

_MAX_CALLS = 8
_MAX_RESULT_BYTES = 12_000
_MIN_RESULT_BYTES = 600
# For the closing request, and for an answer that has to be asked again.
_SPARE_BYTES = 1500


@dataclass(frozen=True)
class Tool(Generic[F]):
    """A function that a model may call."""

    name: str
    arguments_type: type[F]
    """The model is shown its schema, and its docstring as the tool's description."""
    run: Callable[[F], str]
    trees: Mapping[str, str] = field(default_factory=dict)
    """The git trees that it does nothing but read. An agent gets those as folders instead."""


def tool_definition(name: str, arguments_type: type[LlmSchema]) -> Body:
    """Returns a tool's definition, as a chat request lists it."""
    parameters = {
        key: value for key, value in schema(arguments_type).items() if key != "description"
    }
    function = {"name": name, "description": inspect.getdoc(arguments_type)}
    return {"type": "function", "function": function | {"parameters": parameters}}


def opening_room(room: int, tokens: int) -> int:
    """Returns the bytes that the opening messages may take, which every step sends again.

    The rest of the request is left for what the tools return.
    """
    return min(room * 2 // 3, max(tokens * BYTES_PER_TOKEN // 16, 16_000))


def run_tool_loop(
    conversation: Conversation,
    tools: Sequence[Tool[Any]],
    answer_type: type[F],
    steps: int,
    tokens: int,
) -> F:
    """Lets the model call tools until it answers.

    When the steps, the tokens or the context run out, it must answer with what it has seen.
    """
    if conversation.model.client.reads_trees:
        # Each call would cost a start of the agent, which has its own tools for files.
        conversation.trees = {name: oid for tool in tools for name, oid in tool.trees.items()}
        if not (tools := [tool for tool in tools if not tool.trees]):
            return conversation.ask(answer_type)
    definitions = [tool_definition(tool.name, tool.arguments_type) for tool in tools]
    overhead = size(str(definitions)) + _SPARE_BYTES

    def free_bytes() -> int:
        """The bytes by which the history may grow, if it is then sent twice more."""
        affordable = (tokens - conversation.usage.tokens) * BYTES_PER_TOKEN // 2
        return (
            min(conversation.room, affordable) - size_of_messages(conversation.messages) - overhead
        )

    conversation.budget = tokens
    for _ in range(steps):
        message = None
        with suppress(OutOfBudget):
            message = conversation.step(definitions) if free_bytes() >= _MIN_RESULT_BYTES else None
        if message is None:
            conversation.out_of_budget = True
            break
        if not message.calls:
            with suppress(UnusableReply):
                return parse_json_reply(answer_type, message.text)
            break
        result_bytes = min(
            _MAX_RESULT_BYTES,
            max(free_bytes() // len(message.calls[:_MAX_CALLS]), _MIN_RESULT_BYTES),
        )
        for position, call in enumerate(message.calls):
            result = f"Not run: a step may make {_MAX_CALLS} calls."
            if position < _MAX_CALLS:
                result = _run_tool(call, tools, result_bytes)
            conversation.messages.append(Message(role="tool", text=result, answers=call.id))
    else:
        conversation.out_of_budget = True
    conversation.say("conclude")
    return conversation.ask(answer_type)


def _run_tool(call: Call, tools: Sequence[Tool[Any]], max_bytes: int) -> str:
    try:
        by_name = {tool.name: tool for tool in tools}
        if (tool := by_name.get(call.tool)) is None:
            raise UnusableReply(f"The tools are {', '.join(by_name)}.")
        result = tool.run(parse_json_reply(tool.arguments_type, call.arguments))
    except UnusableReply as error:
        result = f"The call failed. {error}"
    if size(result) > max_bytes:
        start = result.encode(errors="replace")[:max_bytes].decode(errors="ignore")
        result = f"{start}\n[The rest is left out. Ask for less.]"
    return fence(result, "result")
