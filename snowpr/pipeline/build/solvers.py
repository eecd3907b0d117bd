"""The agents that solve tasks blind for a proof.

Their trials are kept apart from those of `run`. A task is repaired until they fail it only
fairly, so a score from them would flatter these agents.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import TaskSource, benchmark_source
from snowpr.benchmark.trials import StoredTrial
from snowpr.errors import BrokenEnvironment, InputError
from snowpr.llm import Models
from snowpr.llm.serving import server_command
from snowpr.pipeline.execution.workers import Workers
from snowpr.records.base import now
from snowpr.records.proof import Proof
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.records.trial import Trial
from snowpr.trials.attempt import attempt, failed_attempt
from snowpr.trials.confinement import require_runnable
from snowpr.trials.kept import grade_kept
from snowpr.trials.resolved_agent import ResolvedAgent, resolve_agent


@dataclass(frozen=True)
class Solvers:
    """Some agents, and how often each is to try a task."""

    benchmark: Benchmark
    agents: Sequence[ResolvedAgent]
    trials: int

    @classmethod
    def named(
        cls, benchmark: Benchmark, names: Sequence[str] = (), trials: int | None = None
    ) -> "Solvers | None":
        """Takes what is not given from [prove]. Returns None if no agent is named there either."""
        settings = benchmark.config.prove
        if not (names := [*dict.fromkeys(names or settings.agents)]):
            return None
        agents = [resolve_agent(benchmark, name, None, is_sandboxed=True) for name in names]
        for resolved in agents:
            if resolved.agent.variant != MAIN:
                raise InputError(
                    f"[agents.{resolved.name}] has a `variant`, and a proof is of the main text.",
                    "Name an agent without one.",
                )
        llms = (resolved.agent.llm for resolved in agents)
        if len({tuple(server_command(llm)) for llm in llms if llm.serve}) > 1:
            raise InputError(
                "These agents `serve` different models, and only one can be served at a time.",
                "Prove with one after the other. The evidence adds up.",
            )
        return cls(benchmark, agents, trials or settings.trials)

    def require_runnable(self, on_cluster: bool) -> None:
        """Raises now for what would otherwise stop a build after its drafts."""
        for resolved in self.agents:
            require_runnable(resolved, self.benchmark.machine, on_cluster)

    def have_tried(self, proof: Proof) -> bool:
        """Tells whether the proof has a verdict for each of their trials."""
        graded = (attempt for attempt in proof.attempts if attempt.verdict != "error")
        done = {(attempt.agent, attempt.definition, attempt.number) for attempt in graded}
        return all((a.name, a.definition, number) in done for a, number in self._wanted())

    def solve(self, task: Task, workers: Workers, models: Models) -> list[StoredTrial]:
        """Runs the missing trials. Returns all that any agent has made of this revision, graded."""
        kept, source = self.benchmark.proof_trials, benchmark_source(self.benchmark, task)
        prefix = f"{task.id}.{task.revision[:12]}"
        for resolved, number in self._wanted():
            folder = kept.folder(resolved.name, f"{prefix}.{resolved.definition[:10]}.{number}")
            stored = kept.get(folder)
            if stored is None or stored.work.fault or stored.work.submission is None:
                served = _with_server(resolved, models)
                try:
                    result = workers.do(partial(attempt, served, number), source)
                except BrokenEnvironment as error:
                    result = failed_attempt(resolved, number, source, error)
                stored = StoredTrial(folder, self._trial(task), result.work, None)
                kept.put(stored, result.files, kept.begin(folder))
        trials = map(StoredTrial.read, kept.folders(pattern=f"{prefix}.*"))
        return [_graded(trial, source, workers) for trial in trials]

    def _wanted(self) -> Iterator[tuple[ResolvedAgent, int]]:
        return ((agent, number) for number in range(1, self.trials + 1) for agent in self.agents)

    def _trial(self, task: Task) -> Trial:
        return Trial(
            task=task.id,
            revision=task.revision,
            benchmark=str(self.benchmark.home.root),
            release=None,
            started_at=now(),
            sandboxed=True,
            is_for_proof=True,
        )


def solvers_for_prove(benchmark: Benchmark, names: Sequence[str], trials: int | None) -> Solvers:
    if solvers := Solvers.named(benchmark, names, trials):
        return solvers
    raise InputError("No agent is named.", "Name one with --agent, or as `agents` under [prove].")


def _with_server(resolved: ResolvedAgent, models: Models) -> ResolvedAgent:
    """Starts the agent's model server, if it asks for one, and gives it the address."""
    if not (llm := resolved.agent.llm).serve:
        return resolved
    return replace(resolved, agent=resolved.agent.replace(llm=llm.replace(url=models.url(llm))))


def _graded(stored: StoredTrial, source: TaskSource, workers: Workers) -> StoredTrial:
    grade = stored.grade
    if grade and grade.verdict != "error" and grade.grading_digest == source.task.grading_digest:
        return stored
    return stored.graded(stored.trial, grade_kept(stored, source, workers.do))
