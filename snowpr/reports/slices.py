"""How each agent does on each kind of task. The slices by one thing hold each task once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from snowpr import statistics
from snowpr.records.report import Slice, SliceScore
from snowpr.reports.grid import Column
from snowpr.reports.kinds import FILES, SCALE
from snowpr.reports.outcome import Kinds

_ORDER = ("easy", "medium", "hard", *FILES)
_UNKNOWN = "unknown"


def grouped(kinds: Mapping[str, Kinds], tasks: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    """The tasks, by what they are sliced by and its value."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        for by, value in kinds.get(task, {}).items():
            found[by][value].append(task)
    return found


def slices(
    columns: Sequence[Column], kinds: Mapping[str, Kinds], tasks: Collection[str]
) -> Iterator[Slice]:
    scored = {column.name: column.scored for column in columns}
    for by, groups in grouped(kinds, sorted(tasks)).items():
        rest = _name_of_the_rest(by)
        if lacking := [task for task in tasks if by not in kinds.get(task, {})]:
            groups[rest] += lacking
        ranks = {x: (x == rest, _rank(by, x), -len(groups[x]), x) for x in groups}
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


def _name_of_the_rest(by: str) -> str:
    if by == "pack" or by.endswith(f" {SCALE}"):
        return "none"
    return "unrated" if by == "rated difficulty" else _UNKNOWN


def _rank(by: str, value: str) -> float:
    if by.endswith(SCALE) and value.isdigit():
        return float(value)
    return _ORDER.index(value) if value in _ORDER else len(_ORDER)
