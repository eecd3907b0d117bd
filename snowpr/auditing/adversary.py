"""A model that looks for wrong solutions that pass, and valid ones that fail."""

from collections.abc import Sequence

from pydantic import Field

from snowpr.auditing.patches import Patches, Tried, TryPatch
from snowpr.benchmark import Benchmark
from snowpr.benchmark.task_context import OnWorker
from snowpr.llm.agent import Tool, explore, first_room
from snowpr.llm.messages import Form
from snowpr.llm.model import Model, Talk
from snowpr.prompt_context.change import of_task
from snowpr.prompt_context.tools import Library
from snowpr.records.audit import Challenge, Finding, Severity
from snowpr.records.task import Task

_OPENINGS = {"wrong-passes": "A wrong solution passes.", "valid-fails": "A valid solution fails."}


class Claimed(Form):
    patch: int
    summary: str
    severity: Severity


class Answer(Form):
    findings: list[Claimed] = Field(max_length=10)


def inputs(model: Model, task: Task) -> str:
    return model.digest(task.revision)


def challenge(benchmark: Benchmark, model: Model, task: Task, on_worker: OnWorker) -> Challenge:
    budget, trees = benchmark.config.llm.auditor, task.trees
    benchmark.store.require([trees.base, trees.merged])
    library = Library(benchmark.store, {"base": trees.base, "merged": trees.merged})
    change_context = of_task(benchmark, task)
    patches = Patches(benchmark, task, budget.patches, on_worker)

    def work(talk: Talk) -> Challenge:
        tools = [*library.tools, Tool("try_patch", TryPatch, patches.attempt)]
        limits = {"steps": budget.steps, "patches": budget.patches}
        room = first_room(talk.room, budget.tokens) + len(task.description.text)
        change_context.open(talk, min(room, talk.room), description=task.description.text, **limits)
        claims = explore(talk, tools, Answer, budget.steps, budget.tokens).findings
        weighed = [_weigh(one, patches.tried) for one in claims]
        findings = _distinct([one for one in weighed if isinstance(one, Finding)])
        confirmed = (_finding(one, "", "advisory") for one in patches.tried if one.is_confirmed)
        reported = {one.id for one in findings}
        return Challenge(
            grading_digest=task.grading_digest,
            patches=len(patches.tried),
            findings=findings,
            withdrawn=_distinct([one for one in confirmed if one.id not in reported]),
            unconfirmed=tuple(one for one in weighed if isinstance(one, str)),
            provenance=talk.provenance(inputs(model, task)),
        )

    return model.consult(work)


def with_challenge(task: Task, fresh: Challenge) -> Task:
    """That a model misses a finding the next time does not resolve it."""
    standing = [one for one in task.findings if one.kind in _OPENINGS]
    return task.replace(challenged=fresh.replace(findings=_distinct([*standing, *fresh.findings])))


def _weigh(claim: Claimed, tried: Sequence[Tried]) -> Finding | str:
    """A finding, or why it is none."""
    summary = " ".join(claim.summary.split())
    if not 1 <= claim.patch <= len(tried):
        return f"No patch backs it: {summary}"
    if (patch := tried[claim.patch - 1]).is_confirmed:
        return _finding(patch, summary, claim.severity)
    return (
        f"{'Its patch does not build' if patch.is_unbuilt else 'The grader refutes it'}: {summary}"
    )


def _finding(patch: Tried, summary: str, severity: Severity) -> Finding:
    reason = f"The grader: {patch.grade.reason}" if patch.claim == "valid-fails" else ""
    summary = " ".join(filter(None, [_OPENINGS[patch.claim], summary, reason]))
    return Finding(
        kind=patch.claim, severity=severity, summary=summary, diff=patch.diff, start=patch.start
    )


def _distinct(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    by_id: dict[str, Finding] = {}
    for one in sorted(findings, key=lambda one: one.severity != "blocking"):
        by_id.setdefault(one.id, one)
    return tuple(by_id.values())
