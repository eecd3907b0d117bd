"""Asks a model and runs its calls, until it is done or a budget is spent."""

from dataclasses import dataclass

from snowpr.agents.builtin.kernel_client import KernelClient
from snowpr.agents.builtin.operations import TOOLS
from snowpr.agents.calling import Caller
from snowpr.agents.events import parsed
from snowpr.agents.result import Turn
from snowpr.llm.client import ContextOverflow
from snowpr.llm.messages import (
    BYTES_PER_TOKEN,
    REASONING_FIELD,
    Call,
    Message,
    Reply,
    size,
    size_of_messages,
)
from snowpr.llm.model import UnusableReply, parse_json_reply, require_content
from snowpr.llm.tool_loop import tool_definition
from snowpr.records.work import Ending

_DROPPED = "[This result was dropped to make room. Ask again if you need it.]"


@dataclass
class Loop:
    caller: Caller
    kernel: KernelClient
    messages: list[Message]

    def run(self) -> Ending:
        for _ in range(self.caller.agent.steps):
            if self.caller.is_spent:
                return "tokens"
            if (answer := self._ask()) is None:
                return "context"
            if self._act(*answer):
                return "finished"
            if self.kernel.seconds_left <= 0:
                return "timeout"
        return "steps"

    def _ask(self) -> tuple[Reply, Turn] | None:
        tools = [tool_definition(*tool) for tool in TOOLS[self.caller.agent.mode].items()]
        room = self.caller.room * BYTES_PER_TOKEN
        while (
            size_of_messages(self.messages) + size(str(tools)) > room and self._drop_old_results()
        ):
            pass
        while True:
            try:
                return self.caller.ask(self.messages, {"tools": tools})
            except ContextOverflow:
                if not self._drop_old_results():
                    return None

    def _drop_old_results(self) -> bool:
        """Drops the older half of the tool results, and returns whether that made room.

        It drops many at once, so that the server's prompt cache is seldom spoilt.
        """
        indexes = [
            index
            for index, message in enumerate(self.messages)
            if message.role == "tool" and len(message.text) > len(_DROPPED)
        ]
        for index in indexes[: (len(indexes) + 1) // 2]:
            self.messages[index] = self.messages[index].replace(text=_DROPPED)
        return bool(indexes) or self._drop_old_thoughts()

    def _drop_old_thoughts(self) -> bool:
        """Empties the older half of the thoughts. Their field stays: a provider may demand it."""
        numbered = enumerate(self.messages)
        indexes = [index for index, message in numbered if message.echo.get(REASONING_FIELD)]
        for index in indexes[: (len(indexes) + 1) // 2]:
            message = self.messages[index]
            self.messages[index] = message.replace(echo=message.echo | {REASONING_FIELD: ""})
        return bool(indexes)

    def _act(self, reply: Reply, turn: Turn) -> bool:
        """Runs a reply's calls, and returns whether the model is done."""
        message = reply.as_message(len(self.messages))
        calls = message.calls
        self.messages.append(message if calls or message.text else message.replace(text="…"))
        for call in calls:
            self._call(turn, call)
        try:
            if reply.is_cut_off and not calls:
                raise UnusableReply("It was cut off at the limit of its length.")
            require_content(reply)
        except UnusableReply as fault:
            self.messages.append(
                Message(role="user", text=f"That reply is of no use. {fault} Go on.")
            )
            return False
        return not calls

    def _call(self, turn: Turn, call: Call) -> None:
        tools = TOOLS[self.caller.agent.mode]
        turn.call(call.id, call.tool, parsed(call.arguments).value or call.arguments)
        try:
            if call.tool not in tools:
                raise UnusableReply(f"The tools are {', '.join(tools)}.")
            if self.kernel.seconds_left <= 0:
                raise UnusableReply("The time is up.")
            result = self.kernel.call(call.tool, parse_json_reply(tools[call.tool], call.arguments))
        except UnusableReply as error:
            result = f"The call failed. {error}"
        turn.result(call.id, result)
        self.messages.append(Message(role="tool", text=result, answers=call.id))
