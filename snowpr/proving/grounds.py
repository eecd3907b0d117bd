"""Has a model find what demands each failed case, and checks its quotes.

The model is the one under `[llm.prover]`. Where it finds no ground, it proposes a repair.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from snowpr.benchmark import Benchmark
from snowpr.checks import with_description
from snowpr.checks.settings import CheckSettings
from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import Conversation, Model, UnusableReply
from snowpr.llm.quotes import quote_fault
from snowpr.llm.tool_loop import opening_room, run_tool_loop
from snowpr.prompt_context.change import context_of_task
from snowpr.prompt_context.tools import RepositoryTools, repository_path
from snowpr.proving.evidence import concluded
from snowpr.proving.repair import with_requirements
from snowpr.records.opinion import Provenance, Usage
from snowpr.records.proof import Failure, Ground, Proof, Repair
from snowpr.records.task import Task
from snowpr.storage.files import decode
from snowpr.words import listed

_FAILURES_AT_ONCE = 10
_MOST_NAMED_CASES = 20
_MOST_SOLUTIONS = 3
_SHARE_OF_SOLUTIONS = 0.2
_MAX_REQUIREMENT_LENGTH = 600


class Reading(LlmSchema):
    failure: int
    # It comes before the finding, so that a model has thought before it decides.
    reasoning: str
    finding: Literal["description", "workspace", "state", "set-aside"]
    quote: str = ""
    path: str = ""
    requirement: str = ""
    cases: list[str] = []


class ProverAnswer(LlmSchema):
    readings: list[Reading]


@dataclass(frozen=True)
class Explanation:
    proof: Proof
    """With a ground for each failure, or the finding that it has none."""
    repairs: tuple[Repair, ...]
    """What the model proposes for those that have none."""


def to_explain(proof: Proof) -> list[Failure]:
    """Returns the failures that need a model. An existing or hardened test has its ground."""
    return [failure for failure in proof.failures if not failure.has_own_ground]


def inputs(model: Model, proof: Proof) -> str:
    """Returns a digest of all that an explanation depends on."""
    failures = [(failure.cases, failure.message) for failure in to_explain(proof)]
    return model.digest(proof.own_revision, failures)


def explain(benchmark: Benchmark, model: Model, task: Task, proof: Proof) -> Explanation:
    """Asks about every failure of the proof that needs it, some at a time."""
    reader, failures = _Reader(benchmark, model, task, proof), to_explain(proof)
    readings: dict[tuple[str, ...], Reading] = {}
    provenances = []
    for start in range(0, len(failures), _FAILURES_AT_ONCE):
        batch = dict(enumerate(failures[start : start + _FAILURES_AT_ONCE], start=1))
        answer, provenance = model.converse(partial(reader.read, batch))
        readings |= {batch[reading.failure].cases: reading for reading in answer.readings}
        provenances.append(provenance)
    explained = [_explained(f, readings[f.cases]) if f in failures else f for f in proof.failures]
    usage = sum((provenance.usage for provenance in provenances), Usage())
    proof = proof.replace(failures=tuple(explained), provenance=provenances[0].replace(usage=usage))
    repairs = (_repair(f, readings[f.cases]) for f in explained if f.is_unfair)
    return Explanation(concluded(proof), tuple(repairs))


class _Reader:
    """Shows a model some failures of one task, and holds it to true quotes."""

    def __init__(self, benchmark: Benchmark, model: Model, task: Task, proof: Proof) -> None:
        self._benchmark, self._model, self._task, self._proof = benchmark, model, task, proof
        benchmark.store.require([task.trees.base, task.trees.merged])
        self._base = benchmark.store.tree(task.trees.base)
        self._change = context_of_task(benchmark, task)

    def read(
        self, failures: Mapping[int, Failure], conversation: Conversation
    ) -> tuple[ProverAnswer, Provenance]:
        budget, trees = self._benchmark.config.llm.prover, self._task.trees
        room = opening_room(conversation.room, budget.tokens)
        values = {
            "description": self._task.description.text,
            "failures": "\n\n".join(_listing(*numbered) for numbered in failures.items()),
            "solutions": self._solutions([*failures.values()], int(room * _SHARE_OF_SOLUTIONS)),
        }
        room = min(room + sum(map(len, values.values())), conversation.room)
        self._change.open(conversation, room, steps=budget.steps, **values)
        tools = RepositoryTools(self._benchmark.store, {"base": trees.base, "merged": trees.merged})
        answer = run_tool_loop(conversation, tools.tools, ProverAnswer, budget.steps, budget.tokens)
        answer = conversation.corrected(answer, partial(self._checked, failures))
        return answer, conversation.provenance(inputs(self._model, self._proof))

    def _solutions(self, failures: Sequence[Failure], room: int) -> str:
        """Returns the diffs of the first trials that failed, cut to fit."""
        positions = sorted({position for failure in failures for position in failure.trials})
        shown, most = [], room // max(len(positions[:_MOST_SOLUTIONS]), 1)
        for position in positions[:_MOST_SOLUTIONS]:
            attempt = self._proof.attempts[position]
            path = self._benchmark.proof_trials.folder(attempt.agent, attempt.folder).diff
            diff = decode(path.read_bytes()) if path.is_file() else "[It is not kept.]"
            diff = diff if len(diff) <= most else f"{diff[:most]}\n[The rest is left out.]"
            shown.append(f"Solver {position + 1}:\n{diff or '[It changed nothing.]'}")
        return "\n\n".join(shown)

    def _checked(self, failures: Mapping[int, Failure], answer: ProverAnswer) -> ProverAnswer:
        if sorted(reading.failure for reading in answer.readings) != [*failures]:
            raise UnusableReply(f"Give one reading for each failure, from 1 to {len(failures)}.")
        faults = [
            f"Failure {reading.failure}: {fault}"
            for reading in answer.readings
            if (fault := self._fault(reading, failures[reading.failure]))
        ]
        if faults:
            raise UnusableReply(" ".join(faults))
        return answer

    def _fault(self, reading: Reading, failure: Failure) -> str | None:
        """Returns what is wrong with a reading, in words for the model."""
        if reading.finding == "set-aside":
            unknown = [case for case in reading.cases if case not in failure.cases]
            return f"It has no case {listed(unknown)}." if unknown else None
        if reading.finding == "state":
            return self._requirement_fault(reading.requirement)
        place, text = "the description", self._task.description.text
        if reading.finding == "workspace":
            if (place := repository_path(reading.path)) not in self._base:
                return f"The base has no file {reading.path!r}, so no solver could read it."
            text = self._base.text(place)
        return quote_fault(reading.quote, text, place)

    def _requirement_fault(self, requirement: str) -> str | None:
        requirement = _one_line(requirement)
        if not (0 < len(requirement) <= _MAX_REQUIREMENT_LENGTH and requirement.isprintable()):
            return f"Give a `requirement` of up to {_MAX_REQUIREMENT_LENGTH} plain characters."
        description = self._task.description
        if requirement in description.text:
            return "The description has that very requirement. Quote it."
        stated = description.replace(text=with_requirements(description.text, [requirement]))
        settings = CheckSettings.load(self._benchmark.data)
        checks = with_description(self._task, stated, settings).checks
        faults = [checks.results[name].detail for name in checks.failures] if checks else []
        return f"The requirement fails a check. {' '.join(faults)}" if faults else None


def _listing(number: int, failure: Failure) -> str:
    solvers = listed([str(position + 1) for position in failure.trials]) or "earlier ones"
    cases = listed(failure.cases, _MOST_NAMED_CASES)
    return f"Failure {number}\nCases: {cases}\nFailed by solvers: {solvers}\n{failure.message}"


def _explained(failure: Failure, reading: Reading) -> Failure:
    ground = None
    if reading.finding == "description" or reading.finding == "workspace":
        path = repository_path(reading.path) if reading.finding == "workspace" else ""
        ground = Ground(source=reading.finding, quote=reading.quote.strip(), path=path)
    explanation = _one_line(reading.reasoning)
    return failure.replace(ground=ground, is_unfair=ground is None, explanation=explanation)


def _repair(failure: Failure, reading: Reading) -> Repair:
    if reading.finding == "state":
        return Repair(action="state", cases=failure.cases, text=_one_line(reading.requirement))
    cases = tuple(reading.cases) or failure.cases
    return Repair(action="set-aside", cases=cases, text=failure.explanation)


def _one_line(text: str) -> str:
    return " ".join(text.split())
