"""The inspector, an agent that reads the code around a candidate before it passes or rejects it."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from snowpr.benchmark import Benchmark
from snowpr.llm.agent import first_room, run_tool_loop
from snowpr.llm.messages import Form
from snowpr.llm.model import Model, Talk
from snowpr.prompt_context.change import ChangeContext
from snowpr.prompt_context.tools import Library
from snowpr.records.change import Change
from snowpr.records.opinion import Inspection
from snowpr.screening.judge import inputs

Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Answer(Form):
    reasons: list[Reason] = Field(min_length=1, max_length=6)
    verdict: Literal["pass", "reject"]


def inspect(
    benchmark: Benchmark, model: Model, change: Change, change_context: ChangeContext
) -> Inspection:
    config, origin = benchmark.config, change.origin
    budget = config.llm.inspector
    base, merged = (benchmark.tree(commit).oid for commit in (origin.base, origin.commit))
    tools = Library(benchmark.store, {"base": base, "merged": merged}).tools

    def work(talk: Talk) -> Inspection:
        room = first_room(talk.room, budget.tokens)
        change_context.open(talk, room, services=sorted(config.services), steps=budget.steps)
        answer = run_tool_loop(talk, tools, Answer, budget.steps, budget.tokens)
        return Inspection(
            verdict=answer.verdict,
            reasons=tuple(answer.reasons),
            provenance=talk.provenance(inputs(model, config, change)),
        )

    return model.consult(work)
