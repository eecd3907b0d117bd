"""From trials to what they show."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.records.report import Comparison, NotedComparison, Report, Score, VariantEffect
from snowpr.records.review import MAIN
from snowpr.reports import coverage, words
from snowpr.reports.comparing import compare_all, power, tiers
from snowpr.reports.conclusion import Standings, conclusion, standings
from snowpr.reports.grid import Column, common_cells
from snowpr.reports.notes import about_scores, caveats, in_doubt, unpaired
from snowpr.reports.routing import routes
from snowpr.reports.scores import score, with_front
from snowpr.reports.selection import Selection, select
from snowpr.reports.slices import slices
from snowpr.reports.sources import Source
from snowpr.statistics import LEAST_TASKS
from snowpr.storage.files import bulk
from snowpr.storage.names import plain_name

GAPS = (10, 5)


def report(
    benchmark: Benchmark | None = None,
    sources: Sequence[Source] = (),
    *,
    agents: Sequence[str] = (),
    release: str | None = None,
    k: int | None = None,
    gaps: Sequence[float] = GAPS,
) -> Report:
    """On these sources or, with none, on the benchmark's own trials. `gaps` are in points."""
    return study(select(benchmark, sources, agents, release), k, gaps)


def compare(
    a: str,
    b: str,
    benchmark: Benchmark | None = None,
    sources: Sequence[Source] = (),
    *,
    release: str | None = None,
) -> NotedComparison:
    """One question, so its p-value is not corrected."""
    selection = select(benchmark, sources, (a, b), release)
    found = contrast(plain_name(a), plain_name(b), selection)
    return NotedComparison(**dict(found), notes=[*selection.notes, *caveats(selection.columns)])


def contrast(a: str, b: str, selection: Selection) -> Comparison:
    return compare_all([rivals(a, b, selection)])[0]


def rivals(a: str, b: str, selection: Selection) -> tuple[Column, Column]:
    if a == b:
        raise InputError(f"{a} cannot be compared with itself.", "Name two agents.")
    named = {one.name: one for one in selection.columns}
    if {a, b} <= named.keys() and common_cells(named[a], named[b]):
        return named[a], named[b]
    message = f"{a} and {b} have no scored trials of the same task in the same revision."
    raise InputError(" ".join([message, *selection.notes]), "Run both on one release.")


@bulk()
def study(selection: Selection, k: int | None = None, gaps: Sequence[float] = GAPS) -> Report:
    """Baselines, and agents with only a few tasks, are shown and take no part in the contest."""
    covers = {x.name: y for x in selection.columns if (y := coverage.coverage(x, selection))}
    scores = {x.name: score(x, k, covers.get(x.name)) for x in selection.columns}
    columns = sorted(selection.columns, key=lambda one: -(scores[one.name].pass_at_1 or 0))
    real = [one for one in columns if not one.sample.is_baseline] or columns
    entered = [one for one in real if len(one.scored) >= LEAST_TASKS] or real
    comparisons = compare_all(combinations(entered, 2))
    against = standings(comparisons)
    ranked = _ranked(with_front([scores[one.name] for one in entered]), against)
    others = [one for one in columns if all(one is not x for x in entered)]
    aside = [*_with_tiers(others, entered, [*ranked, *(scores[one.name] for one in others)])]
    enough, cells = power(comparisons, gaps), [one.scored for one in entered if one.scored]
    common = [task for task in (cells[0] if cells else ()) if all(task in one for one in cells)]
    tasks = {task for column in columns for task in column.revisions}
    return Report(
        conclusion=[
            *in_doubt(real),
            *conclusion(ranked, against),
            *([words.about_power(enough)] if enough else []),
            *selection.warnings,
        ],
        tasks=len(tasks),
        agents=[*ranked, *aside],
        comparisons=comparisons,
        power=enough,
        slices=list(slices(entered, selection.kinds, tasks)),
        unsolved=[task for task in common if not any(one[task].passes for one in cells)],
        always_solved=[task for task in common if all(one[task].rate == 1 for one in cells)],
        variants=_variants(entered),
        routes=list(routes(entered, selection.kinds)),
        coverage=[covers[one.agent] for one in (*ranked, *aside) if one.agent in covers],
        notes=[
            *selection.notes,
            *caveats(columns),
            *(coverage.warnings(selection) if covers else ()),
            *unpaired(entered, comparisons),
            *about_scores(ranked, aside, len(common)),
        ],
    )


def _ranked(scores: Sequence[Score], against: Standings) -> list[Score]:
    """Within a tier, by the paired gaps: an agent's own rate may come from easier tasks."""
    beaten = {(loser, winner) for (winner, loser), pair in against.items() if pair.is_better}
    ranks = tiers((one.agent for one in scores if one.tasks), beaten)

    def rank(one: Score) -> tuple[int, float]:
        pairs = (against.get((one.agent, x)) for x in ranks if ranks[x] == one.tier)
        lead = fmean([pair.own - pair.other for pair in pairs if pair] or [0])
        return one.tier or len(scores) + 1, -round(lead, 9)

    return sorted((one.replace(tier=ranks.get(one.agent)) for one in scores), key=rank)


def _with_tiers(
    others: Sequence[Column], rivals: Sequence[Column], scores: Sequence[Score]
) -> Iterator[Score]:
    """A baseline stands one tier below all that beat it, and moves nobody."""
    named = {one.agent: one for one in scores}
    for column in others:
        if column.sample.is_baseline and column.scored:
            found = compare_all((column, x) for x in (*rivals, *others) if x is not column)
            above = (named[one.b].tier or 1 for one in found if one.verdict == "worse")
            yield named[column.name].replace(tier=1 + max(above, default=0))
        else:
            yield named[column.name]


def _variants(columns: Sequence[Column]) -> list[VariantEffect]:
    mains = {x.sample.family: x for x in columns if x.sample.variant == MAIN and x.sample.family}
    told = {x.name: x for x in columns if x.sample.variant != MAIN and x.sample.family in mains}
    found = compare_all((one, mains[one.sample.family]) for one in told.values())
    return [VariantEffect(variant=told[one.a].sample.variant, comparison=one) for one in found]
