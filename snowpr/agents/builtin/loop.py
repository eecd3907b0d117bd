"""Asking a model and running its calls, until it is done or a budget is spent."""

import time
from dataclasses import dataclass

from snowpr.agents.account import Account, Turn
from snowpr.agents.builtin.bench import Bench
from snowpr.agents.builtin.operations import TOOLS
from snowpr.agents.events import parsed
from snowpr.config.agents import Agent
from snowpr.errors import NoAnswer
from snowpr.llm.agent import offer
from snowpr.llm.client import Client, Overflow
from snowpr.llm.messages import BYTES_A_TOKEN, Call, Message, Reply, size, size_of
from snowpr.llm.model import Unusable, filled, require_content
from snowpr.records.work import Ending, Tokens

_FORGOTTEN = "[This result was dropped to make room. Ask again if you need it.]"


@dataclass
class Loop:
    """No reply is cached: each trial must be a new draw."""

    agent: Agent
    client: Client
    bench: Bench
    messages: list[Message]
    account: Account
    _asked_at: float = 0
    _longest_wait: float = 0

    @property
    def is_stalled(self) -> bool:
        """Whether the request under way has taken far longer than a reply does."""
        most = min(self.agent.llm.timeout, self.agent.timeout / 2)
        return time.monotonic() - self._asked_at > max(most, 5 * self._longest_wait)

    def run(self) -> Ending:
        for _ in range(self.agent.steps):
            if self.client.spent.tokens >= self.agent.tokens:
                return "tokens"
            self._asked_at = time.monotonic()
            if (reply := self._ask()) is None:
                return "context"
            self._longest_wait = max(self._longest_wait, time.monotonic() - self._asked_at)
            if self._act(reply):
                return "finished"
            if self.bench.seconds_left <= 0:
                return "timeout"
        return "steps"

    def _ask(self) -> Reply | None:
        client, tools = self.client, [offer(*one) for one in TOOLS[self.agent.mode].items()]
        room = (client.context - client.most_output(client.context)) * BYTES_A_TOKEN
        while size_of(self.messages) + size(str(tools)) > room and self._forget():
            pass
        for _ in range(self.agent.llm.retries + 1):
            while True:
                try:
                    reply = client.complete(client.body(self.messages, {"tools": tools}))
                    break
                except Overflow:
                    if not self._forget():
                        return None
            if reply:
                return reply
        raise NoAnswer("The model server's reply is no chat completion.", "Check its `url`.")

    def _forget(self) -> bool:
        """The older half of the results at once, so that the server's cache is seldom spoilt."""
        held = [
            place
            for place, one in enumerate(self.messages)
            if one.role == "tool" and len(one.text) > len(_FORGOTTEN)
        ]
        for place in held[: (len(held) + 1) // 2]:
            self.messages[place] = self.messages[place].replace(text=_FORGOTTEN)
        return bool(held)

    def _act(self, reply: Reply) -> bool:
        """Whether the model is done."""
        usage, start = reply.usage, f"c{len(self.messages):04}"
        tokens = Tokens(
            input=usage.input_tokens, cached=usage.cached_tokens, output=usage.output_tokens
        )
        turn = self.account.turn(text=reply.text, tokens=None if usage.estimated else tokens)
        calls = tuple(one.replace(id=f"{start}{n:04}") for n, one in enumerate(reply.calls))
        self.messages.append(
            Message(role="assistant", text=reply.text or "…" * (not calls), calls=calls)
        )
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
        tools = TOOLS[self.agent.mode]
        turn.call(call.id, call.tool, parsed(call.arguments).value or call.arguments)
        try:
            if call.tool not in tools:
                raise Unusable(f"The tools are {', '.join(tools)}.")
            if self.bench.seconds_left <= 0:
                raise Unusable("The time is up.")
            result = self.bench.call(call.tool, filled(tools[call.tool], call.arguments))
        except Unusable as error:
            result = f"The call failed. {error}"
        turn.result(call.id, result)
        self.messages.append(Message(role="tool", text=result, answers=call.id))
