"""Kinds of task, and how each agent does on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from snowpr import statistics
from snowpr.records.opinion import Judgement
from snowpr.records.report import Slice, SliceScore
from snowpr.records.task import Task
from snowpr.reports.grid import Column
from snowpr.reports.outcome import Kinds

SCALE = "scale"
_FILES = ((1, "1"), (3, "2 to 3"), (9, "4 to 9"))
_ORDER = ("easy", "medium", "hard", *(label for _, label in _FILES), "10 or more")


def kinds_of(task: Task, judgement: Judgement | None) -> Kinds:
    languages = task.traits.languages if task.traits else ()
    services = task.suite.environment.services if task.suite else ()
    made = task.authored
    found = {
        "pack": (made.pack,) if made else (),
        # One pack counts tables, and another records.
        f"{made.pack if made else ''} {SCALE}": (str(made.scale),) if made and made.scale else (),
        "area": (task.area,),
        "language": languages,
        "cross-language": ("yes" if languages[1:] else "no",) if languages else (),
        "files changed": (
            next((x for most, x in _FILES if task.size.files <= most), "10 or more"),
        ),
        "services": services or ("none",),
        "predicted difficulty": (judgement.difficulty,) if judgement else (),
        "rated difficulty": (task.labels.difficulty or "",),
    }
    return {by: values for by, values in found.items() if any(values)}


def grouped(kinds: Mapping[str, Kinds], tasks: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    """The tasks, by what they are sliced by and its value."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        for by, values in kinds.get(task, {}).items():
            for value in values:
                found[by][value].append(task)
    return found


def _rank(by: str, value: str) -> float:
    if by.endswith(SCALE):
        return float(value)
    return _ORDER.index(value) if value in _ORDER else len(_ORDER)


def slices(columns: Sequence[Column], kinds: Mapping[str, Kinds]) -> Iterator[Slice]:
    scored = {one.name: one.scored for one in columns}
    tasks = sorted({task for cells in scored.values() for task in cells})
    for by, groups in grouped(kinds, tasks).items():
        ranks = {x: (_rank(by, x), -len(groups[x]), x) for x in groups}
        for value in sorted(groups, key=ranks.__getitem__):
            rates = {
                name: [cells[x].rate for x in groups[value] if x in cells]
                for name, cells in scored.items()
            }
            agents = {
                name: SliceScore(tasks=len(own), pass_at_1=rate.value, interval=rate.interval)
                for name, own in rates.items()
                if (rate := statistics.pass_rate(own))
            }
            yield Slice(by=by, value=value, tasks=len(groups[value]), agents=agents)
