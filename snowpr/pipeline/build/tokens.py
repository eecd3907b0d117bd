"""Estimates the tokens that a model would use on some changes. It starts and asks no server."""

from collections.abc import Sequence
from itertools import chain

from snowpr.config.llm import ModelRole
from snowpr.drafting import writer
from snowpr.llm.messages import BYTES_PER_TOKEN, size_of_messages
from snowpr.llm.tool_loop import opening_room
from snowpr.pipeline.build.stage import StageContext, Tokens
from snowpr.prompt_context.change import context_of_task, contexts_of_changes
from snowpr.records.change import Change
from snowpr.records.task import Task

# Where the config gives no context size, that of the recommended model stands in.
_LARGE_CONTEXT = 262_144
# The prompts' variables that only the stage itself can work out. They are small beside the diff.
_BLANKS = dict.fromkeys(
    ("description", "failures", "solutions", "steps", "patches", *writer.PROMPT_VALUES), ""
)


def prompt_tokens(
    role: ModelRole,
    subjects: Sequence[Change | Task],
    context: StageContext,
    budget: int | None = None,
    turns: int = 1,
) -> Tokens:
    """A model with tools has a `budget` of tokens for each subject, and any other has `turns`."""
    benchmark, model = context.benchmark, context.models.of(role)
    # An agent's context is known without asking.
    size = model.client.context if model.settings.agent else model.settings.context
    size = size or _LARGE_CONTEXT
    room, output = model.room(size), model.client.max_output_tokens(size)
    room = opening_room(room, budget) if budget else room
    values = {"services": sorted(benchmark.config.services), **_BLANKS}
    diffs = chain(
        contexts_of_changes(
            benchmark, (subject for subject in subjects if isinstance(subject, Change))
        ),
        (context_of_task(benchmark, subject) for subject in subjects if isinstance(subject, Task)),
    )
    requests = (diff.opening(model.prompt, room, **values)[0] for diff in diffs)
    sizes = [size_of_messages(request) // BYTES_PER_TOKEN for request in requests]
    return Tokens(sum(sizes), sum(budget or turns * (first + output) for first in sizes))
