"""Which trials a run consists of, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import versions
from snowpr.benchmark.lookup import require_unrejected
from snowpr.benchmark.source import Source, find_source, open_release, released_source
from snowpr.errors import InputError
from snowpr.pipeline.run.context_changes import with_effect
from snowpr.records.base import digest
from snowpr.records.review import MAIN
from snowpr.storage import TrialFolder
from snowpr.trials.attempt import prompt_of
from snowpr.trials.resolved_agent import ResolvedAgent, twin_of
from snowpr.trials.start import reference_to


@dataclass(frozen=True)
class Entry:
    """One trial that is wanted."""

    position: int
    resolved: ResolvedAgent
    source: Source
    number: int
    folder: TrialFolder


@dataclass(frozen=True)
class Lineup:
    release: str | None
    entries: list[Entry]
    notes: list[str]


def line_up(
    benchmark: Benchmark,
    resolved_agents: Sequence[ResolvedAgent],
    release: str | None,
    drafts: bool,
    task_ids: Sequence[str],
    trials: int,
) -> Lineup:
    """Each round gives every task to every agent, so a run that stops early is still paired."""
    release, sources, notes = _sources(benchmark, release, drafts, task_ids)
    told = {one.name: dict(_told(benchmark, one, sources, notes)) for one in resolved_agents}
    entries: list[Entry] = []
    for number in range(1, trials + 1):
        for turn, task_id in enumerate((one.task.id for one in sources), start=number - 1):
            # Nobody always goes first, onto a cold cache.
            first = turn % len(resolved_agents)
            for resolved in (*resolved_agents[first:], *resolved_agents[:first]):
                if found := told[resolved.name].get(task_id):
                    folder = benchmark.trials.folder(
                        resolved.name, f"{task_id}.{found[1]}.{number}"
                    )
                    entries.append(Entry(len(entries), resolved, found[0], number, folder))
    return Lineup(release, entries, notes)


def _sources(
    benchmark: Benchmark, version: str | None, drafts: bool, ids: Sequence[str]
) -> tuple[str | None, list[Source], list[str]]:
    if version is not None and drafts:
        raise InputError("--release and --drafts name different tasks.", "Give one of them.")
    if version is not None or (versions(benchmark.home) and not drafts):
        release = open_release(benchmark, version)
        chosen = dict.fromkeys(release.entry(one).id for one in ids)
        every = chosen or [one.id for one in release.manifest.tasks]
        sources = [released_source(benchmark, release, one) for one in every]
        return reference_to(benchmark, version or release.folder.root.name), sources, []
    if not ids:
        states = {one.id: one.state for one in benchmark.tasks.all()}
        wanted = (
            ("approved", "draft") if drafts or "approved" not in states.values() else ("approved",)
        )
        if not (ids := [key for key, state in states.items() if state in wanted]):
            raise InputError("There is no task that passes its checks.", "Run `snowpr build`.")
    found = {one.task.id: one for one in (find_source(benchmark, key, None) for key in ids)}
    for source in found.values():
        require_unrejected(source.task)
    unreviewed = sum(one.task.state != "approved" for one in found.values())
    note = f"Drafts that nobody has approved: {unreviewed} of the {len(found)} tasks."
    return None, list(found.values()), [note] * bool(unreviewed)


def _told(
    benchmark: Benchmark, resolved: ResolvedAgent, sources: Sequence[Source], notes: list[str]
) -> Iterator[tuple[str, tuple[Source, str]]]:
    """Each task as this agent gets it, with a key of all that it sees. The tests are no part."""
    variant = resolved.agent.variant
    fitting = [one for one in sources if variant == MAIN or variant in one.task.variants]
    fitting = [one for one in fitting if one.task.told_as(variant).soundness == "draft"]
    if not fitting:
        message = (
            f"[agents.{resolved.name}] wants the variant {variant!r}, which none of the tasks has."
        )
        raise InputError(message, f"Write one with `snowpr describe ID --variant {variant}`.")
    if left := len(sources) - len(fitting):
        notes.append(f"Tasks left out for {resolved.name}, as they lack its variant: {left}.")
    for source in with_effect(resolved, twin_of(benchmark, resolved.name), fitting, notes):
        task = source.task.told_as(variant)
        fix = task.trees.solution if resolved.agent.harness == "reference" else None
        prompt = prompt_of(resolved, task, source.machine.data)
        key = digest(resolved.definition, prompt, task.trees.base, fix)[:10]
        yield task.id, (replace(source, task=task), key)
