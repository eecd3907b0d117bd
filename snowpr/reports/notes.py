"""What a reader must know before trusting the figures."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from snowpr.records.report import Comparison, Score
from snowpr.reports.grid import MOST_SPOILT, Column
from snowpr.reports.outcome import Outcome
from snowpr.statistics import LEAST_TASKS
from snowpr.words import listed

_MEANS = {"partial credit": "credit", "tokens": "tokens", "seconds": "seconds"}


def caveats(columns: Sequence[Column]) -> Iterator[str]:
    for column in columns:
        own = [one for cell in column.cells.values() for one in cell.outcomes]
        older = sum(len(x.outcomes) for cells in column.revisions.values() for x in cells[1:])
        unknown, known = column.costs
        aside = "" if column.is_costed else ", and so many that its cost is compared with nobody's"
        counts = {
            f"are left out of its costs, as unknown{aside}": unknown * bool(known),
            "are errors, and not scored": sum(one.passed is None for one in own),
            "are flagged, so read their diffs": sum(one.is_flagged for one in own),
            "lack a mark, until `snowpr score` gives it": sum(
                x.has_checklist
                and x.passed is not None
                and not (x.card and x.card.coverage is not None)
                for x in own
            ),
            "had no sandbox, and could read the fix": sum(one.is_unsealed for one in own),
            "are of older revisions, and count only in comparisons that need them": older,
            "are left out, as errors on a revision with no scored trial": column.stray_errors,
            **{f"are left out of its {x}, as unknown": _lacking(own, y) for x, y in _MEANS.items()},
        }
        yield from (f"Trials of {column.name} that {x}: {n:,}." for x, n in counts.items() if n)


def _lacking(outcomes: Sequence[Outcome], figure: str) -> int:
    """The scored trials that lack it, where others have it and so there is a mean."""
    values = [getattr(outcome, figure) for outcome in outcomes if outcome.passed is not None]
    return unknown if (unknown := values.count(None)) < len(values) else 0


def unpaired(columns: Sequence[Column], comparisons: Sequence[Comparison]) -> Iterator[str]:
    paired = {(pair.a, pair.b) for pair in comparisons}
    names = [column.name for column in columns if column.scored]
    if apart := [f"{a} with {b}" for a, b in combinations(names, 2) if (a, b) not in paired]:
        yield (
            "Pairs that are not compared, as they have no scored trials of a task in the same "
            f"revision ({listed(apart)}): {len(apart):,}."
        )


def in_doubt(columns: Sequence[Column]) -> Iterator[str]:
    spoilt = [x.name for x in columns if x.is_spoilt]
    if spoilt:
        yield (
            f"Do not rely on this yet: errors left {listed(spoilt)} with no result on over "
            f"{MOST_SPOILT:.0%} of the tasks or trials."
        )


def about_scores(scores: Sequence[Score], aside: Sequence[Score], common: int) -> Iterator[str]:
    rivals = [one for one in scores if one.tasks]
    if few := [one.agent for one in aside if not one.is_baseline]:
        yield f"With fewer than {LEAST_TASKS} tasks, and so in no comparison: {listed(few)}."
    if 1 < sum(one.cost_per_trial is not None for one in rivals) < len(rivals):
        yield "Routing needs a cost from every agent. --agent can choose those that have one."
    if any(one.tasks != common for one in rivals):
        yield (
            f"The agents have scored trials of different tasks, and {common:,} are common to all. "
            "Each one's own figures and the Pareto front are over its own tasks. The comparisons "
            "and tiers are paired."
        )
    if len({one.k for one in rivals}) > 1:
        yield "k is each agent's usual number of trials a task. --k sets one for all."
    for one in scores:
        if one.k_tasks < one.tasks:
            short = one.tasks - one.k_tasks
            yield f"Tasks of {one.agent} with too few trials for pass@k and pass^k: {short:,}."
