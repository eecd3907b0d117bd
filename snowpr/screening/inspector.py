"""The inspector, an agent that reads the code around a candidate before it passes or rejects it."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from snowpr.benchmark import Benchmark
from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import Conversation, Model
from snowpr.llm.tool_loop import opening_room, run_tool_loop
from snowpr.prompt_context.change import ChangeContext
from snowpr.prompt_context.tools import RepositoryTools
from snowpr.records.change import Change
from snowpr.records.opinion import Inspection
from snowpr.screening.judge import inputs

Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Answer(LlmSchema):
    reasons: list[Reason] = Field(min_length=1, max_length=6)
    verdict: Literal["pass", "reject"]


def inspect(
    benchmark: Benchmark, model: Model, change: Change, change_context: ChangeContext
) -> Inspection:
    config, origin = benchmark.config, change.origin
    budget = config.llm.inspector
    base, merged = (benchmark.tree(commit).oid for commit in (origin.base, origin.commit))
    tools = RepositoryTools(benchmark.store, {"base": base, "merged": merged}).tools

    def work(conversation: Conversation) -> Inspection:
        room = opening_room(conversation.room, budget.tokens)
        change_context.open(
            conversation, room, services=sorted(config.services), steps=budget.steps
        )
        answer = run_tool_loop(conversation, tools, Answer, budget.steps, budget.tokens)
        return Inspection(
            verdict=answer.verdict,
            reasons=tuple(answer.reasons),
            provenance=conversation.provenance(inputs(model, config, change)),
        )

    return model.converse(work)
