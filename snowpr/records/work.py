"""What an agent did in one trial, and what it cost."""

from collections.abc import Iterable
from typing import Literal

from snowpr.records.base import Document, Record

Ending = Literal[
    "finished",
    "crashed",
    "timeout",
    "memory",
    "output",
    "steps",
    "tokens",
    "cost",
    "context",
    "reply",
]
"""From `timeout` on, it names the limit at which the agent stopped."""


class Tokens(Record):
    """Counts of the tokens that an agent's model read and wrote."""

    input: int = 0
    """With those that were read from a cache or written to one."""
    cached: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def new(self) -> int:
        return self.input - self.cached + self.output

    @classmethod
    def total(cls, parts: Iterable["Tokens"]) -> "Tokens":
        counts = list(parts)
        return cls(
            **{key: sum(getattr(tokens, key) for tokens in counts) for key in cls.model_fields}
        )


class Cost(Record):
    usd: float | None = None
    basis: Literal["reported", "priced", "unknown"] = "unknown"
    """As the harness reported it, or from its tokens and the user's prices."""


class Fault(Record):
    """A failure that kept an agent from its work, and was not its own doing."""

    kind: Literal["environment", "start", "outage"]
    message: str


class AgentWork(Document):
    """The record of one attempt by an agent, which is stored as work.json."""

    agent: str
    definition: str
    """A digest of the agent, with the files that it names, its limits, sandbox and instruction."""
    family: str = ""
    """The same digest, without the variant."""
    number: int
    """Its number among this agent's trials of the task, from 1."""
    attempt: int = 1
    harness: str
    version: str = ""
    """The harness's version, if it reports one."""
    model: str | None = None
    sandbox: str = ""
    base: str
    description: str
    """A digest of the description that the agent was given."""
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    """The context files that were removed from its workspace, as `added` has those put in."""

    submission: str | None = None
    """Its git tree. None if the agent never started."""
    ending: Ending = "finished"
    exit_code: int | None = None
    complaint: str = ""
    """The end of its output, if it crashed."""
    fault: Fault | None = None
    timeout: float
    seconds: float = 0
    steps: int | None = None
    tool_calls: dict[str, int] | None = None
    tokens: Tokens | None = None
    """Like `steps` and `tool_calls`: with subagents, and None where the harness does not say."""
    tokens_by_model: dict[str, Tokens] = {}
    phases: dict[str, int] | None = None
    """Its tool calls, by the part of the work that they serve."""
    cost: Cost = Cost()
    probe_usd: float = 0
    """The known cost of checking, after this attempt, whether the agent works at all."""
    wasted_usd: float = 0
    """What the attempts before it, and all probes, are known to have cost."""
    warning: str = ""
    refused: tuple[str, ...] = ()
    """Hosts that it asked for, and that its definition does not allow."""
    flags: tuple[str, ...] = ()
