"""Plans which trials a run consists of, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import versions
from snowpr.benchmark.lookup import require_unrejected
from snowpr.benchmark.source import TaskSource, find_source, open_release, released_source
from snowpr.checks.caveats import KNOWN_UNFAIR, caveat_notes, ids_by_caveat
from snowpr.errors import InputError
from snowpr.pipeline.run.context_changes import with_effect
from snowpr.records.base import digest
from snowpr.records.review import MAIN
from snowpr.storage import TrialFolder
from snowpr.trials.attempt import prompt_of
from snowpr.trials.resolved_agent import ResolvedAgent, context_baseline
from snowpr.trials.start import reference_to
from snowpr.words import listed


@dataclass(frozen=True)
class PlannedTrial:
    """One trial that the run is to have."""

    position: int
    resolved: ResolvedAgent
    source: TaskSource
    number: int
    folder: TrialFolder
    is_first: bool
    """It is in the first round, which has each task once for each agent."""


@dataclass(frozen=True)
class RunPlan:
    release: str | None
    entries: list[PlannedTrial]
    notes: list[str]
    warnings: list[str]
    """The notes on tasks that are known to be unfair, which are given before and after."""


def plan_run(
    benchmark: Benchmark,
    resolved_agents: Sequence[ResolvedAgent],
    release: str | None,
    drafts: bool,
    task_ids: Sequence[str],
    trials: int,
) -> RunPlan:
    """Each round gives every task to every agent, so a run that stops early is still paired."""
    release, sources, notes = _sources(benchmark, release, drafts, task_ids)
    tasks_of = {a.name: dict(_tasks_for(benchmark, a, sources, notes)) for a in resolved_agents}
    spent = open_release(benchmark, release).manifest.spent_trials if release else frozenset()
    if any(name.partition("/")[0] in tasks_of for name in spent):
        notes.append("The trials that chose this release's tasks are not used again.")
    entries: list[PlannedTrial] = []
    for place in range(trials):
        for turn, task_id in enumerate((source.task.id for source in sources), start=place):
            # Nobody always goes first, onto a cold cache.
            first = turn % len(resolved_agents)
            for resolved in (*resolved_agents[first:], *resolved_agents[:first]):
                if task_id in tasks_of[resolved.name]:
                    source, key = tasks_of[resolved.name][task_id]
                    stem = f"{task_id}.{key}"
                    free = (n for n in count(1) if f"{resolved.name}/{stem}.{n}" not in spent)
                    number = next(islice(free, place, None))
                    folder = benchmark.trials.folder(resolved.name, f"{stem}.{number}")
                    entries.append(
                        PlannedTrial(len(entries), resolved, source, number, folder, place == 0)
                    )
    tasks = (entry.source.task for entry in entries if entry.is_first)
    warnings = caveat_notes(ids_by_caveat(tasks, benchmark, only=KNOWN_UNFAIR), len(sources))
    return RunPlan(release, entries, notes, warnings)


def _sources(
    benchmark: Benchmark, version: str | None, drafts: bool, ids: Sequence[str]
) -> tuple[str | None, list[TaskSource], list[str]]:
    """Returns the release, if the tasks come from one, the tasks, and notes for the user."""
    if version is not None and drafts:
        raise InputError("--release and --drafts name different tasks.", "Give one of them.")
    if version is not None or (versions(benchmark.home) and not drafts):
        release = open_release(benchmark, version)
        chosen = dict.fromkeys(release.entry(given).id for given in ids)
        every = chosen or [entry.id for entry in release.manifest.tasks]
        sources = [released_source(benchmark, release, task_id) for task_id in every]
        return reference_to(benchmark, version or release.folder.root.name), sources, []
    notes = []
    if not ids:
        tasks = [*benchmark.tasks.all()]
        if unfair := [task.id for task in tasks if task.is_unfair and task.state == "draft"]:
            notes.append(f"Left out, as they were proved unfair: {listed(unfair)}.")
        states = {task.id: task.state for task in tasks if task.id not in unfair}
        wanted = (
            ("approved", "draft") if drafts or "approved" not in states.values() else ("approved",)
        )
        if not (ids := [key for key, state in states.items() if state in wanted]):
            message = " ".join(["There is no task that passes its checks.", *notes])
            raise InputError(message, "Run `snowpr build`.")
    named = (find_source(benchmark, given, None) for given in ids)
    by_id = {source.task.id: source for source in named}
    for source in by_id.values():
        require_unrejected(source.task)
    unreviewed = sum(source.task.state != "approved" for source in by_id.values())
    note = f"Drafts that nobody has approved: {unreviewed} of the {len(by_id)} tasks."
    return None, list(by_id.values()), [*notes, note] if unreviewed else notes


def _tasks_for(
    benchmark: Benchmark, resolved: ResolvedAgent, sources: Sequence[TaskSource], notes: list[str]
) -> Iterator[tuple[str, tuple[TaskSource, str]]]:
    """Yields each task as this agent gets it, with a digest of all that it sees: not the tests."""
    variant = resolved.agent.variant
    fitting = [source for source in sources if variant == MAIN or variant in source.task.variants]
    fitting = [
        source
        for source in fitting
        if source.task.with_variant(variant).state_before_review == "draft"
    ]
    if not fitting:
        message = (
            f"[agents.{resolved.name}] wants the variant {variant!r}, which none of the tasks has."
        )
        raise InputError(message, f"Write one with `snowpr describe ID --variant {variant}`.")
    if left := len(sources) - len(fitting):
        notes.append(f"Tasks left out for {resolved.name}, as they lack its variant: {left}.")
    for source in with_effect(resolved, context_baseline(benchmark, resolved.name), fitting, notes):
        task = source.task.with_variant(variant)
        fix = task.trees.solution if resolved.agent.harness == "reference" else None
        prompt = prompt_of(resolved, task, source.machine.data)
        key = digest(resolved.definition, prompt, task.trees.base, fix)[:10]
        yield task.id, (replace(source, task=task), key)
