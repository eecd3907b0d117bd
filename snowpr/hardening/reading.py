"""The second reading: a model that did not write a test says whether an agent owes it anything.

The model is the one under `[llm.verifier]`. It is not told the ground that the author gave.
"""

from functools import partial
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.llm.messages import LlmSchema, Message
from snowpr.llm.model import Conversation, Model, UnusableReply
from snowpr.llm.quotes import quote_fault
from snowpr.llm.tool_loop import opening_room, run_tool_loop
from snowpr.prompt_context.fitting import clipped
from snowpr.prompt_context.tools import RepositoryTools
from snowpr.records.hardening import HardenedTest, Refusal
from snowpr.records.proof import Ground
from snowpr.records.task import Task
from snowpr.words import listed


class VerifierAnswer(LlmSchema):
    # It comes first, so that a model has thought before it decides.
    reasoning: str
    finding: Literal["description", "base", "oracle", "none"]
    quote: str = ""
    unfounded: list[str] = []


def ground_fault(ground: Ground, test_files: dict[str, str], task: Task) -> str | None:
    """Returns what is wrong with a ground's quote. Only a run can show the ground `base`."""
    if ground.source == "description":
        return quote_fault(ground.quote, task.description.text, "the description")
    if ground.source == "oracle":
        return quote_fault(ground.quote, "\n".join(test_files.values()), "the test")
    return None


def read(
    benchmark: Benchmark, model: Model, task: Task, test: HardenedTest
) -> HardenedTest | Refusal:
    """Returns the test with the cases that the model finds a ground for, or why there are none."""
    answer, reader = model.converse(partial(_ask, benchmark, task, test))
    reading = " ".join(answer.reasoning.split())
    if answer.finding == "none" or not (kept := _founded(test, answer)):
        return test.refused(f"A second reading finds no ground. {reading}")
    quote = "" if answer.finding == "base" else answer.quote.strip()
    return test.with_only(kept).replace(
        ground=Ground(source=answer.finding, quote=quote), reader=reader, reading=reading
    )


def _ask(
    benchmark: Benchmark, task: Task, test: HardenedTest, conversation: Conversation
) -> tuple[VerifierAnswer, str]:
    """Returns the answer, and the name of the model that gave it."""
    budget, trees, prompt = benchmark.config.llm.verifier, task.trees, conversation.model.prompt
    room = opening_room(conversation.room, budget.tokens) // (2 * len(test.files))
    files = (f"=== {path}\n{clipped(text, room)}" for path, text in test.files.items())
    cases = (
        f"{case.id} ({'passes' if case.id in test.passing_on_base else 'fails'} on the base)"
        for case in test.cases
    )
    system = prompt.render("system", steps=budget.steps)
    conversation.messages = [Message(role="system", text=system)]
    conversation.say(
        "user",
        description=task.description.text,
        files="\n".join(files),
        cases="\n".join(cases),
        is_bonus=test.is_bonus,
    )
    tools = RepositoryTools(benchmark.store, {"base": trees.base, "merged": trees.merged})
    check = partial(_checked, task, test)
    answer = run_tool_loop(conversation, tools.tools, VerifierAnswer, budget.steps, budget.tokens)
    return conversation.corrected(answer, check), conversation.provenance("").model


def _checked(task: Task, test: HardenedTest, answer: VerifierAnswer) -> VerifierAnswer:
    if answer.finding == "none":
        return answer
    if unknown := sorted(set(answer.unfounded) - set(test.ids)):
        raise UnusableReply(f"There is no case {listed(unknown)}.")
    ground = Ground(source=answer.finding, quote=answer.quote)
    if fault := ground_fault(ground, test.files, task):
        raise UnusableReply(fault)
    return answer


def _founded(test: HardenedTest, answer: VerifierAnswer) -> set[str]:
    possible = test.passing_on_base if answer.finding == "base" else test.ids
    return set(possible).difference(answer.unfounded)
