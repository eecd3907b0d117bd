"""Calls a model for our own harnesses, from outside the sandbox, so that no key enters it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import import_module, metadata
from threading import Event

from snowpr.agents import AgentContext
from snowpr.agents.result import AgentResult, Turn
from snowpr.config.agents import Agent
from snowpr.errors import InputError, NoAnswer, Stopped
from snowpr.llm.client import Client, RequestRefused
from snowpr.llm.messages import Body, Message, Reply
from snowpr.records.work import Tokens


def lacks_model(agent: Agent) -> str | None:
    if agent.llm.agent:
        return f"an `llm.url` of its own, since its model cannot be the agent {agent.llm.agent}"
    if not (agent.llm.url or agent.llm.serve):
        return "an `llm.url`, or a `url` under [llm]"
    return None if agent.model else "a `model`"


def new_result() -> AgentResult:
    """Returns an empty result. Call it before the agent's time starts: it loads the client."""
    import_module("openai")
    return AgentResult(turns=[], version=metadata.version("snowpr"))


@dataclass
class Caller:
    """Asks an agent's model, and records each turn. No reply is cached: a trial is a new draw."""

    agent: Agent
    client: Client
    result: AgentResult
    _asked_at: float = 0
    _longest_wait: float = 0

    @property
    def room(self) -> int:
        """The tokens that a request may have."""
        return self.client.context - self.client.max_output_tokens(self.client.context)

    @property
    def is_spent(self) -> bool:
        return self.client.spent.tokens >= self.agent.tokens

    @property
    def is_stalled(self) -> bool:
        """Whether the request under way has taken far longer than a reply does."""
        limit = min(self.agent.llm.timeout, self.agent.timeout / 2)
        return time.monotonic() - self._asked_at > max(limit, 5 * self._longest_wait)

    def ask(self, messages: Sequence[Message], options: Body) -> tuple[Reply, Turn]:
        self._asked_at = time.monotonic()
        for _ in range(self.agent.llm.retries + 1):
            if reply := self.client.complete(self.client.body(messages, options)):
                self._longest_wait = max(self._longest_wait, time.monotonic() - self._asked_at)
                return reply, self.result.turn(text=reply.text, tokens=_tokens(reply))
        raise NoAnswer("The model server's reply is no chat completion.", "Check its `url`.")


def _tokens(reply: Reply) -> Tokens | None:
    if (usage := reply.usage).estimated:
        return None
    return Tokens(input=usage.input_tokens, cached=usage.cached_tokens, output=usage.output_tokens)


@contextmanager
def calling(
    context: AgentContext, result: AgentResult, seconds_left: Callable[[], float]
) -> Iterator[Caller]:
    """Yields a caller. An outage or a timeout ends the block, and is recorded in the result."""
    settings, deadline = context.agent.llm, _Deadline(context.stop, seconds_left)
    with closing(Client(settings, lambda: str(settings.url), deadline)) as client:
        caller = Caller(context.agent, client, result, time.monotonic())
        try:
            yield caller
        except (NoAnswer, InputError) as error:
            result.ending, result.complaint = "crashed", str(error)
            # After a good start, a request is refused for what the model wrote into it.
            result.is_outage = not (isinstance(error, RequestRefused) and result.turns)
        except Stopped:
            if context.stop.is_set():
                raise
            result.ending, result.is_outage = "timeout", caller.is_stalled
            result.complaint = "Its server stopped answering." if result.is_outage else ""
    result.seconds = context.timeout - seconds_left()
    result.count_turns()


class _Deadline(Event):
    """An event that is set when the time is up or after Ctrl-C, to end the wait for a model."""

    def __init__(self, stop: Event, seconds_left: Callable[[], float]) -> None:
        self._stop, self._seconds_left = stop, seconds_left

    def is_set(self) -> bool:
        return self._stop.is_set() or self._seconds_left() <= 0
