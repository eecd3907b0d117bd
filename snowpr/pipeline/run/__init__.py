"""`run`: starts, runs and grades trials. It can be stopped at any moment, and resumes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.config.agents import BASELINES
from snowpr.errors import InputError
from snowpr.kinds import kind_of
from snowpr.llm.serving import server_command, serving
from snowpr.pipeline.execution.cluster import open_cluster
from snowpr.pipeline.execution.fanout import default_jobs
from snowpr.pipeline.execution.workers import LocalWorkers
from snowpr.pipeline.run.driver import TrialDriver
from snowpr.pipeline.run.plan import RunPlan, plan_run
from snowpr.pipeline.run.schedule import Schedule
from snowpr.pipeline.run.scoring import checklist_leak_notes, score_or_note
from snowpr.pipeline.run.summary import TrialResult
from snowpr.progress import SILENT, Progress
from snowpr.rubrics.checklist import shared_checklist
from snowpr.storage.cache_salt import note_first, unless_first
from snowpr.storage.files import lock_or_wait
from snowpr.trials.backend import backend_of
from snowpr.trials.confinement import require_runnable, require_sealable
from snowpr.trials.resolved_agent import ResolvedAgent, resolve_agent


@dataclass(frozen=True)
class RunResult:
    results: list[TrialResult]
    """Each trial once, with its last verdict. Those that never started are left out."""
    release: str | None
    table: list[list[object]]
    held: dict[str, str]
    """By agent, why trials did not start: `budget`, `unknown-cost` or `down`."""
    notes: list[str]


def run(
    benchmark: Benchmark,
    agents: Sequence[str],
    *,
    release: str | None = None,
    drafts: bool = False,
    tasks: Sequence[str] = (),
    trials: int = 3,
    timeout: float | None = None,
    budget: float | None = None,
    retries: int = 2,
    sandbox: bool = True,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> RunResult:
    """Runs the agents on the newest release or, where there is none, on the tasks as they are."""
    if not agents:
        raise InputError("No agent is named.", "Name one with --agent.")
    named = [resolve_agent(benchmark, name, timeout, sandbox) for name in dict.fromkeys(agents)]
    backends = {agent.name: backend_of(benchmark, agent, cluster is not None) for agent in named}
    resolved_agents = [_with_backend(benchmark, agent, backends[agent.name]) for agent in named]
    plan = plan_run(benchmark, resolved_agents, release, drafts, tasks, trials)
    shared_checklist(benchmark)
    _require_runnable(resolved_agents, plan, budget is not None, cluster is not None)
    tasks_run = {entry.source.task.id: entry.source.task for entry in plan.entries}.values()
    benchmark.machine.stop.clear()
    with ExitStack() as stack:
        for resolved in sorted(resolved_agents, key=lambda agent: agent.name):
            stack.enter_context(_agent_lock(benchmark, resolved, progress))
            note_first(
                benchmark.trials.backend(resolved.name, resolved.family), backends[resolved.name]
            )
        cluster_workers = stack.enter_context(open_cluster(benchmark, cluster, jobs, progress))
        workers = cluster_workers or LocalWorkers(jobs or default_jobs(benchmark, tasks_run))
        schedule = Schedule((agent.name for agent in resolved_agents), budget, retries)
        driver = TrialDriver(benchmark, plan, schedule, workers, progress)
        leaks = checklist_leak_notes(benchmark, tasks_run)
        for note in (*plan.warnings, *plan.notes, *leaks, *driver.resume()):
            progress.say(f"Note: {note}")
        due = [agent for agent in resolved_agents if schedule.queues[agent.name].waiting]
        driver.run(dict(_start_servers(benchmark, due, stack, progress)))
    notes = [*plan.warnings, *driver.summary.notes(schedule.blocked)]
    if not sandbox:
        notes.append("The agents had no sandbox, so they could read the fix.")
    results = driver.summary.results
    notes += score_or_note(benchmark, [result.folder for result in results], progress).notes
    table = driver.summary.table(is_live=False)
    return RunResult(results, plan.release, table, dict(schedule.blocked), notes)


def _with_backend(benchmark: Benchmark, resolved: ResolvedAgent, backend: str) -> ResolvedAgent:
    first = benchmark.trials.backend(resolved.name, resolved.family)
    return replace(resolved, backend=unless_first(first, backend))


def _require_runnable(
    resolved_agents: Sequence[ResolvedAgent], plan: RunPlan, has_budget: bool, on_cluster: bool
) -> None:
    """Raises now for whatever would otherwise stop the run hours later."""
    for entry in plan.entries:
        kind_of(entry.source.task)
    for resolved in resolved_agents:
        if has_budget and not resolved.can_be_costed:
            raise InputError(
                f"{resolved.name} reports no cost and its model has no price, "
                "so no budget can hold it.",
                f'Add [prices."{resolved.agent.model}"] to snowpr.toml, with `input` and `output`.',
            )
        require_runnable(resolved, plan.entries[0].source.machine, on_cluster)
    for entry in (entry for entry in plan.entries if entry.is_first and not on_cluster):
        if entry.resolved.agent.harness not in BASELINES:
            require_sealable(entry.resolved, entry.source, entry.resolved.named_paths)


@contextmanager
def _agent_lock(
    benchmark: Benchmark, resolved: ResolvedAgent, progress: Progress
) -> Iterator[None]:
    """Locks an agent's trials, since two commands must never pay for the same one."""
    benchmark.ignore_state()
    waiting = partial(progress.say, f"Another command is running {resolved.name}. Waiting for it.")
    with lock_or_wait(benchmark.home.lock(f"agent-{resolved.name}"), waiting):
        benchmark.trials.open(resolved.name, resolved.definition)
        yield


def _start_servers(
    benchmark: Benchmark,
    resolved_agents: Sequence[ResolvedAgent],
    stack: ExitStack,
    progress: Progress,
) -> Iterator[tuple[str, ResolvedAgent]]:
    """Starts the model servers that agents ask for, and yields those agents with the addresses."""
    urls: dict[tuple[str, ...], str] = {}
    for resolved in resolved_agents:
        if (llm := resolved.agent.llm).serve:
            if (key := tuple(server_command(llm))) not in urls:
                server = serving(llm, benchmark.home, benchmark.machine.stop, progress)
                urls[key] = stack.enter_context(server)
            agent = resolved.agent.replace(llm=llm.replace(url=urls[key]))
            yield resolved.name, replace(resolved, agent=agent)
