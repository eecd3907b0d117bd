"""The built-in stages that prove a task fair: blind trials, then a ground for each failure."""

from collections.abc import Sequence
from contextlib import suppress

from snowpr.errors import Conflict, NoAnswer
from snowpr.pipeline.build.stage import BuildItem, Stage, StageContext, Tokens
from snowpr.pipeline.build.tokens import prompt_tokens
from snowpr.proving import evidence, grounds, repair
from snowpr.proving.grounds import Explanation
from snowpr.records.proof import Proof
from snowpr.records.task import Task
from snowpr.review.editor import editor_for

_UNCHANGED = "not used, since the task was edited meanwhile"


class SolveStage(Stage[Proof]):
    """Has agents solve a task from its description alone."""

    name, order, label = "prove", 90, "Proving"

    def is_due(self, task: Task, context: StageContext) -> bool:
        if task.state not in ("draft", "approved"):
            return False
        proof = task.proved
        if proof is None or proof.awaits_trials or proof.own_revision != task.own_revision:
            return bool(context.agents.solvers)
        # With other hardened cases or existing tests, the same trials are graded again.
        is_regraded = proof.grading_digest != task.grading_digest
        return is_regraded or not context.blind_trials.are_complete(task, proof)

    def is_due_for_new_tasks(self, context: StageContext) -> bool:
        return bool(context.agents.solvers)

    def run(self, task: Task, context: StageContext) -> Proof:
        if not (trials := context.blind_trials.solve(task)):
            raise NoAnswer("The trials of its proof are gone.", "Run `snowpr prove`.")
        return evidence.proof_from(task, trials)

    def merge(self, stored: Task, seen: Task, record: Proof, context: StageContext) -> Task:
        return stored.replace(proved=record) if stored.revision == seen.revision else stored


class ExplainStage(Stage[Explanation]):
    """Has a model find the ground for each failed case, and repairs a task that has none."""

    name, order, label = "prover", 95, "Explaining"
    model, only_asks_model, reruns_after_own_edit = "prover", True, True

    def is_due(self, task: Task, context: StageContext) -> bool:
        proof = task.proof
        if task.state not in ("draft", "approved") or proof is None or proof.awaits_trials:
            return False
        if proof.revision != task.revision or not (failures := grounds.to_explain(proof)):
            return False
        if not all(failure.is_explained for failure in failures):
            return True
        inputs = grounds.inputs(context.models.of("prover"), proof)
        return proof.provenance is None or proof.provenance.inputs != inputs

    def run(self, task: Task, context: StageContext) -> Explanation:
        assert task.proof
        return grounds.explain(context.benchmark, context.models.of("prover"), task, task.proof)

    def store(self, task: Task, record: Explanation, context: StageContext) -> str:
        proof, repairs, benchmark = record.proof, record.repairs, context.benchmark
        most_rounds = benchmark.config.llm.prover.repairs
        if repairs and (obstacle := repair.obstacle(task, proof, repairs, most_rounds)):
            proof, repairs = proof.replace(reason=f"{proof.reason} {obstacle}"), ()
        if not repairs:
            stored = benchmark.tasks.update(
                task.id, lambda now: now.replace(proved=proof) if now.proved == task.proved else now
            )
            return proof.status if stored.proved == proof else _UNCHANGED
        # A repair is a model's edit like any other, so it is logged and voids an approval.
        assert proof.provenance
        model, done = proof.provenance.model, repair.summary(repairs)
        with suppress(Conflict):
            editor = editor_for(benchmark, task.id, model, "model", task.stamp)
            editor.edit("repair", done, lambda now: repair.repaired(now, proof, repairs, model))
            return f"unfair, so it {done}"
        return _UNCHANGED

    def estimate(self, items: Sequence[BuildItem], context: StageContext) -> Tokens:
        budget = context.benchmark.config.llm.prover.tokens
        return prompt_tokens("prover", [i.task or i.candidate for i in items], context, budget)
