"""Asking a model and running its calls, until it is done or a budget is spent."""

from dataclasses import dataclass

from snowpr.agents.builtin.bench import Bench
from snowpr.agents.builtin.operations import TOOLS
from snowpr.agents.calling import Caller
from snowpr.agents.events import parsed
from snowpr.agents.result import Turn
from snowpr.llm.agent import tool_definition
from snowpr.llm.client import Overflow
from snowpr.llm.messages import BYTES_A_TOKEN, THOUGHTS, Call, Message, Reply, size, size_of
from snowpr.llm.model import Unusable, parse_json_reply, require_content
from snowpr.records.work import Ending

_FORGOTTEN = "[This result was dropped to make room. Ask again if you need it.]"


@dataclass
class Loop:
    caller: Caller
    bench: Bench
    messages: list[Message]

    def run(self) -> Ending:
        for _ in range(self.caller.agent.steps):
            if self.caller.is_spent:
                return "tokens"
            if (answer := self._ask()) is None:
                return "context"
            if self._act(*answer):
                return "finished"
            if self.bench.seconds_left <= 0:
                return "timeout"
        return "steps"

    def _ask(self) -> tuple[Reply, Turn] | None:
        tools = [tool_definition(*one) for one in TOOLS[self.caller.agent.mode].items()]
        room = self.caller.room * BYTES_A_TOKEN
        while size_of(self.messages) + size(str(tools)) > room and self._forget():
            pass
        while True:
            try:
                return self.caller.ask(self.messages, {"tools": tools})
            except Overflow:
                if not self._forget():
                    return None

    def _forget(self) -> bool:
        """The older half of the results at once, so that the server's cache is seldom spoilt."""
        held = [
            place
            for place, one in enumerate(self.messages)
            if one.role == "tool" and len(one.text) > len(_FORGOTTEN)
        ]
        for place in held[: (len(held) + 1) // 2]:
            self.messages[place] = self.messages[place].replace(text=_FORGOTTEN)
        return bool(held) or self._forget_thoughts()

    def _forget_thoughts(self) -> bool:
        """The field stays, since a provider may demand it."""
        held = [place for place, said in enumerate(self.messages) if said.echo.get(THOUGHTS)]
        for place in held[: (len(held) + 1) // 2]:
            said = self.messages[place]
            self.messages[place] = said.replace(echo=said.echo | {THOUGHTS: ""})
        return bool(held)

    def _act(self, reply: Reply, turn: Turn) -> bool:
        """Whether the model is done."""
        message = reply.heard(len(self.messages))
        calls = message.calls
        self.messages.append(message if calls or message.text else message.replace(text="…"))
        for call in calls:
            self._call(turn, call)
        try:
            if reply.is_cut_off and not calls:
                raise Unusable("It was cut off at the limit of its length.")
            require_content(reply)
        except Unusable as fault:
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
                raise Unusable(f"The tools are {', '.join(tools)}.")
            if self.bench.seconds_left <= 0:
                raise Unusable("The time is up.")
            result = self.bench.call(call.tool, parse_json_reply(tools[call.tool], call.arguments))
        except Unusable as error:
            result = f"The call failed. {error}"
        turn.result(call.id, result)
        self.messages.append(Message(role="tool", text=result, answers=call.id))
