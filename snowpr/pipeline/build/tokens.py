"""Estimates the tokens that a model would use on some changes. It starts and asks no server."""

from collections.abc import Sequence
from itertools import chain

from snowpr.config.llm import ModelRole
from snowpr.llm.agent import first_room
from snowpr.llm.messages import BYTES_A_TOKEN, size_of
from snowpr.pipeline.build.stage import StageContext, Tokens
from snowpr.prompt_context.change import context_of_task, of_changes
from snowpr.records.change import Change
from snowpr.records.task import Task

# Where the config gives no context size, that of the recommended model stands in.
_LARGE_CONTEXT = 262_144
# The prompts' variables that only the stage itself can work out. They are small beside the diff.
_BLANKS = dict.fromkeys(("description", "names", "wording", "expected", "steps", "patches"), "")


def prompt_tokens(
    role: ModelRole,
    subjects: Sequence[Change | Task],
    context: StageContext,
    budget: int | None = None,
    turns: int = 1,
) -> Tokens:
    """A model with tools has a `budget` of tokens for each subject, and any other has `turns`."""
    benchmark, model = context.benchmark, context.models.of(role)
    size = model.settings.context or _LARGE_CONTEXT
    room, output = model.room(size), model.client.most_output(size)
    room = first_room(room, budget) if budget else room
    values = {"services": sorted(benchmark.config.services), **_BLANKS}
    diffs = chain(
        of_changes(benchmark, (subject for subject in subjects if isinstance(subject, Change))),
        (context_of_task(benchmark, subject) for subject in subjects if isinstance(subject, Task)),
    )
    requests = (diff.opening(model.prompt, room, **values)[0] for diff in diffs)
    sizes = [size_of(request) // BYTES_A_TOKEN for request in requests]
    return Tokens(sum(sizes), sum(budget or turns * (first + output) for first in sizes))
