"""`run`: starting, running and grading trials. It can be stopped at any moment, and resumes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.config.agents import BASELINES
from snowpr.errors import InputError
from snowpr.llm.client import read_key
from snowpr.llm.serving import command_of, serving
from snowpr.pipeline.execution.cluster import open_cluster
from snowpr.pipeline.execution.fanout import default_jobs
from snowpr.pipeline.execution.workers import LocalWorkers
from snowpr.pipeline.run.driver import Driver
from snowpr.pipeline.run.plan import Lineup, line_up
from snowpr.pipeline.run.schedule import Schedule
from snowpr.pipeline.run.scoring import exposure, score_beside
from snowpr.pipeline.run.summary import Result
from snowpr.progress import SILENT, Progress
from snowpr.rubrics.checklist import shared_checklist
from snowpr.storage.files import turn
from snowpr.storage.firsts import note_first, unless_first
from snowpr.trials.backend import backend_of
from snowpr.trials.confinement import passed_variables, require_sealable
from snowpr.trials.resolved_agent import ResolvedAgent, enter


@dataclass(frozen=True)
class Ran:
    results: list[Result]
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
) -> Ran:
    """On the newest release by default or, where there is none, on the tasks as they are."""
    if not agents:
        raise InputError("No agent is named.", "Name one with --agent.")
    resolved_agents = [enter(benchmark, name, timeout, sandbox) for name in dict.fromkeys(agents)]
    backends = {x.name: backend_of(benchmark, x, cluster is not None) for x in resolved_agents}
    resolved_agents = [_with_backend(benchmark, x, backends[x.name]) for x in resolved_agents]
    lineup = line_up(benchmark, resolved_agents, release, drafts, tasks, trials)
    shared_checklist(benchmark)
    _require_fit(resolved_agents, lineup, budget is not None, cluster is not None)
    tasks_run = {one.source.task.id: one.source.task for one in lineup.entries}.values()
    benchmark.machine.stop.clear()
    with ExitStack() as stack:
        for resolved in sorted(resolved_agents, key=lambda one: one.name):
            stack.enter_context(_turn_of(benchmark, resolved, progress))
            note_first(
                benchmark.trials.backend(resolved.name, resolved.family), backends[resolved.name]
            )
        away = stack.enter_context(open_cluster(benchmark, cluster, jobs, progress))
        workers = away or LocalWorkers(jobs or default_jobs(benchmark, tasks_run))
        schedule = Schedule((one.name for one in resolved_agents), budget, retries)
        driver = Driver(benchmark, lineup, schedule, workers, progress)
        for note in (*lineup.notes, *exposure(benchmark, tasks_run), *driver.resume()):
            progress.say(f"Note: {note}")
        due = [one for one in resolved_agents if schedule.lanes[one.name].waiting]
        driver.drive(dict(_served(benchmark, due, stack, progress)))
    notes = [*driver.tally.notes(schedule.holds)]
    notes += ["The agents had no sandbox, so they could read the fix."] * (not sandbox)
    notes += score_beside(benchmark, [one.folder for one in driver.tally.results], progress).notes
    table = driver.tally.table(is_live=False)
    return Ran(driver.tally.results, lineup.release, table, dict(schedule.holds), notes)


def _with_backend(benchmark: Benchmark, resolved: ResolvedAgent, backend: str) -> ResolvedAgent:
    first = benchmark.trials.backend(resolved.name, resolved.family)
    return replace(resolved, backend=unless_first(first, backend))


def _require_fit(
    resolved_agents: Sequence[ResolvedAgent], lineup: Lineup, has_budget: bool, is_away: bool
) -> None:
    """What would stop a run in the night stops it now."""
    for one in resolved_agents:
        if has_budget and not one.can_be_costed:
            raise InputError(
                f"{one.name} reports no cost and its model has no price, so no budget can hold it.",
                f'Add [prices."{one.agent.model}"] to snowpr.toml, with `input` and `output`.',
            )
        if is_away and one.agent.llm.serve:
            message = f"The workers cannot reach a server that {one.name} starts here with `serve`."
            raise InputError(message, "Start it yourself, and give its `url`.")
        if not is_away:
            lineup.entries[0].source.machine.agent_sandbox(one.is_sandboxed)
            passed_variables(one)
            read_key(one.agent.llm.key_variable)
    for entry in (one for one in lineup.entries if one.number == 1 and not is_away):
        named = [path for path, _ in entry.resolved.named.values()]
        if entry.resolved.agent.harness not in BASELINES:
            require_sealable(entry.resolved, entry.source, named)


@contextmanager
def _turn_of(benchmark: Benchmark, resolved: ResolvedAgent, progress: Progress) -> Iterator[None]:
    """Two commands must never pay for the same trial."""
    benchmark.ignore_state()
    waiting = partial(progress.say, f"Another command is running {resolved.name}. Waiting for it.")
    with turn(benchmark.home.lock(f"agent-{resolved.name}"), waiting):
        benchmark.trials.open(resolved.name, resolved.definition)
        yield


def _served(
    benchmark: Benchmark,
    resolved_agents: Sequence[ResolvedAgent],
    stack: ExitStack,
    progress: Progress,
) -> Iterator[tuple[str, ResolvedAgent]]:
    """Each with the address of the server that it has SnowPR start."""
    urls: dict[tuple[str, ...], str] = {}
    for one in resolved_agents:
        if (llm := one.agent.llm).serve:
            if (key := tuple(command_of(llm))) not in urls:
                server = serving(llm, benchmark.home, benchmark.machine.stop, progress)
                urls[key] = stack.enter_context(server)
            yield one.name, replace(one, agent=one.agent.replace(llm=llm.replace(url=urls[key])))
