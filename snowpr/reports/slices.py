"""Each agent's pass rate on the tasks that share an attribute, such as an area or a language.

The slices of one attribute hold each task exactly once.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from snowpr import statistics
from snowpr.records.report import Slice, SliceScore
from snowpr.reports.attributes import FIX_SIZES, SCALE
from snowpr.reports.grid import AgentTrials
from snowpr.reports.outcome import Attributes

_ORDER = ("easy", "medium", "hard", *FIX_SIZES)
_UNKNOWN = "unknown"


def group_by_attribute(
    attributes: Mapping[str, Attributes], tasks: Iterable[str]
) -> dict[str, dict[str, list[str]]]:
    """Returns the tasks, by attribute and then by its value."""
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        for by, value in attributes.get(task, {}).items():
            groups[by][value].append(task)
    return groups


def slices(
    agents: Sequence[AgentTrials], attributes: Mapping[str, Attributes], tasks: Collection[str]
) -> Iterator[Slice]:
    scored = {agent.name: agent.scored for agent in agents}
    for by, groups in group_by_attribute(attributes, sorted(tasks)).items():
        no_value = _missing_value_label(by)
        if missing := [task for task in tasks if by not in attributes.get(task, {})]:
            groups[no_value] += missing
        ranks = {key: (key == no_value, _rank(by, key), -len(groups[key]), key) for key in groups}
        for value in sorted(groups, key=ranks.__getitem__):
            rates = {
                name: [by_task[task].rate for task in groups[value] if task in by_task]
                for name, by_task in scored.items()
            }
            scores = {
                name: SliceScore(
                    tasks=len(task_rates), pass_at_1=rate.value, interval=rate.interval
                )
                for name, task_rates in rates.items()
                if (rate := statistics.pass_rate(task_rates))
            }
            yield Slice(by=by, value=value, tasks=len(groups[value]), agents=scores)


def _missing_value_label(by: str) -> str:
    if by == "pack" or by.endswith(f" {SCALE}"):
        return "none"
    return "unrated" if by == "rated difficulty" else _UNKNOWN


def _rank(by: str, value: str) -> float:
    if by.endswith(SCALE) and value.isdigit():
        return float(value)
    return _ORDER.index(value) if value in _ORDER else len(_ORDER)
