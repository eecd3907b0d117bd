"""Which trials a report is about, and what is known of their tasks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, copy_at, versions
from snowpr.benchmark.source import open_release
from snowpr.errors import InputError
from snowpr.git.state import has_state
from snowpr.records.rubric import checklist_digest
from snowpr.records.task import Task
from snowpr.reports.agents import of_agents
from snowpr.reports.grid import Column, columns_of
from snowpr.reports.kinds import Classifier
from snowpr.reports.outcome import Kinds, Outcome
from snowpr.reports.sources import Source, read_sources
from snowpr.rubrics.checklist import shared_checklist
from snowpr.storage.data import Data
from snowpr.storage.files import bulk
from snowpr.storage.names import likeness
from snowpr.words import listed


@dataclass(frozen=True)
class Selection:
    columns: list[Column]
    kinds: dict[str, Kinds]
    benchmark: Benchmark | None
    """The one that the tasks are of."""
    notes: list[str]
    warnings: list[str]
    """What is left out, where that is so much that the conclusion must say it."""

    @property
    def data(self) -> Data:
        return self.benchmark.data if self.benchmark else Data()


@bulk()
def select(
    here: Benchmark | None, sources: Sequence[Source], agents: Sequence[str], version: str | None
) -> Selection:
    if not (here or sources):
        remedy = "Run it in a benchmark, or name a table or a folder of trials."
        raise InputError("There are no trials here.", remedy)
    release = _release(here, version)
    gradings = {one.id: one.grading_digest for one in release.manifest.tasks} if release else {}
    read = read_sources(sources, here, gradings=gradings)
    left: Counter[str] = Counter()
    chosen = of_agents(read, agents)
    outcomes = chosen.outcomes
    benchmark = _benchmark(here if not sources else None, outcomes) or here
    tasks = dict(_tasks(benchmark, release, {one.task for one in outcomes}))
    before = len(outcomes)
    if release:
        outcomes = [x for x in outcomes if x.task in gradings and _is_of(x, tasks[x.task])]
        why = f"were not graded against release {release.manifest.version}"
    else:
        rejected = {key for key, task in tasks.items() if task.state == "rejected"}
        outcomes = [one for one in outcomes if one.task not in rejected]
        why = "are of tasks that have been rejected"
        left["Trials that count, though their task's tests have changed since their grade"] = sum(
            x.task in tasks and x.grading not in ("", tasks[x.task].grading_digest)
            for x in outcomes
        )
    left[f"Trials that are left out, as they {why}"] = before - len(outcomes)
    notes = [*read.notes, *chosen.notes, *(f"{note}: {n:,}." for note, n in left.items() if n)]
    if outcomes and (gone := {x.agent for x in chosen.outcomes} - {x.agent for x in outcomes}):
        notes.append(f"That leaves no trial of {listed(sorted(gone))}.")
    if not outcomes:
        remedy = "Check the sources." if sources else "Run `snowpr run --agent NAME` first."
        raise InputError(" ".join(["There are no trials to report on.", *notes]), remedy)
    kinds = _kinds(tasks, outcomes, benchmark)
    try:
        outcomes = _with_current_cards(outcomes, tasks, benchmark)
    except InputError as error:
        notes.append(f"Coverage is left out. {error}")
        outcomes = [one._replace(card=None, has_checklist=False) for one in outcomes]
    return Selection(
        columns_of(outcomes), kinds, benchmark if tasks else None, notes, chosen.warnings
    )


def _with_current_cards(
    outcomes: list[Outcome], tasks: Mapping[str, Task], benchmark: Benchmark | None
) -> list[Outcome]:
    """A card from an earlier checklist counts as none."""
    if benchmark is None or not tasks:
        return outcomes
    shared, digests = shared_checklist(benchmark), {}
    for key, task in tasks.items():
        checklist = {**shared, **(benchmark.tasks.get(key) or task).checklist}
        digests[key] = checklist_digest(checklist) if checklist else None

    def current(one: Outcome) -> Outcome:
        wanted = digests[one.task]
        card = one.card if one.card and one.card.checklist == wanted else None
        return one._replace(card=card, has_checklist=wanted is not None)

    return [current(one) if one.folder and one.task in digests else one for one in outcomes]


def _is_of(outcome: Outcome, task: Task) -> bool:
    tellings = (one for one in task.tellings if outcome.told and one.variant == outcome.told[0])
    is_retold = any((x.variant, x.description.digest) != outcome.told for x in tellings)
    return outcome.grading in ("", task.grading_digest) and not is_retold


def _release(here: Benchmark | None, version: str | None) -> FrozenRelease | None:
    if version is None or here:
        return open_release(here, version) if here and version is not None else None
    if copy := copy_at(version):
        return FrozenRelease(copy)
    raise InputError(f"There is no release {version!r} here.", "Give the path of its folder.")


def _kinds(
    tasks: Mapping[str, Task], outcomes: Sequence[Outcome], benchmark: Benchmark | None
) -> dict[str, Kinds]:
    """What a table says of a task outranks its record. Values that look alike are one slice."""
    classifier = Classifier(benchmark)
    found = {key: {**classifier.kinds_of(tasks[key])} for key in sorted(tasks)}
    for outcome in outcomes:
        if outcome.kinds:
            found.setdefault(outcome.task, {}).update(outcome.kinds)
    pairs = dict.fromkeys(pair for kinds in found.values() for pair in kinds.items())
    firsts: dict[tuple[str, str], str] = {}
    spelt = {(by, x): firsts.setdefault((by, likeness(x)), x) for by, x in pairs}
    return {key: {by: spelt[by, x] for by, x in kinds.items()} for key, kinds in found.items()}


def _benchmark(own: Benchmark | None, outcomes: Sequence[Outcome]) -> Benchmark | None:
    """Trial folders know theirs."""
    roots = [Path(one) for one in {x.benchmark for x in outcomes} if one]
    found = (Benchmark(one) for one in sorted(roots) if has_state(one))
    return own or next(found, None)


def _tasks(
    benchmark: Benchmark | None, release: FrozenRelease | None, ids: set[str]
) -> Iterator[tuple[str, Task]]:
    own = ids.intersection(benchmark.tasks.ids()) if benchmark and not release else set()
    if benchmark:
        yield from ((key, task) for key in own if (task := benchmark.tasks.get(key)))
    names = versions(benchmark.home) if benchmark and not release and ids - own else []
    releases = [release] if release else []
    for name in names:
        with suppress(InputError):
            releases += [open_release(benchmark, name)] if benchmark else []
    frozen = {x.id: one for one in releases for x in one.manifest.tasks if x.id in ids - own}
    yield from ((key, one.task(key)) for key, one in frozen.items())
