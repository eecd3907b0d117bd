"""The agents that prove and harden tasks, and the trials that they make for that.

These trials are kept apart from those of `run`. A task is fitted to them, so a score from them
would be biased.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice

from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import TaskSource, benchmark_source
from snowpr.benchmark.trials import StoredTrial
from snowpr.config.agents import BASELINES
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
class StageAgents:
    """The agents that one command may start. By default there are none."""

    solvers: Sequence[ResolvedAgent] = ()
    trials: int = 0
    """How often each solver tries a task."""
    hardener: ResolvedAgent | None = None

    @classmethod
    def named(
        cls,
        benchmark: Benchmark,
        solvers: Sequence[str] = (),
        trials: int | None = None,
        hardener: str | None = None,
    ) -> "StageAgents":
        """Takes the solvers and their trials from [prove], unless they are given."""
        settings, resolve = benchmark.config.prove, partial(_resolved, benchmark)
        agents = cls(
            solvers=[*map(resolve, dict.fromkeys(solvers or settings.agents))],
            trials=trials or settings.trials,
            hardener=resolve(hardener) if hardener else None,
        )
        llms = (resolved.agent.llm for resolved in agents.solvers)
        if len({tuple(server_command(llm)) for llm in llms if llm.serve}) > 1:
            raise InputError(
                "These agents `serve` different models, and only one can be served at a time.",
                "Prove with one after the other. The evidence adds up.",
            )
        return agents

    def require_runnable(self, benchmark: Benchmark, cluster: str | None) -> None:
        """Raises now for what would otherwise stop a build after its drafts."""
        for resolved in filter(None, (*self.solvers, self.hardener)):
            require_runnable(resolved, benchmark.machine, on_cluster=cluster is not None)


@dataclass(frozen=True)
class BlindTrials:
    """Runs the agents of one command, and never pays twice for the same trial."""

    benchmark: Benchmark
    agents: StageAgents
    workers: Workers
    models: Models

    def are_complete(self, task: Task, proof: Proof) -> bool:
        """Tells whether the proof has a verdict for each trial that the solvers are to make."""
        graded = (attempt for attempt in proof.attempts if attempt.verdict != "error")
        done = {(attempt.agent, attempt.definition, attempt.number) for attempt in graded}
        return all((a.name, a.definition, number) in done for a, number in self._wanted(task))

    def solve(self, task: Task) -> list[StoredTrial]:
        """Runs the missing trials. Returns all that any agent has made of this task, graded."""
        source = benchmark_source(self.benchmark, task)
        prefix = f"{task.id}.{task.own_revision[:12]}"
        for resolved, number in self._wanted(task):
            self.attempt(resolved, source, f"{prefix}.{resolved.definition[:10]}.{number}", number)
        folders = self.benchmark.proof_trials.folders(pattern=f"{prefix}.*")
        return [self._graded(StoredTrial.read(folder), source) for folder in folders]

    def attempt(
        self,
        resolved: ResolvedAgent,
        source: TaskSource,
        name: str,
        number: int = 1,
        prompt: str | None = None,
    ) -> StoredTrial:
        """Returns the agent's trial of this name. It is made if it is missing, or met a fault."""
        kept = self.benchmark.proof_trials
        stored = kept.get(folder := kept.folder(resolved.name, name))
        if stored and not stored.work.fault and stored.work.submission:
            return stored
        if (llm := resolved.agent.llm).serve:
            served = resolved.agent.replace(llm=llm.replace(url=self.models.url(llm)))
            resolved = replace(resolved, agent=served)
        trial = Trial(
            task=source.task.id,
            revision=source.task.revision,
            benchmark=str(self.benchmark.home.root),
            release=None,
            started_at=now(),
            sandboxed=True,
            is_for_proof=True,
        )
        try:
            result = self.workers.do(partial(attempt, resolved, number, prompt=prompt), source)
        except BrokenEnvironment as error:
            result = failed_attempt(resolved, number, source, error)
        stored = StoredTrial(folder, trial, result.work, None)
        kept.put(stored, result.files, kept.begin(folder))
        return stored

    def _wanted(self, task: Task) -> Iterator[tuple[ResolvedAgent, int]]:
        """Yields each solver's trials, then a fresh one for each further round of hardening."""
        solvers, trials = self.agents.solvers, self.agents.trials
        yield from ((solver, number) for number in range(1, trials + 1) for solver in solvers)
        if self.agents.hardener and task.hardening:
            fresh = min(task.hardening.fruitful_rounds, self.benchmark.config.harden.rounds - 1)
            for turn, solver in enumerate(islice(cycle(solvers), fresh), start=1):
                yield solver, trials + turn

    def _graded(self, stored: StoredTrial, source: TaskSource) -> StoredTrial:
        grade = stored.grade
        if (
            grade
            and grade.verdict != "error"
            and grade.grading_digest == source.task.grading_digest
        ):
            return stored
        return stored.graded(stored.trial, grade_kept(stored, source, self.workers.do))


def _resolved(benchmark: Benchmark, name: str) -> ResolvedAgent:
    resolved = resolve_agent(benchmark, name, None, is_sandboxed=True)
    if resolved.agent.harness in BASELINES:
        raise InputError(
            f"{name} is a baseline, so its trials show nothing about a task.",
            "Name an agent under [agents] that works from the description.",
        )
    if resolved.agent.variant != MAIN:
        raise InputError(
            f"[agents.{name}] has a `variant`, and a proof is of the main description.",
            "Name an agent without one.",
        )
    return resolved
