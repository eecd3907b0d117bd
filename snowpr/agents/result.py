"""The result of one attempt, which a harness fills in step by step."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from snowpr.config.agents import Price
from snowpr.records.trajectory import (
    Actor,
    Metrics,
    Observation,
    Step,
    ToolCall,
    ToolResult,
    Totals,
    Trajectory,
)
from snowpr.records.work import Cost, Ending, Tokens

_MAX_RESULT_LENGTH = 50_000


@dataclass
class Turn:
    """One reply of a model, with what its calls returned."""

    text: str = ""
    thoughts: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    model: str = ""
    tokens: Tokens | None = None
    subagent: str = ""
    """The id of the call that started it."""

    def call(self, key: str, tool: str, arguments: object) -> None:
        given: dict[str, Any] = arguments if isinstance(arguments, dict) else {"input": arguments}
        self.calls.append(ToolCall(tool_call_id=key, function_name=tool, arguments=given))

    def result(self, key: str, text: str) -> None:
        self.results.append(ToolResult(source_call_id=key, content=text[:_MAX_RESULT_LENGTH]))

    def step(self, number: int) -> Step:
        metrics = self.tokens and Metrics(
            prompt_tokens=self.tokens.input,
            cached_tokens=self.tokens.cached,
            completion_tokens=self.tokens.output,
        )
        return Step(
            step_id=number,
            source="agent",
            message=self.text,
            model_name=self.model or None,
            reasoning_content=self.thoughts or None,
            tool_calls=self.calls or None,
            observation=Observation(results=self.results) if self.results else None,
            metrics=metrics,
            extra={"subagent": self.subagent} if self.subagent else None,
        )


@dataclass
class AgentResult:
    """What an agent did, what that cost, and how it ended."""

    turns: list[Turn] | None = None
    """The model's replies, or None if the harness does not show them."""
    counted: tuple[int | None, int | None] = (None, None)
    """The steps and the tool calls, where it only gives their numbers."""
    tokens: dict[str, Tokens] = field(default_factory=dict)
    """By model, with subagents. Empty if unknown."""
    reported_usd: float | None = None
    version: str = ""
    ending: Ending = "finished"
    exit_code: int | None = None
    seconds: float = 0
    complaint: str = ""
    """Why it stopped before it was done."""
    is_complaint_typed: bool = False
    """The complaint is from a field for errors, into which no model and no tool can write."""
    is_outage: bool = False
    """Whether its model was unavailable."""
    outage_words: tuple[str, ...] = ()
    """The words of its last output that suggest an outage, though it may only have quoted them."""
    warning: str = ""
    """What is wrong with the way in which the agent reported its work."""
    logs: dict[str, bytes] = field(default_factory=dict)

    def turn(self, **fields: Any) -> Turn:
        self.turns = self.turns or []
        self.turns.append(turn := Turn(**fields))
        return turn

    def count_turns(self) -> None:
        """Takes the tokens from the turns, if each has them."""
        turns = self.turns or []
        if all(turn.tokens for turn in turns):
            self.tokens = {
                model: Tokens.total(
                    turn.tokens for turn in turns if turn.tokens and turn.model == model
                )
                for model in dict.fromkeys(turn.model for turn in turns)
            }

    @property
    def steps(self) -> int | None:
        return self.counted[0] if self.turns is None else len(self.turns)

    @property
    def tool_calls(self) -> dict[str, int] | None:
        if self.turns is None:
            return None if self.counted[1] is None else {"unnamed": self.counted[1]}
        return dict(Counter(call.function_name for turn in self.turns for call in turn.calls))

    @property
    def total(self) -> Tokens | None:
        return Tokens.total(self.tokens.values()) if self.tokens else None

    @property
    def has_worked(self) -> bool:
        return bool(self.steps or self.reported_usd or (self.total and self.total.output))

    def cost(self, prices: Mapping[str, Price], model: str | None) -> Cost:
        if self.reported_usd is not None:
            return Cost(usd=self.reported_usd, basis="reported")
        return priced(self.tokens, prices, model)

    def trajectory(self, actor: Actor, prompt: str, cost: Cost) -> Trajectory:
        turns, total = self.turns or [], self.total
        first = Step(step_id=1, source="user", message=prompt)
        steps = [first, *(turn.step(number) for number, turn in enumerate(turns, start=2))]
        totals = Totals(
            total_prompt_tokens=total.input if total else None,
            total_cached_tokens=total.cached if total else None,
            total_completion_tokens=total.output if total else None,
            total_cost_usd=cost.usd,
            total_steps=len(steps),
        )
        return Trajectory(agent=actor, steps=steps, final_metrics=totals)


def priced(tokens: Mapping[str, Tokens], prices: Mapping[str, Price], model: str | None) -> Cost:
    """Returns the cost of tokens. A harness may know the agent's one `model` by another name."""
    own = prices.get(model or "") if len(tokens) == 1 else None
    rated = [(counts, own or prices.get(name)) for name, counts in tokens.items()]
    if not rated or not all(price for _, price in rated):
        return Cost()
    return Cost(
        usd=sum(_dollars(counts, price) for counts, price in rated if price), basis="priced"
    )


def _dollars(tokens: Tokens, price: Price) -> float:
    parts = (
        (tokens.input - tokens.cached - tokens.cache_write, price.input),
        (tokens.cached, price.cached),
        (tokens.cache_write, price.cache_write),
        (tokens.output, price.output),
    )
    return sum(count * (price.input if rate is None else rate) for count, rate in parts) / 1e6
