"""The adversary: a model that looks for wrong solutions that pass, and valid ones that fail.

Its settings are under `[llm.auditor]`, and its result is stored as a task's `challenged`.
"""

from collections.abc import Sequence

from pydantic import Field

from snowpr.auditing.patches import GradedPatch, PatchGrader, TryPatch
from snowpr.benchmark import Benchmark
from snowpr.benchmark.task_context import OnWorker
from snowpr.llm.messages import LlmSchema
from snowpr.llm.model import Conversation, Model
from snowpr.llm.tool_loop import Tool, opening_room, run_tool_loop
from snowpr.prompt_context.change import context_of_task
from snowpr.prompt_context.tools import RepositoryTools
from snowpr.records.audit import AdversaryResult, Finding, Severity
from snowpr.records.task import Task

_SUMMARY_BY_CLAIM = {
    "wrong-passes": "A wrong solution passes.",
    "valid-fails": "A valid solution fails.",
}


class ClaimedFinding(LlmSchema):
    patch: int
    summary: str
    severity: Severity


class AdversaryAnswer(LlmSchema):
    findings: list[ClaimedFinding] = Field(max_length=10)


def inputs(model: Model, task: Task) -> str:
    """Returns a digest of all that the adversary's result depends on."""
    return model.digest(task.revision)


def run_adversary(
    benchmark: Benchmark, model: Model, task: Task, on_worker: OnWorker
) -> AdversaryResult:
    """Lets the model read the task and try patches. Only what the grader confirms is a finding."""
    budget, trees = benchmark.config.llm.auditor, task.trees
    benchmark.store.require([trees.base, trees.merged])
    repository = RepositoryTools(benchmark.store, {"base": trees.base, "merged": trees.merged})
    change_context = context_of_task(benchmark, task)
    patches = PatchGrader(benchmark, task, budget.patches, on_worker)

    def work(conversation: Conversation) -> AdversaryResult:
        tools = [*repository.tools, Tool("try_patch", TryPatch, patches.attempt)]
        limits = {"steps": budget.steps, "patches": budget.patches}
        room = opening_room(conversation.room, budget.tokens) + len(task.description.text)
        change_context.open(
            conversation, min(room, conversation.room), description=task.description.text, **limits
        )
        claims = run_tool_loop(
            conversation, tools, AdversaryAnswer, budget.steps, budget.tokens
        ).findings
        verified = [_verify(claim, patches.tried) for claim in claims]
        findings = _distinct([result for result in verified if isinstance(result, Finding)])
        confirmed = (
            _finding(patch, "", "advisory") for patch in patches.tried if patch.is_confirmed
        )
        reported = {finding.id for finding in findings}
        return AdversaryResult(
            grading_digest=task.grading_digest,
            patches=len(patches.tried),
            findings=findings,
            withdrawn=_distinct([finding for finding in confirmed if finding.id not in reported]),
            unconfirmed=tuple(result for result in verified if isinstance(result, str)),
            provenance=conversation.provenance(inputs(model, task)),
        )

    return model.converse(work)


def with_result(task: Task, result: AdversaryResult) -> Task:
    """Stores a new result, and keeps earlier findings: to miss one again does not resolve it."""
    earlier = [finding for finding in task.findings if finding.kind in _SUMMARY_BY_CLAIM]
    return task.replace(challenged=result.replace(findings=_distinct([*earlier, *result.findings])))


def _verify(claim: ClaimedFinding, tried: Sequence[GradedPatch]) -> Finding | str:
    """Returns the finding that a claim amounts to, or a sentence on why it is none."""
    summary = " ".join(claim.summary.split())
    if not 1 <= claim.patch <= len(tried):
        return f"No patch backs it: {summary}"
    if (patch := tried[claim.patch - 1]).is_confirmed:
        return _finding(patch, summary, claim.severity)
    cause = "Its patch does not build" if patch.is_unbuilt else "The grader refutes it"
    return f"{cause}: {summary}"


def _finding(patch: GradedPatch, summary: str, severity: Severity) -> Finding:
    reason = f"The grader: {patch.grade.reason}" if patch.claim == "valid-fails" else ""
    summary = " ".join(filter(None, [_SUMMARY_BY_CLAIM[patch.claim], summary, reason]))
    return Finding(
        kind=patch.claim, severity=severity, summary=summary, diff=patch.diff, start=patch.start
    )


def _distinct(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    by_id: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity != "blocking"):
        by_id.setdefault(finding.id, finding)
    return tuple(by_id.values())
