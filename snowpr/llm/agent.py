"""A model that uses tools before it answers, under a budget."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic

from snowpr.llm.messages import BYTES_A_TOKEN, Body, Call, Form, Message, schema, size, size_of
from snowpr.llm.model import F, OutOfBudget, Talk, Unusable, filled
from snowpr.llm.prompts import fence

_MOST_CALLS = 8
_LONGEST_RESULT = 12_000
_LEAST_RESULT = 600
# For the closing request, and for an answer that has to be asked again.
_SPARE_BYTES = 1500


@dataclass(frozen=True)
class Tool(Generic[F]):
    name: str
    form: type[F]
    """Its arguments. The model is shown its docstring."""
    run: Callable[[F], str]


def offer(name: str, form: type[Form]) -> Body:
    """A tool, as a request lists it."""
    parameters = {key: value for key, value in schema(form).items() if key != "description"}
    about = {"name": name, "description": inspect.getdoc(form)}
    return {"type": "function", "function": about | {"parameters": parameters}}


def first_room(room: int, tokens: int) -> int:
    """For the opening, which every step repeats. The rest is for what the tools return."""
    return min(room * 2 // 3, max(tokens * BYTES_A_TOKEN // 16, 16_000))


def explore(talk: Talk, tools: Sequence[Tool[Any]], form: type[F], steps: int, tokens: int) -> F:
    """When the steps, the tokens or the context run out, it must answer with what it has seen."""
    offered = [offer(tool.name, tool.form) for tool in tools]
    overhead = size(str(offered)) + _SPARE_BYTES

    def free() -> int:
        """The bytes by which the history may grow, if it is then sent twice more."""
        affordable = (tokens - talk.usage.tokens) * BYTES_A_TOKEN // 2
        return min(talk.room, affordable) - size_of(talk.messages) - overhead

    talk.budget = tokens
    for _ in range(steps):
        message = None
        with suppress(OutOfBudget):
            message = talk.step(offered) if free() >= _LEAST_RESULT else None
        if message is None:
            talk.out_of_budget = True
            break
        if not message.calls:
            with suppress(Unusable):
                return filled(form, message.text)
            break
        share = min(_LONGEST_RESULT, max(free() // len(message.calls[:_MOST_CALLS]), _LEAST_RESULT))
        for position, call in enumerate(message.calls):
            result = f"Not run: a step may make {_MOST_CALLS} calls."
            if position < _MOST_CALLS:
                result = _result(call, tools, share)
            talk.messages.append(Message(role="tool", text=result, answers=call.id))
    else:
        talk.out_of_budget = True
    talk.say("conclude")
    return talk.ask(form)


def _result(call: Call, tools: Sequence[Tool[Any]], most: int) -> str:
    try:
        tool = next((one for one in tools if one.name == call.tool), None)
        if tool is None:
            raise Unusable(f"The tools are {', '.join(one.name for one in tools)}.")
        result = tool.run(filled(tool.form, call.arguments))
    except Unusable as error:
        result = f"The call failed. {error}"
    if size(result) > most:
        start = result.encode(errors="replace")[:most].decode(errors="ignore")
        result = f"{start}\n[The rest is left out. Ask for less.]"
    return fence(result, "result")
