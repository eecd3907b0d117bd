"""Selects the trials that a report is about, and gathers what is known of their tasks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, manifests, release_copy_at, versions
from snowpr.benchmark.source import open_release
from snowpr.benchmark.trials import trial_name
from snowpr.checks.caveats import CAVEATS, OF_AUDITS, ids_by_caveat
from snowpr.errors import InputError
from snowpr.git.state import has_state
from snowpr.records.rubric import checklist_digest
from snowpr.records.task import Task
from snowpr.reports.agent_filter import filter_by_agent
from snowpr.reports.attributes import TaskClassifier
from snowpr.reports.grid import AgentTrials, group_by_agent
from snowpr.reports.outcome import Attributes, Outcome
from snowpr.reports.sources import Source, count_notes, read_sources
from snowpr.reports.versions import tried_versions, without_unfair
from snowpr.rubrics.checklist import shared_checklist
from snowpr.storage.data import DataFiles
from snowpr.storage.files import gc_paused
from snowpr.storage.names import lookalike_key
from snowpr.words import count, listed


@dataclass(frozen=True)
class Selection:
    """The trials that a report or a comparison is about."""

    agents: list[AgentTrials]
    attributes: dict[str, Attributes]
    """By task."""
    benchmark: Benchmark | None
    """The benchmark that the tasks belong to."""
    notes: list[str]
    warnings: list[str]
    """What is left out, where that is so much that the conclusion must say it."""
    caveats: dict[str, list[str]] = field(default_factory=dict)
    """For each caveat about fairness, the ids of the tasks that have it."""
    tasks: Sequence[Task] = ()
    """Each version of a task that was tried, where its record is at hand."""

    @property
    def data(self) -> DataFiles:
        return self.benchmark.data if self.benchmark else DataFiles()


@gc_paused()
def select(
    local: Benchmark | None, sources: Sequence[Source], agents: Sequence[str], version: str | None
) -> Selection:
    """Reads the sources or, with none, the local benchmark's trials, and keeps those that count.

    With a `version`, those are the trials that were graded against that release.
    """
    if not (local or sources):
        remedy = "Run it in a benchmark, or name a table or a folder of trials."
        raise InputError("There are no trials here.", remedy)
    release = None if version is None else _find_release(local, version)
    digests = {task.id: task.grading_digest for task in release.manifest.tasks} if release else {}
    loaded = read_sources(sources, local, grading_digests=digests)
    filtered = filter_by_agent(loaded, agents)
    outcomes, counts = filtered.outcomes, Counter[str]()
    benchmark = (_benchmark_of(outcomes) if sources else None) or local
    tasks = _find_tasks(benchmark, release, {outcome.task for outcome in outcomes})
    if release:
        released = (outcome for outcome in outcomes if outcome.task in digests)
        outcomes = [outcome for outcome in released if _is_current(outcome, tasks[outcome.task])]
        reason = f"were not graded against release {release.manifest.version}"
    else:
        rejected = {task_id for task_id, task in tasks.items() if task.state == "rejected"}
        outcomes = [outcome for outcome in outcomes if outcome.task not in rejected]
        reason = "are of tasks that have been rejected"
        counts["Trials that count, though their task's tests have changed since their grade"] = sum(
            outcome.grading_digest not in ("", tasks[outcome.task].grading_digest)
            for outcome in outcomes
            if outcome.task in tasks
        )
    counts[f"Trials that are left out, as they {reason}"] = len(filtered.outcomes) - len(outcomes)
    outcomes = _without_spent(outcomes, release, benchmark, counts)
    outcomes, unfair = without_unfair(outcomes, tasks, benchmark)
    notes = [*loaded.notes, *filtered.notes, *count_notes(counts)]
    warnings = [*filtered.warnings, *_unfair_warning(unfair)]
    if not outcomes:
        remedy = "Check the sources." if sources else "Run `snowpr run --agent NAME` first."
        causes = [*notes, *_unfair_warning(unfair)]
        raise InputError(" ".join(["There are no trials to report on.", *causes]), remedy)
    remaining = {outcome.agent for outcome in outcomes}
    if gone := {outcome.agent for outcome in filtered.outcomes} - remaining:
        notes.append(f"That leaves no trial of {listed(sorted(gone))}.")
    attributes = _attributes(tasks, outcomes, benchmark)
    try:
        outcomes = _drop_stale_scorecards(outcomes, tasks, benchmark)
    except InputError as error:
        notes.append(f"Coverage is left out. {error}")
        outcomes = [outcome._replace(scorecard=None, has_checklist=False) for outcome in outcomes]
    by_agent = group_by_agent(outcomes)
    tried = tried_versions(by_agent, tasks, benchmark)
    caveats = ids_by_caveat(tried, benchmark, only=CAVEATS.keys() - OF_AUDITS)
    return Selection(
        by_agent, attributes, benchmark if tasks else None, notes, warnings, caveats, tried
    )


def _unfair_warning(ids: Sequence[str]) -> Iterator[str]:
    if ids:
        yield (
            f"Trials are left out for {count(len(ids), 'task')}, in a version that was found "
            f"unfair or has been repaired since: {listed(ids, len(ids))}."
        )


def _without_spent(
    outcomes: list[Outcome],
    release: FrozenRelease | None,
    benchmark: Benchmark | None,
    counts: Counter[str],
) -> list[Outcome]:
    """Leaves out the trials that chose the tasks of this release or, with none, of the newest."""
    if release:
        manifest = release.manifest
    elif benchmark and (known := manifests(benchmark.home, skip_damaged=True)):
        manifest = known[-1]
    else:
        return outcomes
    spent = manifest.spent_trials
    kept = [o for o in outcomes if not (o.folder and trial_name(o.folder) in spent)]
    reason = f"were used to choose the tasks of release {manifest.version}"
    counts[f"Trials that are left out, as they {reason}"] = len(outcomes) - len(kept)
    return kept


def _drop_stale_scorecards(
    outcomes: list[Outcome], tasks: Mapping[str, Task], benchmark: Benchmark | None
) -> list[Outcome]:
    """Removes each scorecard that was made for an earlier checklist than the task has now."""
    if benchmark is None or not tasks:
        return outcomes
    shared, digests = shared_checklist(benchmark), {}
    for task_id, task in tasks.items():
        checklist = {**shared, **(benchmark.tasks.get(task_id) or task).checklist}
        digests[task_id] = checklist_digest(checklist) if checklist else None

    def updated(outcome: Outcome) -> Outcome:
        if not (outcome.folder and outcome.task in digests):
            return outcome
        digest, card = digests[outcome.task], outcome.scorecard
        current = card if card and card.checklist == digest else None
        return outcome._replace(scorecard=current, has_checklist=digest is not None)

    return list(map(updated, outcomes))


def _is_current(outcome: Outcome, task: Task) -> bool:
    """Returns whether the trial had this revision's tests and description, as far as it says."""
    variant, digest = outcome.prompt_digest or (None, None)
    had_other_description = any(
        wording.variant == variant and wording.description.digest != digest
        for wording in task.all_variants
    )
    return outcome.grading_digest in ("", task.grading_digest) and not had_other_description


def _find_release(benchmark: Benchmark | None, version: str) -> FrozenRelease:
    if benchmark:
        return open_release(benchmark, version)
    if copy := release_copy_at(version):
        return FrozenRelease(copy)
    raise InputError(f"There is no release {version!r} here.", "Give the path of its folder.")


def _attributes(
    tasks: Mapping[str, Task], outcomes: Sequence[Outcome], benchmark: Benchmark | None
) -> dict[str, Attributes]:
    """Returns each task's attributes. What a table says of a task overrides its record.

    Values that look alike get the first one's spelling, so that they make one slice.
    """
    classifier = TaskClassifier(benchmark)
    by_task = {task_id: {**classifier.attributes_of(tasks[task_id])} for task_id in sorted(tasks)}
    for outcome in outcomes:
        if outcome.attributes:
            by_task.setdefault(outcome.task, {}).update(outcome.attributes)
    pairs = dict.fromkeys(pair for attributes in by_task.values() for pair in attributes.items())
    first: dict[tuple[str, str], str] = {}
    spelling = {
        (by, value): first.setdefault((by, lookalike_key(value)), value) for by, value in pairs
    }
    return {
        task_id: {by: spelling[by, value] for by, value in attributes.items()}
        for task_id, attributes in by_task.items()
    }


def _benchmark_of(outcomes: Sequence[Outcome]) -> Benchmark | None:
    """Returns the benchmark that the trial folders name, if it still exists."""
    roots = sorted(map(Path, {outcome.benchmark for outcome in outcomes} - {""}))
    return next((Benchmark(root) for root in roots if has_state(root)), None)


def _find_tasks(
    benchmark: Benchmark | None, release: FrozenRelease | None, ids: set[str]
) -> dict[str, Task]:
    """Looks tasks up in the release or, with none, in the benchmark and then in its releases."""
    tasks, releases, missing = {}, [release] if release else [], ids
    if benchmark and not release:
        stored = ids.intersection(benchmark.tasks.ids())
        tasks = {task_id: task for task_id in stored if (task := benchmark.tasks.get(task_id))}
        missing = ids - stored
        for version in versions(benchmark.home) if missing else []:
            with suppress(InputError):
                releases.append(open_release(benchmark, version))
    newest = {entry.id: frozen for frozen in releases for entry in frozen.manifest.tasks}
    return tasks | {
        task_id: newest[task_id].task(task_id) for task_id in newest if task_id in missing
    }
