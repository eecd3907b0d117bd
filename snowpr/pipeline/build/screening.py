"""`judge` and `inspect`, and choosing the candidates to build by what they said."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from snowpr.benchmark import Benchmark
from snowpr.benchmark.lookup import find, find_change, require_candidate
from snowpr.errors import InputError
from snowpr.pipeline.build.panel import Panel, Sitting, open_panel
from snowpr.pipeline.build.ranking import best_first
from snowpr.progress import SILENT, Progress
from snowpr.records.change import Change
from snowpr.records.opinion import Opinions
from snowpr.records.task import Task

DEFAULT_TOP = 50
INSPECTIONS_A_TASK = 8
"""The most that `build` spends on finding each. A harsh model would go through them all."""


@dataclass(frozen=True)
class Screened:
    sitting: Sitting
    candidates: list[tuple[Change, Opinions]]
    """Best first, and the rejected ones last."""


def judge(
    benchmark: Benchmark, ids: Sequence[str] = (), *, progress: Progress = SILENT
) -> Screened:
    changes = candidates(benchmark, ids)
    with open_panel(benchmark, progress) as panel:
        panel.judge(changes, anew=bool(ids))
        return _screened(benchmark, panel.sitting("judge"), changes)


def inspect(
    benchmark: Benchmark,
    ids: Sequence[str] = (),
    *,
    top: int = DEFAULT_TOP,
    progress: Progress = SILENT,
) -> Screened:
    changes = to_inspect(benchmark, ids, top)
    with open_panel(benchmark, progress) as panel:
        panel.inspect(changes, anew=bool(ids))
        return _screened(benchmark, panel.sitting("inspector"), changes)


def candidates(benchmark: Benchmark, ids: Sequence[str] = ()) -> list[Change]:
    """These, or all."""
    if not ids:
        return [one for one in benchmark.changes.all() if not one.drop]
    for given in (one for one in ids if not benchmark.changes.find(one)):
        if isinstance(task := find(benchmark, given), Task) and task.authored:
            message = f"{task.id} is authored, and the judge and the inspector read mined changes."
            raise InputError(message, f"`snowpr show {task.id}` gives its checks and its audit.")
    found = (require_candidate(find_change(benchmark, one)) for one in ids)
    return list({one.id: one for one in found}.values())


def to_inspect(benchmark: Benchmark, ids: Sequence[str], top: int) -> list[Change]:
    """Those that were inspected count towards `top`, so that asking again does nothing."""
    changes = candidates(benchmark, ids)
    if ids:
        return changes
    return sorted(ranked(benchmark, changes), key=lambda one: not benchmark.runners_for(one))[:top]


def ranked(benchmark: Benchmark, changes: Iterable[Change]) -> list[Change]:
    """Without those that the judge rejected, unless someone has gone on with them regardless."""
    judged, built = benchmark.judgements.all(), set(benchmark.tasks.ids())

    def is_in(change: Change) -> bool:
        if change.id in built or change.id not in judged or judged[change.id].verdict == "pass":
            return True
        return not benchmark.opinions_of(change.id).rejected_by

    return best_first(filter(is_in, changes), judged)


def kept(benchmark: Benchmark, changes: Iterable[Change]) -> list[Change]:
    built = set(benchmark.tasks.ids())
    return [x for x in changes if x.id in built or not benchmark.opinions_of(x.id).rejected_by]


def choose(
    benchmark: Benchmark, ordered: Iterable[Change], limit: int, panel: Panel
) -> list[Change]:
    """The first `limit`, where each that the inspector rejects makes way for the next."""
    waiting, built, sitting = iter(ordered), set(benchmark.tasks.ids()), panel.sitting("inspector")
    chosen: list[Change] = []
    while len(chosen) < limit:
        spent = len(sitting.answered) + len(sitting.unanswered)
        if (left := INSPECTIONS_A_TASK * limit - spent) <= 0:
            sitting.notes.append(
                f"The inspector passed too few of {spent}. Another `build` goes on from there."
            )
            break
        if not (batch := list(islice(waiting, min(left, limit - len(chosen))))):
            break
        panel.inspect([one for one in batch if one.id not in built])
        chosen += kept(benchmark, batch)
    return chosen


def _screened(benchmark: Benchmark, sitting: Sitting, changes: Sequence[Change]) -> Screened:
    opinions = benchmark.opinions()
    judged = {key: one.judgement for key, one in opinions.items() if one.judgement}
    best = best_first((one for one in changes if not opinions[one.id].rejected_by), judged)
    rejected = (one for one in changes if opinions[one.id].rejected_by)
    return Screened(sitting, [(one, opinions[one.id]) for one in (*best, *rejected)])
